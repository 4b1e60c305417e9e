"""A detector's boxes start, confirm, correct, take back and retire targets."""

from __future__ import annotations

import contextlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fit_tracking.box import Box
from fit_tracking.targets.association import Association
from fit_tracking.targets.association import Detection as Detection
from fit_tracking.targets.background import Background
from fit_tracking.targets.fusion import Fusion
from fit_tracking.targets.history import History, Moment
from fit_tracking.targets.lifecycle import Lifecycle
from fit_tracking.targets.scheduler import CATCH_UP_STEPS
from fit_tracking.targets.settings import PipelineOptions
from fit_tracking.targets.signature import blend
from fit_tracking.targets.target import Target
from fit_tracking.targets.target_set import MAX_TARGETS, TargetSet, check_names, named

_MOST_WAITING = 64  # Messages whose frames have not been tracked yet: a second of a fast detector's.
_PLAINLY_SAME = 0.5  # IoU of a detection with a tracker's box that leaves no doubt.
_PROBABLY_SAME = 0.3  # That which will do for a user's target's first detection, if no course explains it.
_CLOSE_ENOUGH = 0.7  # IoU of a tracker's box with its course, above which it is left alone.
_COLOUR_RATE = 0.2  # A clear box's share in its target's signature.


class _Correction(NamedTuple):
    optional: bool
    overlap: float
    target: Target
    box: Box


class Handoff:
    def __init__(self, targets: TargetSet, history: History, background: Background) -> None:
        self._targets, self._history, self._background = targets, history, background
        self._lifecycle = Lifecycle(targets)
        self._waiting: deque[tuple[int, list[Detection]]] = deque(maxlen=_MOST_WAITING)
        self._shared_ids: deque[str] = deque(maxlen=MAX_TARGETS)

    def offer(self, stamp: int, detections: Iterable[Detection], options: PipelineOptions) -> None:
        """All that the detector saw on the frame with this stamp."""
        classes = {name.strip() for name in options.detection_classes.split(",")} - {""}
        wanted = []
        for detection in detections:
            if detection.score >= options.detection_min_score and (
                not classes or detection.class_id in classes
            ):
                with self._refusing():
                    check_names(detection.id, detection.class_id)
                    wanted.append(detection._replace(box=Box.checked(detection.box)))
        best = sorted(wanted, key=lambda each: -each.score)[:MAX_TARGETS]
        self._waiting.append((stamp, self._without_shared_ids(best)))

    def apply(self, present: Moment, options: PipelineOptions) -> bool:
        """Use the offers whose frames have been tracked, up to `present`, and say whether there were any."""
        used = False
        for _ in range(len(self._waiting)):
            # It is taken first, so that one which raises cannot do so again on every frame.
            stamp, detections = self._waiting.popleft()
            with self._refusing():
                moment = self._history.at(stamp) if stamp else present
                if moment is None or moment.number > present.number:
                    self._waiting.append((stamp, detections))
                    continue
                if detections := self._in_view(detections, moment):
                    self._background.look_back(moment, present, [each.box for each in detections])
                self._use(self._associate(detections, moment, options), present, options)
                used = True
        return used

    def refuse(self, error: ValueError) -> None:
        self._targets.notices.append(f"an external detection was ignored: {error}")

    def _without_shared_ids(self, detections: list[Detection]) -> list[Detection]:
        """Some detectors give every box its class as its id, or -1. That names no object."""
        uses = Counter(each.id for each in detections)
        self._shared_ids += [id for id, count in uses.items() if count > 1 and id not in self._shared_ids]
        return [each._replace(id="") if each.id in self._shared_ids else each for each in detections]

    def _in_view(self, detections: list[Detection], moment: Moment) -> list[Detection]:
        kept = []
        for detection in detections:
            with self._refusing():
                detection.box.require_in_view(moment.source.width, moment.source.height)
                kept.append(detection)
        return kept

    def _associate(
        self, detections: list[Detection], moment: Moment, options: PipelineOptions
    ) -> Association:
        """The surest evidence first. Weak boxes and new objects come after the others, as in ByteTrack."""
        association = Association(detections, self._history, moment)
        targets, retired = self._targets.tracked, list(self._targets.retired)
        new = [each for each in targets if each.is_new]
        known = [each for each in targets if not each.is_new]
        undetected = [each for each in targets if not each.fusion]
        association.by_id(targets + retired)
        association.by_overlap(undetected, _PLAINLY_SAME)
        association.by_course(known, options.detection_start_score)
        association.by_course(known)
        association.by_overlap(known, _PLAINLY_SAME)
        association.by_overlap(undetected, _PROBABLY_SAME)
        association.by_course(new)
        association.by_overlap(new, _PLAINLY_SAME)
        association.by_appearance([*self._targets.active.values(), *retired])
        return association

    def _use(self, association: Association, present: Moment, options: PipelineOptions) -> None:
        moment, owners = association.moment, set(association.owners.values())
        for young, old in association.displaced.items():
            self._lifecycle.drop(young, f"it is {named(old.id)}")
        for target in self._targets.tracked:
            if target.fusion and target not in owners:
                target.fusion.missed(moment.time)
        corrections = [self._observe(association, index, present) for index in association.owners]
        # Each one goes through the frames since again, which the most urgent have time for.
        most = max(CATCH_UP_STEPS // max(present.number - moment.number, 1), 1)
        for rank, (optional, _, target, box) in enumerate(
            sorted(filter(None, corrections), key=lambda each: each[:2])
        ):
            if rank < most or not optional:
                with self._refusing():
                    target.correct(association.frame, moment, box)
        # Objects that will never be published are tracked only to tell them from a user's target.
        if options.detection_starts_targets or self._targets.active:
            for detection in map(association.detections.__getitem__, association.free()):
                if detection.score >= options.detection_start_score:
                    with self._refusing():
                        self._lifecycle.start(detection, association.frame, moment, present)
        self._lifecycle.review(moment.time, options)

    def _observe(self, association: Association, index: int, present: Moment) -> _Correction | None:
        """Tell a detection's target of it, and say whether its tracker has gone astray."""
        target, detection, moment = (
            association.owners[index],
            association.detections[index],
            association.moment,
        )
        tracked, on_course = association.tracker_box(target), association.is_on_course(index)
        self._lifecycle.revive(target)
        if target.fusion:
            target.fusion.detected(detection.box, moment.time, present.time, on_course)
        else:
            target.fusion = Fusion(detection.box, moment.time, present.time)
        box, clear = target.fusion.course.at(moment.time)[0], association.is_clear(index)
        target.given_class_id, target.last_place = target.class_id or detection.class_id, (box, moment.scroll)
        if target.signature is None:
            target.signature = association.signature(index)
        elif clear:
            target.signature = blend(target.signature, association.signature(index), _COLOUR_RATE)
        overlap = box.iou(tracked) if tracked else 0.0
        # A tracker would learn whatever is in front, so the course has to do until the target is clear.
        astray = overlap < _CLOSE_ENOUGH and (clear or not on_course)
        return _Correction(on_course, overlap, target, box) if astray else None

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.refuse(error)
