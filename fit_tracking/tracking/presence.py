"""Whether the target is there: verdicts on candidates, and the states that they lead to. No pixels."""

from __future__ import annotations

import enum
import math
from typing import NamedTuple

from fit_tracking.appearance.likeness import PLAUSIBLE, WEAK

GOOD = 0.8  # The likeness that needs no second look.
_GONE = 0.3  # The likeness below which the target is lost at once.
_PLAIN_VIEW = 0.75  # The share in view below which nothing is learned: the image's border would be.
_LEAST_VIEW = 0.25  # The share in view below which the target is leaving.
_TOUCHING = 0.1  # IoU with another target, above which that one would be learned too.
_SAME_OBJECT = 0.5  # IoU with another target, above which the box is on that one.
_LONGEST_DOUBT = 0.06  # Seconds from a first weak match to the loss: a blurred frame or two may pass.
_LONGEST_PREDICTION = 0.99  # Seconds for which a course can be trusted without a sighting.
_SCORE_SLOPE = 7.0  # Of the logistic from likeness to score, which is 0.98 at the usual strength.


class State(enum.Enum):
    TRACKING = enum.auto()
    UNCERTAIN = enum.auto()
    """The box follows a weak match."""
    PREDICTED = enum.auto()
    """The box is a guess."""
    LOST = enum.auto()


class Verdict(enum.Enum):
    """What to do with a frame's candidate."""

    LEARN = enum.auto()
    """It is the target in plain view: refine it, move there and learn it."""
    ACCEPT = enum.auto()
    """It is the target, but partly hidden or only just back: refine it and move there."""
    REDETECT = enum.auto()
    """The same, but somewhere else than expected, so the old course is void."""
    FOLLOW = enum.auto()
    """A local search found it: move there."""
    DOUBT = enum.auto()
    """It is a weak match: move there, unless that has gone on too long."""
    COAST = enum.auto()
    """The target is behind another one: keep its course."""
    WAIT = enum.auto()
    """There was no time to find it: slow down, so that the next full search still reaches it."""
    REJECT = enum.auto()
    """It is not the target."""


class Evidence(NamedTuple):
    """What is known of a candidate."""

    likeness: float
    in_view: float = 1.0
    """The share of it that lies in the image, over that of the first box."""
    on_other: float = 0.0
    """Its largest IoU with another target."""
    on_course: float = 1.0
    """Its IoU with the expected box. Only `on_other` is compared with it."""
    course_on_other: float = 0.0
    """The expected box's largest IoU with another target."""

    def is_target(self, bar: float = PLAUSIBLE) -> bool:
        """Whether it is at least this alike, in plain view, and no other target."""
        return self.likeness >= bar and self.in_view >= _PLAIN_VIEW and self.on_other < _SAME_OBJECT


class Presence:
    """The `judge` methods change nothing. `observe` takes each frame's last verdict."""

    def __init__(self, detect_loss: bool = True) -> None:
        self.state = State.TRACKING
        self._detect_loss = detect_loss
        self._doubted_seconds: float | None = None
        self._predicted_seconds = 0.0

    @property
    def doubted(self) -> bool:
        """Whether there has been a weak match since the last good full search."""
        return self._doubted_seconds is not None

    def judge(self, evidence: Evidence) -> Verdict:
        """The verdict on a full search."""
        if not self._detect_loss:
            return Verdict.LEARN
        if self.state is State.LOST:
            return Verdict.ACCEPT if evidence.is_target() else Verdict.REJECT
        likeness, in_view, on_other, on_course, course_on_other = evidence
        swapped = on_other > on_course and on_other > _SAME_OBJECT
        hidden = course_on_other > _TOUCHING and likeness < GOOD
        if (swapped or hidden) and self._predicted_seconds < _LONGEST_PREDICTION:
            return Verdict.COAST
        if likeness >= WEAK and in_view >= _LEAST_VIEW:
            return Verdict.LEARN if in_view >= _PLAIN_VIEW and on_other <= _TOUCHING else Verdict.ACCEPT
        return Verdict.DOUBT if likeness >= _GONE else Verdict.REJECT

    def judge_hurried(self, evidence: Evidence) -> Verdict:
        """The verdict on a local search that no full one can follow."""
        return Verdict.FOLLOW if evidence.likeness >= WEAK else Verdict.WAIT

    def observe(self, verdict: Verdict, seconds: float) -> State:
        """Move to the next state, `seconds` after the last frame."""
        if verdict is Verdict.FOLLOW:
            self.state = State.TRACKING
        elif verdict is Verdict.REJECT:
            self.state = State.LOST
        elif verdict is Verdict.DOUBT:
            self._doubted_seconds = 0.0 if self._doubted_seconds is None else self._doubted_seconds + seconds
            self.state = State.UNCERTAIN if self._doubted_seconds < _LONGEST_DOUBT else State.LOST
        elif verdict is Verdict.COAST:
            self.state, self._predicted_seconds = State.PREDICTED, self._predicted_seconds + seconds
        elif verdict is Verdict.WAIT:
            self.state = State.PREDICTED
        else:
            self.state, self._doubted_seconds, self._predicted_seconds = State.TRACKING, None, 0.0
        return self.state

    def score(self, likeness: float) -> float:
        """Confidence from 0 to 1 in a box of this likeness, on the side of 0.5 that the state is."""
        score = 0.5 + 0.5 * math.tanh(_SCORE_SLOPE / 2 * (likeness - WEAK))
        if self.state is State.TRACKING:
            return max(score, 0.5)
        return min(score, 0.49) if self.state is State.LOST else 0.5
