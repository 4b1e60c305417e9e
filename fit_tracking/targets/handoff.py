"""A slow detector's boxes start, correct and retire a stream's targets."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from fit_tracking.box import Box
from fit_tracking.targets.history import Moment
from fit_tracking.targets.stream import MAX_TARGETS, Stream, named
from fit_tracking.targets.target import Target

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
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._ids = map(str, itertools.count(1))
        self._waiting: deque[tuple[int, list[Detection]]] = deque(maxlen=_MOST_WAITING)

    def offer(self, stamp: int, detections: Iterable[Detection]) -> None:
        """All that the detector saw on the frame with this stamp."""
        options = self._stream.options
        classes = {name.strip() for name in options.detection_classes.split(",")} - {""}
        wanted = []
        for detection in detections:
            if detection.score >= options.detection_min_score and (
                not classes or detection.class_id in classes
            ):
                try:
                    wanted.append(detection._replace(box=Box.checked(detection.box)))
                except ValueError as error:
                    self._refuse(error)
        self._waiting.append((stamp, sorted(wanted, key=lambda each: -each.score)[:MAX_TARGETS]))

    def apply(self) -> None:
        """Use the offers whose frames have been tracked."""
        while self._waiting:
            try:
                moment = self._stream.history.at(self._waiting[0][0])
            except ValueError as error:
                self._waiting.popleft()
                self._refuse(error)
                continue
            if moment is None:
                return
            self._apply(moment, self._waiting.popleft()[1])

    def _apply(self, moment: Moment, detections: list[Detection]) -> None:
        stream = self._stream
        # A dropped frame has no boxes of its own.
        then = next((each.boxes for each in stream.history.after(moment.number - 1) if each.boxes), {})
        owners = _pair(detections, stream.targets.values(), then)
        for target in list(stream.targets.values()):
            if target.missed_detections is not None:
                target.missed_detections = 0 if target in owners.values() else target.missed_detections + 1
                if target.missed_detections >= _MISSES_TO_RETIRE:
                    stream.remove(target.id)
                    stream.notices.append(f"{named(target.id)} was removed: the detector no longer sees it")
        for index, detection in enumerate(detections):
            try:
                if owner := owners.get(index):
                    self._correct(owner, then.get(owner.id), detection, moment)
                else:
                    id = detection.id or next(id for id in self._ids if id not in stream.targets)
                    stream.start(id, detection.box, moment.stamp, detection.class_id)
                    stream.targets[id].missed_detections = 0
            except ValueError as error:
                self._refuse(error)

    def _correct(self, target: Target, tracked: Box | None, detection: Detection, moment: Moment) -> None:
        box = detection.box
        if tracked and tracked.iou(box) > _CLOSE_ENOUGH and target.result.found:
            return
        if tracked and tracked.iou(box) > 0.5:
            box = tracked.towards(box, _TRUST)
        self._stream.start(target.id, box, moment.stamp, target.sighting.class_id or detection.class_id)
        self._stream.targets[target.id].missed_detections = target.missed_detections

    def _refuse(self, error: ValueError) -> None:
        self._stream.notices.append(f"an external detection was ignored: {error}")


def _pair(detections: list[Detection], targets: Iterable[Target], then: dict[str, Box]) -> dict[int, Target]:
    """Greedily: by the detector's own ids, then by overlap, then by distance."""
    pairs = []
    for target, (index, detection) in itertools.product(targets, enumerate(detections)):
        box, theirs, class_id = (
            then.get(target.id, target.result.box),
            detection.box,
            target.sighting.class_id,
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
