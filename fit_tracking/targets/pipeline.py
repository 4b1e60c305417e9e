"""One camera's way from frames to targets, for the node, the command line and the benchmarks alike."""

from __future__ import annotations

import contextlib
import copy
import math
import time
from collections.abc import Iterable
from typing import NamedTuple

from fit_tracking.frames.arrays import Image
from fit_tracking.frames.frame import EncodedFrame, Frame
from fit_tracking.targets.auto_detect import AutoDetector
from fit_tracking.targets.background import Background
from fit_tracking.targets.camera import frames_differ
from fit_tracking.targets.handoff import Detection, Handoff
from fit_tracking.targets.history import LONGEST_GAP, MAX_BYTES, History, Moment
from fit_tracking.targets.locator import Locator
from fit_tracking.targets.scheduler import Scheduler
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec
from fit_tracking.targets.target import Sighting, Target
from fit_tracking.targets.target_set import MAX_NAME_LENGTH, TargetSet, named
from fit_tracking.tracking.result import Result


class Report(NamedTuple):
    """What one frame showed."""

    sightings: list[Sighting]
    """The targets that have reached this frame, lost ones too."""
    waiting: list[Sighting]
    """The others: boxes whose frame is still to come, and late ones that are catching up."""
    theta: float
    tracking_ms: float
    problem: str
    """Why the calibration or depth that was given yields no bearings or positions, or doubtful ones."""


class Pipeline:
    """Call `process` for each frame. Stamps are in nanoseconds. It is for one thread at a time."""

    def __init__(self, spec: TrackerSpec | None = None, options: PipelineOptions | None = None) -> None:
        self.spec, self.options = spec or TrackerSpec(), options or PipelineOptions()
        self.history, self.locator = History(), Locator()
        self.targets = TargetSet(self.history, self.spec.create())
        self.scheduler = Scheduler(self.history)
        self._background = Background(self.history)
        self._handoff = Handoff(self.targets, self.history, self._background)
        self._auto_detector: AutoDetector | None = None
        self._processed: Moment | None = None
        self._processed_at, self._frame_id = 0.0, ""
        self.configure(self.spec, self.options)

    @property
    def theta(self) -> float:
        """The working θ, which the budget may have raised."""
        return self.scheduler.budget.theta(self.options.theta)

    def process(
        self, frame: Frame | EncodedFrame, stamp: int, size: int = MAX_BYTES, frame_id: str = ""
    ) -> Report:
        """Track every target on a new frame. A ValueError means that it is damaged, and harms no target.

        `size` is the bytes that keeping the frame for late boxes costs; without it, only the latest is kept.
        """
        moment = self._add(frame, stamp, size)
        needed = self.targets.tracked or self.targets.retired or self._auto_detector
        pixels = self.history.frame(moment) if needed else None
        started = time.perf_counter()
        self._catch_up()
        targets = self._track(pixels, moment) if pixels else []
        self._processed, self._processed_at, self._frame_id = moment, time.monotonic(), frame_id
        tracking_ms = 1000 * (time.perf_counter() - started)
        self.scheduler.budget.record(tracking_ms, self.options.budget_ms)
        sightings, problem = self.locator.locate(targets, moment, frame_id)
        report = Report(sightings, self._waiting(targets), self.theta, tracking_ms, problem)
        self._use_detections()
        return report

    def drop(self, frame: Frame | EncodedFrame, stamp: int, size: int) -> None:
        """Keep a frame that there is no time to track, since a box may yet be drawn on it."""
        self._add(frame, stamp, size)

    def forget_frames(self) -> None:
        """Until the next frame, which may be another camera's, boxes wait as they do before the first."""
        self.history.clear()
        self._processed, self._frame_id = None, ""

    def start(
        self, id: str, box: Iterable[float], stamp: int = 0, class_id: str = "", frame_id: str = ""
    ) -> str:
        """Start or replace a target, and say on which frame. A ValueError changes nothing."""
        self._require_own_camera(frame_id)
        answer = self.targets.start(id, box, stamp, class_id)
        self._catch_up()
        return answer

    def start_at(
        self, id: str, point: Iterable[float], stamp: int = 0, class_id: str = "", frame_id: str = ""
    ) -> str:
        """As `start`, on the object under the pixel (x, y)."""
        self._require_own_camera(frame_id)
        answer = self.targets.start_at(id, point, stamp, class_id)
        self._catch_up()
        return answer

    def start_from(
        self, id: str, picture: Image, box: Iterable[float] | None = None, class_id: str = ""
    ) -> str:
        """As `start`, from a picture of the object or `box` of one. It is lost until it first appears."""
        return self.targets.start_from(id, picture, box, class_id)

    def add_detections(self, detections: Iterable[Detection], stamp: int, frame_id: str = "") -> None:
        """Take all that a detector saw on the frame with this stamp. What is refused becomes a notice."""
        try:
            self._require_own_camera(frame_id)
        except ValueError as error:
            self._handoff.refuse(error)
            return
        self._handoff.offer(stamp, detections, self.options)
        self._use_detections()

    def configure(self, spec: TrackerSpec, options: PipelineOptions) -> None:
        """Targets change to a new tracker as they are next seen. A ValueError changes nothing."""
        tracker = self.targets.prototype if spec == self.spec else spec.create()
        if options.auto_detect and not tracker.class_id:
            raise ValueError(f"auto_detect does not apply to {spec.tracker}: it needs a FIT-MBT tracker")
        tracker.compile()
        self._auto_detector = AutoDetector(copy.copy(tracker)) if options.auto_detect else None
        self.spec, self.targets.prototype, self.options = spec, tracker, options

    def _add(self, frame: Frame | EncodedFrame, stamp: int, size: int) -> Moment:
        last = self.history.latest.source if self.history.latest else frame
        if (last.width, last.height) != (frame.width, frame.height):
            self.targets.notices.append(
                f"the image size changed from {last.width}x{last.height} "
                f"to {frame.width}x{frame.height}; targets are rescaled"
            )
        moment = self.history.add(frame, stamp, size)
        self.targets.start_waiting(moment)
        return moment

    def _track(self, frame: Frame, moment: Moment) -> list[Target]:
        if self._auto_detector and not self.targets and (box := self._auto_detector.watch(frame)):
            with contextlib.suppress(ValueError):  # Too small to track.
                self.targets.start("", box, 0, "")
        last = self._processed
        targets = [each for each in self.targets.tracked if not last or each.number >= last.number]
        if self.targets.retired or any(each.fusion for each in self.targets.tracked):
            self._background.follow(frame, last, [each.result.box for each in targets if each.result.found])
        self.scheduler.advance(targets, frame, moment, self.options)
        targets = [each for each in targets if self.targets.active.get(each.id) is each]
        retired, timeout = self.targets.retired, self.options.lost_timeout
        while retired and moment.time - retired[0].last_seen_time > (timeout or math.inf):
            retired.popleft()
        elapsed = self._seconds_since(last, moment) if last else 0.0
        for target in targets:
            if target.prototype is not self.targets.prototype:
                target.change_tracker(self.targets.prototype, frame)
            # One that is known only from a picture is searched for until it appears.
            lost = not target.result.found and target.last_seen_time > -math.inf
            target.lost_seconds = target.lost_seconds + elapsed if lost else 0.0
            if 0 < timeout < target.lost_seconds:
                self.targets.remove(target.id)
                self.targets.notices.append(f"{named(target.id)} was removed: lost for {timeout:g} s")
        return [each for each in targets if each.id in self.targets.active]

    def _seconds_since(self, last: Moment, moment: Moment) -> float:
        """By the stamps or, for a camera that does not stamp its frames, by the clock."""
        unstamped = moment.stamp == last.stamp
        return min(
            time.monotonic() - self._processed_at if unstamped else moment.time - last.time, LONGEST_GAP
        )

    def _waiting(self, tracked: list[Target]) -> list[Sighting]:
        active, waiting = self.targets.active, self.targets.waiting
        late = (
            [each.sighting() for each in active.values() if each not in tracked]
            if len(active) > len(tracked)
            else []
        )
        return late + [
            Sighting(id, each.class_id, Result(each.box, False, 0.0, 0.0))
            for id, each in waiting.items()
            if id not in active
        ]

    def _require_own_camera(self, frame_id: str) -> None:
        if frames_differ(frame_id, self._frame_id):
            raise ValueError(
                f"frame_id {frame_id[:MAX_NAME_LENGTH]!r} is another camera's: "
                f"the images are in {self._frame_id[:MAX_NAME_LENGTH]!r}"
            )

    def _use_detections(self) -> None:
        if self._processed and self._handoff.apply(self._processed, self.options):
            self._catch_up()

    def _catch_up(self) -> None:
        if self._processed:
            self.scheduler.catch_up(self.targets.tracked, self._processed.number, self.theta)
