"""Whether the target is there: verdicts on candidates, and the states that they lead to. No pixels."""

from __future__ import annotations

import enum
from typing import NamedTuple

from fit_tracking.appearance.likeness import FOUND, PLAIN_VIEW, PLAUSIBLE, WEAK, logistic

GOOD = 0.8  # The likeness that needs no second look.
_GONE = 0.3  # The likeness below which the target is lost at once.
_LEAST_VIEW = 0.25  # The share in view below which the target is leaving.
_TOUCHING = 0.1  # IoU with another target, above which that one would be learned too.
_SAME_OBJECT = 0.5  # IoU with another target, above which the box is on that one.
_LONGEST_DOUBT = 0.06  # Seconds from a first weak match to the loss: a blurred frame or two may pass.
_STILL_FOUND = 0.65  # The probability down to which a found target stays found, so that it does not flicker.
_JUMP_AS_GAP = 1.0  # Seconds of a gap that is as suspicious as a jump to another place.
_LONGEST_GAP = 5.0  # Seconds, beyond which a gap is no more suspicious.
_LONGEST_PREDICTION = 1.01  # Seconds for which a course can be trusted without a sighting.


class State(enum.Enum):
    """Where the tracker stands with its target. `Announcer` says what users see of it."""

    TRACKING = enum.auto()
    """The target was seen."""
    UNCERTAIN = enum.auto()
    """The box follows a weak match. Users see this as tracking, with a score of at least 0.5."""
    PREDICTED = enum.auto()
    """The box is a guess."""
    LOST = enum.auto()
    """The box only follows the camera, and the whole frame is searched."""

    @property
    def is_seen(self) -> bool:
        """Whether the box is a match, not a guess."""
        return self is State.TRACKING or self is State.UNCERTAIN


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
    GUESS = enum.auto()
    """It is probably not the target, but the best guess: move there, and search elsewhere too."""
    MISS = enum.auto()
    """It is not the target, which may be hidden: keep its course, and search elsewhere too."""
    COAST = enum.auto()
    """The target is behind another one: keep its course."""
    WAIT = enum.auto()
    """There was no time to find it: slow down, so that the next full search still reaches it."""
    REJECT = enum.auto()
    """It is not the target."""


ACCEPTED = (Verdict.LEARN, Verdict.ACCEPT, Verdict.REDETECT)
"""A full search found the target."""
MISSED = (Verdict.DOUBT, Verdict.REJECT, Verdict.GUESS, Verdict.MISS)
"""It is worth searching elsewhere."""
ON_COURSE = (Verdict.LEARN, Verdict.ACCEPT)
"""It was found where it was expected, which ends a sweep."""
COASTING = (Verdict.COAST, Verdict.WAIT, Verdict.MISS)
"""The box keeps its course. Any other verdict moves it to the candidate, unless the target is lost."""
_TO_TRACKING = (Verdict.FOLLOW, *ACCEPTED)


class Evidence(NamedTuple):
    """What is known of a candidate."""

    likeness: float
    in_view: float = 1.0
    """The share of it that lies in the image, over that of the first box."""
    on_other: float = 0.0
    """Its largest IoU with another target."""
    on_course: float = 1.0
    """Its IoU with the expected box."""
    course_on_other: float = 0.0
    """The expected box's largest IoU with another target."""

    def is_target(self, bar: float = PLAUSIBLE) -> bool:
        """Whether it is at least this alike, in plain view, and no other target."""
        return self.likeness >= bar and self.in_view >= PLAIN_VIEW and self.on_other < _SAME_OBJECT

    def is_swapped(self) -> bool:
        """Whether it is another target rather than this one."""
        return self.on_other > _SAME_OBJECT and self.on_other > self.on_course

    def is_hidden(self) -> bool:
        """Whether another target seems to be in front of this one."""
        return (self.course_on_other > _TOUCHING and self.likeness < GOOD) or self.is_swapped()


class Presence:
    """Giving a verdict changes nothing. `observe` takes each frame's last verdict."""

    def __init__(self, detect_loss: bool = True, judged: bool = False) -> None:
        """With `judged`, a weak match is a GUESS or a MISS, never a DOUBT."""
        self.state = State.TRACKING
        self.unseen_seconds = self.seen_seconds = self.last_gap_seconds = 0.0
        """Since the target was last seen, since it was last missed, and for how long it was missed then."""
        self._detect_loss, self.judged = detect_loss, judged
        self._doubted_seconds: float | None = None

    def verdict(self, evidence: Evidence, seconds: float) -> Verdict:
        """The verdict on a full search, `seconds` after the last frame."""
        if not self._detect_loss:
            return Verdict.LEARN
        if self.state is State.LOST:
            return Verdict.ACCEPT if evidence.is_target() else Verdict.REJECT
        likeness, in_view, on_other, _, _ = evidence
        if evidence.is_hidden() and self.unseen_seconds + seconds < _LONGEST_PREDICTION:
            return Verdict.COAST
        if evidence.is_swapped() or (self.judged and in_view < _LEAST_VIEW):
            return Verdict.REJECT
        if likeness < _GONE:
            return Verdict.MISS if self.judged and in_view >= PLAIN_VIEW else Verdict.REJECT
        if likeness < WEAK or in_view < _LEAST_VIEW:
            return Verdict.GUESS if self.judged else Verdict.DOUBT
        return Verdict.LEARN if in_view >= PLAIN_VIEW and on_other <= _TOUCHING else Verdict.ACCEPT

    def hurried_verdict(self, evidence: Evidence) -> Verdict:
        """The verdict on a local search that no full one can follow."""
        if not self._detect_loss:
            return Verdict.FOLLOW
        if evidence.is_swapped():
            return Verdict.COAST
        bar = WEAK if self.state is State.TRACKING else PLAUSIBLE
        return (
            Verdict.FOLLOW if evidence.likeness >= bar and evidence.in_view >= _LEAST_VIEW else Verdict.WAIT
        )

    def observe(self, verdict: Verdict, seconds: float) -> State:
        """Move to the next state, `seconds` after the last frame."""
        self.unseen_seconds += seconds
        if verdict is Verdict.REDETECT:
            self.last_gap_seconds, self.seen_seconds = max(self.last_gap_seconds, _JUMP_AS_GAP), 0.0
        if verdict in _TO_TRACKING:
            self.seen_seconds += seconds
            self.state, self._doubted_seconds, self.unseen_seconds = State.TRACKING, None, 0.0
            return self.state
        # A second gap does not make a recent long one any less suspicious.
        self.last_gap_seconds = max(
            self.last_gap_seconds - self.seen_seconds, min(self.unseen_seconds, _LONGEST_GAP)
        )
        self.seen_seconds = 0.0
        if verdict is Verdict.REJECT or self.state is State.LOST:
            self.state = State.LOST
        elif verdict is Verdict.DOUBT:
            self._doubted_seconds = 0.0 if self._doubted_seconds is None else self._doubted_seconds + seconds
            self.state = State.UNCERTAIN if self._doubted_seconds < _LONGEST_DOUBT else State.LOST
        else:
            self.state = State.PREDICTED if self.unseen_seconds < _LONGEST_PREDICTION else State.LOST
        return self.state


class Announcer:
    """What users are told. The judge may doubt a box that is still the best one to follow."""

    def __init__(self) -> None:
        self._unfound_seconds = 0.0

    def announce(self, state: State, probability: float | None, seconds: float) -> tuple[bool, bool]:
        """Whether the target is found and, if it is not, whether it is predicted."""
        bar = FOUND if self._unfound_seconds else _STILL_FOUND
        found = state.is_seen and (probability is None or probability >= bar)
        self._unfound_seconds = 0.0 if found else self._unfound_seconds + seconds
        return found, not found and state is not State.LOST and self._unfound_seconds < _LONGEST_PREDICTION


def confidence(likeness: float, probability: float | None, seen: bool) -> float:
    """A box's score, from 0 to 1: the judge's probability if there is one, and under 0.5 for a guess."""
    score = max(logistic(likeness), 0.5 * seen) if probability is None else probability
    return score if seen else min(score, 0.49)
