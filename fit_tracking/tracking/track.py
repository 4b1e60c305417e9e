"""One target from its first box on. `Track.step` is all that happens on a frame."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fit_tracking.appearance.base import Appearance, Candidate, Context, Past, Refiner
from fit_tracking.appearance.likeness import PLAUSIBLE
from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.motion.camera import Thumbnail
from fit_tracking.motion.filter import STILL, Motion, Vector
from fit_tracking.rates import FRAME_RATE, FRAME_SECONDS
from fit_tracking.tracking.lookalikes import LookAlikes
from fit_tracking.tracking.presence import GOOD, Announcer, Evidence, Presence, State, Verdict, confidence
from fit_tracking.tracking.redetection import Redetector
from fit_tracking.tracking.result import Result
from fit_tracking.tracking.schedule import Pace, Schedule
from fit_tracking.tracking.step import Step

Finding = tuple[Candidate, Verdict]

_ON_COURSE = (Verdict.LEARN, Verdict.ACCEPT)
_ACCEPTED = (*_ON_COURSE, Verdict.REDETECT)
_UNSEEN = (Verdict.COAST, Verdict.WAIT, Verdict.MISS)
_MISSED = (Verdict.DOUBT, Verdict.REJECT, Verdict.GUESS, Verdict.MISS)

_TRUSTED_COURSE = 0.8  # The share of its last velocity that best foretells a target's next move.
_PICTURE_BAR = 0.6  # The likeness that it takes to find a target that is known only from a picture.
_SURE = 0.8  # The probability above which whatever else is in view cannot be the target.
_HEAVIEST_FRAME = 3.0  # In nominal frames: after a long gap, one picture must not replace what was learned.
_CORRECTION_FRAMES = 8.0  # The weight of one lesson on a corrected box: a third of FIT-SPOT*'s template.
_CORRECTION_LESSONS = 8  # By then next to nothing of the old short-term model is left.
_CORRECTED = 0.85  # IoU of a search's box with the corrected one, at which the lesson has been learned.


class Parts(NamedTuple):
    """What makes one tracker differ from another."""

    appearance: Callable[[Context, Box], Appearance]
    """Learns a target from nothing."""
    refiners: Sequence[Refiner] = ()
    """In the order in which they run."""
    judged: bool = False
    """Whether the network judges each match, so that its likeness stands for a true probability."""
    light: bool = False
    """Whether its search is so fast that measuring the camera's motion would take as long."""


class Track:
    """`published` keeps to the papers, which search every frame in full and know no time."""

    def __init__(self, parts: Parts, context: Context, box: Box, detect_loss: bool, published: bool) -> None:
        self._new_appearance, self._refiners, self._judged, self._light = parts
        self._detect_loss, self._published = detect_loss, published
        self._thumbnail = Thumbnail.of(context.frame) if self._judged and not self._light else None
        self._camera_motion = STILL
        self._size = context.frame.width, context.frame.height
        self._appearance = self._new_appearance(context, box)
        self._motion = Motion(box, *self._size)
        self._presence = Presence(detect_loss, self._judged)
        self._announcer = Announcer()
        self._schedule = Schedule(box)
        self._redetector, self._lookalikes = Redetector(*self._size), LookAlikes()
        self._first_in_view = box.share_within(*self._size)
        self._only_pictured = False
        if detect_loss:
            self._lookalikes.remember(context.frame, box)
        self._unrefined_frames = 0.0
        """Nominal frames since a full search was last accepted."""

    def step(self, step: Step, pace: Pace) -> Result:
        """Search, judge, and only then change the box and what was learned."""
        was_lost = self._presence.state is State.LOST
        context = Context(step.frame, pace.rule, self._begin_frame(step, was_lost))

        hurried = step.allowance.hurried and not self._published
        difficult = bool(step.others) or self._presence.state is not State.TRACKING
        local_will_do = not was_lost and self._schedule.plan(pace.effort, difficult)
        finding = None
        if hurried:
            finding = self._search_hurriedly(context, step, was_lost)
        elif local_will_do:
            finding = self._search_locally(context, step, pace)
        candidate, verdict = finding or self._search_fully(context, step, pace, was_lost)

        state, box = self._presence.observe(verdict, step.seconds), candidate.box
        if verdict in _ACCEPTED:
            box = self._refine_and_learn(context, candidate, learn=verdict is Verdict.LEARN)
        if state is not State.LOST:
            self._move(box, Verdict.REDETECT if was_lost else verdict, step.seconds)
        if verdict in _ON_COURSE and self._detect_loss and not was_lost:
            self._redetector.end_sweep()
            if candidate.probability is None or candidate.probability > _SURE:
                self._lookalikes.remember(step.frame, box)
        return self._result(context, step, candidate)

    def correct(self, context: Context, box: Box) -> None:
        """Move to a box that is known to be right, and learn it until a search would stay there."""
        self._fit_frame(context.frame)
        self._follow_camera(context.frame, STILL)
        # A wrong box that overlaps the right one has been learned, and takes longer to unlearn.
        overlap = box.iou(self._motion.box)
        fewest = _CORRECTION_LESSONS * min(overlap, 1 - overlap)
        self._motion.place(box, keep_course=self._presence.state is not State.LOST)
        self._presence.observe(Verdict.ACCEPT, 0.0)
        self._redetector.end_sweep()
        self._first_in_view, self._unrefined_frames = box.share_within(*self._size), 0.0
        for lesson in range(1, _CORRECTION_LESSONS + 1):
            self._appearance.learn(context, Candidate(box, 1.0, certain=True), _CORRECTION_FRAMES)
            if lesson < fewest:
                continue
            candidate = self._appearance.locate(context, box)
            if candidate.likeness >= GOOD and candidate.box.iou(box) >= _CORRECTED:
                return
        self._appearance = self._new_appearance(context, box)  # Nothing that was learned fits.

    def start_lost(self) -> None:
        """The first frame was only a picture, which says nothing of the target's place or size."""
        self._presence.observe(Verdict.REJECT, math.inf)
        self._only_pictured = True

    def recognise(self, context: Context, box: Box) -> float:
        """From 0 to 1."""
        return min(max(self._appearance.recognise(context, box).likeness, 0.0), 1.0)

    def _begin_frame(self, step: Step, lost: bool) -> Past:
        self._fit_frame(step.frame)
        self._follow_camera(step.frame, step.camera_motion)
        self._lookalikes.pass_time(step.seconds, self._camera_motion)
        frames = 1.0 if self._published else min(step.seconds * FRAME_RATE, _HEAVIEST_FRAME)
        self._unrefined_frames = frames if lost else self._unrefined_frames + frames
        course = self._motion.box if lost else self._expected(step)
        times = self._presence.unseen_seconds, self._presence.seen_seconds, self._presence.last_gap_seconds
        return Past(course, *times, self._unrefined_frames, any(map(course.iou, step.others)))

    def _follow_camera(self, frame: Frame, known: Vector | None) -> None:
        self._camera_motion = known or STILL
        if before := self._thumbnail:
            self._thumbnail = Thumbnail.of(frame)
            self._camera_motion = known or self._thumbnail.shift_since(before)
        if self._camera_motion != STILL:
            self._motion.shift(self._camera_motion)

    def _fit_frame(self, frame: Frame) -> None:
        if (size := (frame.width, frame.height)) == self._size and not self._only_pictured:
            return
        if self._only_pictured:
            (width, height), (_, _, w, h) = size, self._motion.box
            box = Box.around(width / 2, height / 2, w, h).grown(min(1, 0.8 * width / w, 0.8 * height / h))
            self._motion, self._only_pictured = Motion(box, *size), False
        else:
            self._motion.resize(*size)
        self._size, self._lookalikes = size, LookAlikes()
        self._redetector = Redetector(*size, unseen=self._presence.unseen_seconds == math.inf)

    def _expected(self, step: Step) -> Box:
        """A search is wide enough for a nominal frame's motion. Among other targets, the course matters."""
        if self._thumbnail:
            return self._motion.limited(self._motion.predict(_TRUSTED_COURSE * step.seconds))
        if step.others:
            return self._motion.predict(step.seconds)
        if step.seconds > FRAME_SECONDS and not self._published:
            return self._motion.predict(step.seconds - FRAME_SECONDS)
        return self._motion.box

    def _search_hurriedly(self, context: Context, step: Step, lost: bool) -> Finding:
        """Whatever a local search cannot settle waits for the next full one."""
        if lost:
            return Candidate(self._motion.box, 0.0), Verdict.REJECT
        expected = self._motion.limited(self._motion.predict(step.seconds))
        candidate = self._appearance.locate_nearby(context, expected) or Candidate(expected, 0.0)
        if candidate.likeness < GOOD:
            self._schedule.request_full()
        return candidate, self._presence.judge_hurried(self._evidence(candidate, expected, step.others))

    def _search_locally(self, context: Context, step: Step, pace: Pace) -> Finding | None:
        expected = self._expected(step)
        candidate = self._appearance.locate_nearby(context, expected)
        if candidate and self._evidence(candidate, expected, step.others).is_target(pace.local_bar):
            return candidate, Verdict.FOLLOW
        context.exhaustive = 0  # An exhaustive tracker would make only the full search that follows.
        return None

    def _search_fully(self, context: Context, step: Step, pace: Pace, lost: bool) -> Finding:
        """Around the expected box and, if the target is not there, farther away."""
        expected, unseen = self._motion.box if lost else self._expected(step), self._presence.unseen_seconds
        nothing = Candidate(expected, 0.0, probability=0.0), Verdict.REJECT if lost else Verdict.MISS
        if unseen == math.inf:
            return self._redetect(context, step, pace, _PICTURE_BAR) or nothing
        if not lost:
            self._schedule.record_full()
        candidate = self._locate(context, expected)
        verdict = self._presence.judge(self._evidence(candidate, expected, step.others), step.seconds)
        if unseen:
            self._lookalikes.follow(context, self._appearance)
            if verdict in _ACCEPTED and self._lookalikes.explains(context, self._appearance, candidate.box):
                candidate, verdict = nothing
        return (verdict in _MISSED and self._redetect(context, step, pace, PLAUSIBLE)) or (candidate, verdict)

    def _redetect(self, context: Context, step: Step, pace: Pace, bar: float) -> Finding | None:
        """A sweep proposes a box, a full search confirms it, and it must be no look-alike."""

        def is_free(box: Box) -> bool:
            evidence = self._evidence(Candidate(box, 1.0), box, step.others)
            return evidence.is_target() and not self._lookalikes.covers(box)

        appearance, effort = self._appearance, pace.effort * step.allowance.redetection_share
        box = self._redetector.propose(context, appearance.scanners(), self._motion.box, effort, is_free)
        if box is None:
            return None
        candidate = self._locate(context, box)
        is_target = candidate.is_likely and self._evidence(candidate, box, step.others).is_target(bar)
        if is_target and not self._lookalikes.explains(context, appearance, candidate.box):
            return candidate, Verdict.REDETECT
        return None

    def _locate(self, context: Context, expected: Box) -> Candidate:
        """Every full search goes through here, re-detection's too."""
        candidate = self._appearance.locate(context, expected)
        if candidate.drifted:
            self._appearance.roll_back(candidate)
        return candidate

    def _refine_and_learn(self, context: Context, candidate: Candidate, learn: bool) -> Box:
        """Return the target's new box."""
        frames, self._unrefined_frames = self._unrefined_frames, 0.0
        if candidate.recalled:
            self._appearance.roll_back(candidate)
        for refiner in self._refiners:
            candidate = refiner.refine(context, self._appearance, candidate, frames, learn)
        if candidate.restart:
            self._appearance = self._new_appearance(context, candidate.box)
        elif learn:
            self._appearance.learn(context, candidate, frames)
        return candidate.box if candidate.growth is None else candidate.box.grown(candidate.growth)

    def _move(self, box: Box, verdict: Verdict, seconds: float) -> None:
        if verdict in _UNSEEN:
            self._motion.coast(seconds, brake=verdict is Verdict.WAIT)
        elif verdict is Verdict.REDETECT:
            self._motion.place(self._motion.limited(box), keep_course=False)
        else:
            self._motion.correct(box, seconds)

    def _result(self, context: Context, step: Step, candidate: Candidate) -> Result:
        likely = candidate.is_likely or not self._detect_loss
        found, predicted = self._announcer.announce(self._presence.state, likely, step.seconds)
        score, velocity = confidence(candidate.likeness, candidate.probability, found), self._motion.velocity
        if not (found or predicted):
            velocity = STILL
        elif self._camera_motion != STILL:
            (vx, vy), (dx, dy) = velocity, self._camera_motion
            velocity = vx + dx / step.seconds, vy + dy / step.seconds
        fraction = context.summed / max(context.exhaustive, context.summed, 1)
        return Result(self._motion.box, found, score, fraction, velocity, predicted)

    def _evidence(self, candidate: Candidate, expected: Box, others: Sequence[Box]) -> Evidence:
        box = candidate.box
        in_view = box.share_within(*self._size) / self._first_in_view
        if not others:
            return Evidence(candidate.likeness, in_view)
        on_other, course_on_other = max(map(box.iou, others)), max(map(expected.iou, others))
        return Evidence(candidate.likeness, in_view, on_other, box.iou(expected), course_on_other)
