"""A slow detector's boxes start, correct and retire targets."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from fit_tracking.box import Box
from fit_tracking.targets.history import History, Moment
from fit_tracking.targets.settings import PipelineOptions
from fit_tracking.targets.target import Target
from fit_tracking.targets.target_set import MAX_TARGETS, TargetSet, named

_SAME_OBJECT = 0.3
_NEARBY_SIZES = 2.0
_CLOSE_ENOUGH = 0.75
_TRUST = 0.75
"""The detector's share of a corrected box: its boxes jitter, and the tracker's drift."""
_MISSES_TO_RETIRE = 3
_MOST_WAITING = 8


class Detection(NamedTuple):
    box: Box
    class_id: str = ""
    score: float = 1.0
    id: str = ""


class Handoff:
    def __init__(self, targets: TargetSet, history: History) -> None:
        self._targets, self._history = targets, history
        self._ids = map(str, itertools.count(1))
        self._waiting: deque[tuple[int, list[Detection]]] = deque(maxlen=_MOST_WAITING)

    def offer(self, stamp: int, detections: Iterable[Detection], options: PipelineOptions) -> None:
        """All that the detector saw on the frame with this stamp."""
        classes = {name.strip() for name in options.detection_classes.split(",")} - {""}
        wanted = []
        for detection in detections:
            if detection.score >= options.detection_min_score and (
                not classes or detection.class_id in classes
            ):
                try:
                    wanted.append(detection._replace(box=Box.checked(detection.box)))
                except ValueError as error:
                    self.refuse(error)
        self._waiting.append((stamp, sorted(wanted, key=lambda each: -each.score)[:MAX_TARGETS]))

    def apply(self) -> bool:
        """Use the offers whose frames have come, and say whether there were any."""
        used = False
        while self._waiting:
            try:
                moment = self._history.at(self._waiting[0][0])
            except ValueError as error:
                self._waiting.popleft()
                self.refuse(error)
                continue
            if moment is None:
                break
            self._apply(moment, self._waiting.popleft()[1])
            used = True
        return used

    def _apply(self, moment: Moment, detections: list[Detection]) -> None:
        # A dropped frame has no boxes of its own.
        then = next((each.boxes for each in self._history.after(moment.number - 1) if each.boxes), {})
        owners = _pair(detections, self._targets.active.values(), then)
        for target in list(self._targets.active.values()):
            if target.missed_detections is not None:
                target.missed_detections = 0 if target in owners.values() else target.missed_detections + 1
                if target.missed_detections >= _MISSES_TO_RETIRE:
                    self._targets.remove(target.id)
                    self._targets.notices.append(
                        f"{named(target.id)} was removed: the detector no longer sees it"
                    )
        for index, detection in enumerate(detections):
            try:
                if owner := owners.get(index):
                    self._correct(owner, then.get(owner.id), detection, moment)
                else:
                    id = detection.id or next(id for id in self._ids if id not in self._targets)
                    self._targets.start_on(
                        moment, id, detection.box, detection.class_id
                    ).missed_detections = 0
            except ValueError as error:
                self.refuse(error)

    def _correct(self, target: Target, tracked: Box | None, detection: Detection, moment: Moment) -> None:
        box = detection.box
        if tracked and tracked.iou(box) > _CLOSE_ENOUGH and target.result.found:
            return
        if tracked and tracked.iou(box) > 0.5:
            box = tracked.towards(box, _TRUST)
        class_id = target.class_id or detection.class_id
        self._targets.start_on(moment, target.id, box, class_id).missed_detections = target.missed_detections

    def refuse(self, error: ValueError) -> None:
        self._targets.notices.append(f"an external detection was ignored: {error}")


def _pair(detections: list[Detection], targets: Iterable[Target], then: dict[str, Box]) -> dict[int, Target]:
    """Greedily: by the detector's own ids, then by overlap, then by distance."""
    pairs = []
    for target, (index, detection) in itertools.product(targets, enumerate(detections)):
        box, theirs, class_id = (
            then.get(target.id, target.result.box),
            detection.box,
            target.class_id,
        )
        distance = math.dist(box.center, theirs.center) / math.sqrt(theirs.area)
        from_detector = target.missed_detections is not None
        if detection.id and detection.id == target.id:
            pairs.append((2.0, index, target))
        elif from_detector and class_id != detection.class_id:
            continue
        elif box.iou(theirs) > _SAME_OBJECT:
            pairs.append((box.iou(theirs), index, target))
        elif from_detector and distance < _NEARBY_SIZES:
            pairs.append((-distance, index, target))
    owners: dict[int, Target] = {}
    for _, index, target in sorted(pairs, key=lambda pair: -pair[0]):
        if index not in owners and target not in owners.values():
            owners[index] = target
    return owners
