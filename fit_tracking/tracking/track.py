"""One target from its first box on. `Track.step` is all that happens on a frame."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fit_tracking.appearance.base import Appearance, Candidate, Context, Past, Refiner
from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.motion.camera import Thumbnail
from fit_tracking.motion.filter import STILL, Motion, Vector
from fit_tracking.rates import FRAME_RATE, FRAME_SECONDS
from fit_tracking.tracking.finder import Finder, Search
from fit_tracking.tracking.presence import (
    ACCEPTED,
    COASTING,
    GOOD,
    ON_COURSE,
    Announcer,
    Presence,
    State,
    Verdict,
    confidence,
)
from fit_tracking.tracking.result import Result
from fit_tracking.tracking.schedule import Pace
from fit_tracking.tracking.step import Step

_TRUSTED_COURSE = 0.8  # The share of its last velocity that best foretells a target's next move.
_CAMERA_EFFORT = 0.3  # Below this, θ has no time to measure the camera's motion.
_LIGHT_EFFORT = 0.25  # A light tracker's share of the usual time for snapshots and the network's sweeps.
_LARGEST_PICTURED = 0.8  # Of the frame's sides: the size at which a pictured target is first looked for.
_HEAVIEST_FRAME = 3.0  # In nominal frames: after a long gap, one picture must not replace what was learned.
_CORRECTION_FRAMES = 8.0  # The weight of one lesson on a corrected box: a third of FIT-SPOT*'s template.
_CORRECTION_LESSONS = 8  # By then next to nothing of the old short-term model is left.
_OTHER_AREA = 6.0  # The factor by which a corrected box differs if it is of another thing altogether.
_CORRECTED = 0.85  # IoU of a search's box with the corrected one, at which the lesson has been learned.


class Parts(NamedTuple):
    """What makes one tracker differ from another."""

    appearance: Callable[[Context, Box], Appearance]
    """Learns a target from nothing."""
    refiners: Sequence[Refiner] = ()
    """In the order in which they run."""
    judged: bool = False
    """Whether the network judges its matches, so that they come with a probability."""
    light: bool = False
    """Whether its search is so fast that measuring the camera's motion would take as long."""


class Track:
    """One target's parts, motion and state. With `published`, all searches are full and weigh the same."""

    def __init__(self, parts: Parts, context: Context, box: Box, detect_loss: bool, published: bool) -> None:
        self._new_appearance, self._refiners, judged, light = parts
        self._detect_loss, self._published = detect_loss, published
        self._follows_camera, self._effort = judged and not light, _LIGHT_EFFORT if judged and light else 1.0
        self._size: tuple[int, int] | None
        self._size = size = context.frame.width, context.frame.height
        """Of the last frame, or None if that was only a picture of the target."""
        self._thumbnail = Thumbnail.of(context.frame) if self._follows_camera else None
        self._appearance = self._new_appearance(context, box)
        self._motion = Motion(box, *size)
        self._presence, self._announcer = Presence(detect_loss, judged), Announcer()
        self._finder = self._new_finder(box, size)
        self._finder.sighted(context, box, None)
        self._first_in_view = box.share_within(*size)
        self._unrefined_frames = 0.0
        """Nominal frames since a full search was last accepted."""

    def step(self, step: Step, pace: Pace) -> Result:
        """Follow the camera, search (which may undo a drift), judge, and then learn and move."""
        was_lost = self._presence.state is State.LOST
        self._fit_frame(step.frame)
        camera_motion = self._follow_camera(step.frame, step.camera_motion, pace.effort > _CAMERA_EFFORT)
        expected = self._motion.box if was_lost else self._expected(step)
        past = self._pass_time(step, expected, was_lost)
        context = Context(step.frame, pace.rule, past)

        search = Search(context, step, pace, self._appearance, self._presence, self._motion, past)
        hurried = step.allowance.hurried and not self._published
        candidate, verdict = self._finder.find(search, camera_motion, hurried)

        state, box = self._presence.observe(verdict, step.seconds), candidate.box
        if verdict in ACCEPTED:
            box = self._refine_and_learn(context, candidate, learn=verdict is Verdict.LEARN)
        if state is not State.LOST:
            self._move(box, Verdict.REDETECT if was_lost else verdict, step.seconds)
        if verdict in ON_COURSE and candidate.is_likely and not was_lost:
            self._finder.sighted(context, box, candidate.probability, pace.effort)
        return self._result(context, step, candidate, camera_motion)

    def correct(self, context: Context, box: Box) -> None:
        """Move to a box that is known to be right, and learn it until a search would stay there."""
        size = context.frame.width, context.frame.height
        self._fit_frame(context.frame)
        self._follow_camera(context.frame, STILL, self._thumbnail is not None)
        # A wrong box that overlaps the right one has been learned, and takes longer to unlearn.
        overlap = box.iou(self._motion.box)
        fewest = _CORRECTION_LESSONS * min(overlap, 1 - overlap)
        is_resized = overlap and abs(math.log(box.area / self._motion.box.area)) > math.log(_OTHER_AREA)
        if is_resized and self._presence.state.is_seen:  # What was learned is of a part, or of the scene.
            self._appearance, self._finder = self._new_appearance(context, box), self._new_finder(box, size)
        self._motion.place(box, keep_course=self._presence.state is not State.LOST)
        self._announcer.announce(self._presence.observe(Verdict.ACCEPT, 0.0), None, 0.0)
        self._finder.sighted(context, box, None)
        self._first_in_view = box.share_within(*size)
        self._unrefined_frames = 0.0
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
        self._size = None

    def recognise(self, context: Context, box: Box) -> float:
        """How much the object at about this box looks like the target, from 0 to 1."""
        return min(max(self._appearance.recognise(context, box).likeness, 0.0), 1.0)

    def _fit_frame(self, frame: Frame) -> None:
        if (size := (frame.width, frame.height)) == self._size:
            return
        if self._size is None:
            (width, height), (_, _, w, h) = size, self._motion.box
            shrunk = min(_LARGEST_PICTURED * min(width / w, height / h), 1.0)
            self._motion = Motion(Box.around(width / 2, height / 2, w * shrunk, h * shrunk), *size)
        else:
            self._motion.resize(*size)
        self._size, self._finder = size, self._new_finder(self._motion.box, size)

    def _new_finder(self, box: Box, size: tuple[int, int]) -> Finder:
        return Finder(box, size, self._effort, self._detect_loss)

    def _follow_camera(self, frame: Frame, known: Vector | None, measure: bool) -> Vector:
        """Carry the box along with the picture, and return how far that has moved."""
        before, shift = self._thumbnail, known or STILL
        self._thumbnail = Thumbnail.of(frame) if measure and self._follows_camera else None
        if before and self._thumbnail and not known:
            shift = self._thumbnail.shift_since(before)
        if shift != STILL:
            self._motion.shift(shift)
        return shift

    def _pass_time(self, step: Step, expected: Box, lost: bool) -> Past:
        frames = 1.0 if self._published else min(step.seconds * FRAME_RATE, _HEAVIEST_FRAME)
        self._unrefined_frames = frames if lost else self._unrefined_frames + frames
        times = self._presence.unseen_seconds, self._presence.seen_seconds, self._presence.last_gap_seconds
        crowded = any(map(expected.iou, step.others))
        return Past(expected, *times, self._unrefined_frames, crowded, self._first_in_view)

    def _expected(self, step: Step) -> Box:
        """The box to search around: the last one, moved by its velocity where that helps."""
        if self._follows_camera:
            return self._motion.limited(self._motion.predict(_TRUSTED_COURSE * step.seconds))
        if step.others:
            return self._motion.predict(step.seconds)
        if step.seconds > FRAME_SECONDS and not self._published:
            return self._motion.predict(step.seconds - FRAME_SECONDS)
        return self._motion.box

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
        if verdict in COASTING:
            self._motion.coast(seconds, brake=verdict is Verdict.WAIT)
        elif verdict is Verdict.REDETECT:
            self._motion.place(self._motion.limited(box), keep_course=False)
        else:
            self._motion.correct(box, seconds)

    def _result(self, context: Context, step: Step, candidate: Candidate, camera_motion: Vector) -> Result:
        state, probability = self._presence.state, candidate.probability
        found, predicted = self._announcer.announce(
            state, probability if self._detect_loss else None, step.seconds
        )
        score, velocity = confidence(candidate.likeness, probability, state.is_seen), self._motion.velocity
        score = max(score, 0.5) if found else score
        if not (found or predicted):
            velocity = STILL
        elif camera_motion != STILL:
            (vx, vy), (dx, dy) = velocity, camera_motion
            velocity = vx + dx / step.seconds, vy + dy / step.seconds
        fraction = context.summed / max(context.exhaustive, context.summed, 1)
        return Result(self._motion.box, found, score, fraction, velocity, predicted)
