"""Which searches a frame gets: local, full, or a sweep. They may undo a drift, but learn nothing."""

from __future__ import annotations

from typing import NamedTuple

from fit_tracking.appearance.base import Appearance, Candidate, Context, Past
from fit_tracking.box import Box
from fit_tracking.motion.filter import STILL, Motion, Vector
from fit_tracking.tracking.lookalikes import LookAlikes
from fit_tracking.tracking.presence import ACCEPTED, GOOD, MISSED, Evidence, Presence, State, Verdict
from fit_tracking.tracking.redetection import Redetector
from fit_tracking.tracking.schedule import Pace, Schedule
from fit_tracking.tracking.step import Step

Finding = tuple[Candidate, Verdict]

_PICTURE_BAR = 0.82  # The network's score that it takes to find a target that is known only from a picture.
_POSSIBLE = 0.3  # The probability at which a box elsewhere is worth following, though not yet found.
_SIZE_RATE = 0.04  # A sighting's share in the size that sweeps look for: boxes shrink behind things.
_WHOLE = 0.7  # Of that size. What is beside a smaller box may be the target's other half, not a look-alike.
_SURE = 0.92  # The least probability for a snapshot: one from a wrong box would rule the target out.
_BETTER = 0.3  # Probability by which a box elsewhere must beat a doubtful one in the target's place.


class Search(NamedTuple):
    """All that one frame's searches read."""

    context: Context
    step: Step
    pace: Pace
    appearance: Appearance
    presence: Presence
    motion: Motion
    past: Past

    def evidence(self, candidate: Candidate, expected: Box) -> Evidence:
        """For a candidate that was searched for around `expected`."""
        box, frame, others = candidate.box, self.step.frame, self.step.others
        in_view = self.past.in_view(box, frame)
        if not others:
            return Evidence(candidate.likeness, in_view)
        on_other, course_on_other = max(map(box.iou, others)), max(map(expected.iou, others))
        return Evidence(candidate.likeness, in_view, on_other, box.iou(expected), course_on_other)

    def locate(self, expected: Box) -> Candidate:
        """Every full search goes through here, re-detection's too."""
        candidate = self.appearance.locate(self.context, expected)
        if candidate.drifted:
            self.appearance.roll_back(candidate)
        return candidate

    def nothing(self) -> Finding:
        """The finding that the target is not there."""
        verdict = Verdict.REJECT if self.presence.state is State.LOST else Verdict.MISS
        return Candidate(self.motion.box, 0.0, probability=0.0), verdict


class Finder:
    """One target's searches in frames of one size."""

    def __init__(self, box: Box, size: tuple[int, int], effort: float, detect_loss: bool) -> None:
        """`effort` is the share of the usual time to spend on sweeps and snapshots."""
        self._schedule, self._redetector, self._lookalikes = Schedule(box), Redetector(*size), LookAlikes()
        self._effort, self._detect_loss = effort, detect_loss
        self._last_seen = box

    def find(self, search: Search, camera_motion: Vector, hurried: bool) -> Finding:
        """The frame's best candidate, and what to do with it."""
        lost = search.presence.state is State.LOST
        self._lookalikes.pass_time(search.step.seconds, camera_motion)
        if camera_motion != STILL:
            self._last_seen = self._last_seen.moved(*camera_motion)
        difficult = not lost and (bool(search.step.others) or search.presence.state is not State.TRACKING)
        full_can_wait = self._schedule.plan(search.pace.effort, difficult)
        if hurried:
            return search.nothing() if lost else self._hurriedly(search)
        if search.presence.unseen_seconds:
            self._lookalikes.follow(search.context, search.appearance)
        if lost and (full_can_wait or search.presence.judged):
            return self._elsewhere(search, _POSSIBLE) or search.nothing()
        return (full_can_wait and self._locally(search)) or self._fully(search)

    def sighted(self, context: Context, box: Box, probability: float | None, effort: float = 1.0) -> None:
        """The target is in this box, so sweeps are over, and whatever else is in view is not the target."""
        self._redetector.end_sweep()
        self._last_seen = Box.around(*box.center, *self._last_seen.towards(box, _SIZE_RATE)[2:])
        is_whole = box.area > _WHOLE * self._last_seen.area
        if self._detect_loss and (probability is None or (probability >= _SURE and is_whole)):
            self._lookalikes.remember(context.frame, box, self._effort * effort)

    def _hurriedly(self, search: Search) -> Finding:
        """Whatever a local search cannot settle waits for the next full one."""
        expected = search.motion.limited(search.motion.predict(search.step.seconds))
        candidate = search.appearance.locate_nearby(search.context, expected) or Candidate(expected, 0.0)
        if candidate.likeness < GOOD:
            self._schedule.request_full()
        return candidate, search.presence.hurried_verdict(search.evidence(candidate, expected))

    def _locally(self, search: Search) -> Finding | None:
        expected = search.past.course
        candidate = search.appearance.locate_nearby(search.context, expected)
        if candidate and search.evidence(candidate, expected).is_target(search.pace.local_bar):
            self._schedule.record_local(candidate)
            return candidate, Verdict.FOLLOW
        search.context.exhaustive = 0  # An exhaustive tracker would make only the full search that follows.
        return None

    def _fully(self, search: Search) -> Finding:
        """Around the expected box and, if the target is not surely there, farther away."""
        self._schedule.record_full()
        expected = search.past.course
        candidate = search.locate(expected)
        verdict = search.presence.verdict(search.evidence(candidate, expected), search.step.seconds)
        is_back = verdict in ACCEPTED and search.presence.unseen_seconds
        if is_back and self._lookalikes.explains(search.context, search.appearance, candidate.box):
            candidate, verdict = search.nothing()
        if verdict in MISSED or (self._detect_loss and not candidate.is_likely):
            least = _POSSIBLE if verdict in MISSED else (candidate.probability or 0) + _BETTER
            return self._elsewhere(search, least) or (candidate, verdict)
        return candidate, verdict

    def _elsewhere(self, search: Search, least_probability: float) -> Finding | None:
        """A sweep proposes a box, a full search confirms it, and it must be no look-alike."""

        def is_free(box: Box) -> bool:
            return search.evidence(Candidate(box, 1.0), box).is_target() and not self._lookalikes.covers(box)

        context, appearance, never_seen = search.context, search.appearance, search.past.never_seen
        effort = self._effort * search.pace.effort * search.step.allowance.redetection_share
        box = self._redetector.propose(
            context, appearance, search.motion.box, None if never_seen else self._last_seen, effort, is_free
        )
        if box is None:
            return None
        candidate = search.locate(box)
        if never_seen:
            is_target = appearance.recognise(context, candidate.box).likeness >= _PICTURE_BAR
        else:
            is_possible = candidate.probability is None or candidate.probability >= least_probability
            is_target = is_possible and search.evidence(candidate, box).is_target()
        if is_target and not self._lookalikes.explains(context, appearance, candidate.box):
            return candidate, Verdict.REDETECT
        return None
