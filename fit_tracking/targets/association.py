"""Which of a detector's boxes shows which target."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.assignment import Matrix, assign, intersections, ious
from fit_tracking.targets.history import History, Moment
from fit_tracking.targets.signature import signature
from fit_tracking.targets.target import NOWHERE, Target

_GATE = 10.0  # Nats of misfit with a course, beyond which a box is more likely another object's.
_FIRST_GATE = 7.5  # The same for an object's second box, so that two false ones seldom confirm each other.
_COLOUR_WEIGHT = 3.0  # Nats for colours that are the same. They choose between boxes within the gate.
_USUAL_COLOUR = 0.8  # The likeness assumed of a box that may show another object's colours.
_USERS_LEAD = 2.0  # Nats by which a user's target is preferred to a detector's own on the same object.
_CLEAR = 0.3  # The share of a box under another, above which its pixels may be the other's.
_ON_COURSE = 0.3  # IoU with a course, above which a box that fits it badly still continues it.
# The mean likeness, of colours and to the tracker, that takes a target back:
_NEAR_BAR = 0.65  # where it vanished;
_EDGE_BAR = 0.8  # where it walked out of the image, as strangers walk in;
_FAR_BAR = 0.86  # and anywhere. About one stranger in a hundred passes this, and half of the targets.
_FAR = 2.0  # Sides of its box, from which on the highest bar applies.
_SPEED = 5.0  # So many more for each second, unless it walked out,
_FARTHEST = 10.0  # up to this.
_BETTER = 0.1  # By which that must beat the likeness of the box that the target has.
_YOUNG = 1.0  # Seconds for which a new target may turn out to be an old one, as more of it comes into view.
_MOST_COMPARISONS = 8  # By trackers, on one message: each takes about as long as a step.


class Detection(NamedTuple):
    box: Box
    class_id: str = ""
    score: float = 1.0
    id: str = ""


class Association:
    """One message's. Each `by_` method pairs some of what is still free, for the largest sum of gains."""

    def __init__(self, detections: Sequence[Detection], history: History, moment: Moment) -> None:
        """A ValueError means that the frame is damaged."""
        self.detections, self.moment = detections, moment
        self._frame = history.frame(moment) if detections else None
        # A dropped frame has no boxes of its own.
        self._tracked = next((each for each in history.after(moment.number - 1) if each.boxes), moment)
        self.owners: dict[int, Target] = {}
        """By the detection's index."""
        self.displaced: dict[Target, Target] = {}
        """New targets that turned out to be older ones."""
        self._boxes = [each.box for each in detections]
        areas, classes = (
            np.array([box.area for box in self._boxes]),
            np.array([each.class_id for each in detections]),
        )
        covering = (intersections(self._boxes, self._boxes) > _CLEAR * areas) & (classes == classes[:, None])
        self._clear: list[bool] = (covering.sum(axis=0) <= 1).tolist()
        self._signature = functools.cache(lambda index: signature(self.frame, self._boxes[index]))

    @property
    def frame(self) -> Frame:
        """Only a message with boxes has it decoded."""
        assert self._frame
        return self._frame

    def free(self) -> list[int]:
        """The detections that have no target."""
        return [index for index in range(len(self.detections)) if index not in self.owners]

    def is_clear(self, index: int) -> bool:
        """Whether no other object of its class may be in front of this one."""
        return self._clear[index]

    def is_on_course(self, index: int) -> bool:
        """Whether a detection continues its target's course, or else shows that to be void."""
        target = self.owners[index]
        if not target.fusion or target.number < self.moment.number:
            return False
        course, box, time = target.fusion.course, self._boxes[index], self.moment.time
        return course.at(time)[0].iou(box) > _ON_COURSE or course.misfits([box], time).item() < _GATE

    def signature(self, index: int) -> Floats:
        """Of one detection's colours."""
        return self._signature(index)

    def tracker_box(self, target: Target) -> Box | None:
        """Where its tracker found it on the message's frame."""
        if target.number < self.moment.number:
            return None
        return (
            target.fusion.course.at(self.moment.time)[1] if target.fusion else self._tracked.boxes.get(target)
        )

    def by_id(self, targets: Sequence[Target]) -> None:
        """A detector that names its objects is believed."""
        self._pair(
            targets,
            self.free(),
            lambda target, indices: np.array(
                [target.detectors_id == self.detections[at].id != "" for at in indices]
            ),
        )

    def by_course(self, targets: Sequence[Target], least_score: float = -math.inf) -> None:
        """By where each target should be and how sure that is, and by colour."""

        def gains(target: Target, indices: list[int]) -> Matrix:
            assert target.fusion
            gate = _FIRST_GATE if target.is_new else _GATE
            fits = gate - target.fusion.course.misfits([self._boxes[at] for at in indices], self.moment.time)
            for at in np.flatnonzero(fits > 0):
                colour = _USUAL_COLOUR
                if target.signature is not None and self._clear[indices[at]]:
                    colour = float(target.signature @ self.signature(indices[at]))
                fits[at] += _COLOUR_WEIGHT * colour + _USERS_LEAD * (not target.from_detector)
            return fits

        indices = [index for index in self.free() if self.detections[index].score >= least_score]
        self._pair([each for each in targets if each.fusion], indices, gains)

    def by_overlap(self, targets: Sequence[Target], least: float) -> None:
        """With the trackers' own boxes. In a crowd that says too little to overrule a course."""

        def gains(target: Target, indices: list[int]) -> Matrix:
            overlaps = ious([self.tracker_box(target) or NOWHERE], [self._boxes[at] for at in indices])[0]
            return (overlaps - least) * [not target.fusion or self._clear[at] for at in indices]

        self._pair(targets, self.free(), gains)

    def by_appearance(self, targets: Sequence[Target]) -> None:
        """Anywhere in the frame, and also from a newer target."""
        owners, pairs = set(self.owners.values()), []
        for target, index in itertools.product(targets, range(len(self.detections))):
            owner = self.owners.get(index)
            if (
                target in owners
                or not self._fits_class(target, index)
                or (owner and not _may_take(target, owner))
            ):
                continue
            bar = self._bar(target, self._boxes[index])
            colour = bar if target.signature is None else target.signature @ self.signature(index)
            if (colour + 1) / 2 > bar:
                pairs.append((bar - colour, bar, index, target))
        gains = np.zeros((len(targets), len(self.detections)))
        for _, bar, index, target in sorted(pairs, key=lambda pair: pair[0])[:_MOST_COMPARISONS]:
            gain = self._likeness(target, self._boxes[index]) - bar
            if gain > 0 and (own := self.tracker_box(target)):
                gain -= max(self._likeness(target, own) + _BETTER - bar, 0)
            gains[targets.index(target), index] = gain
        for row, index in assign(gains):
            if index in self.owners:
                self.displaced[self.owners[index]] = targets[row]
            self.owners[index] = targets[row]

    def _bar(self, target: Target, box: Box) -> float:
        """The farther from where it was last seen, the more strangers there are to rule out."""
        if target.last_place is None:
            return _EDGE_BAR
        (last, (old_x, old_y)), (x, y) = target.last_place, self.moment.scroll
        # The camera's motion is missed when it is too fast.
        distance = min(
            math.dist(box.center, each.center) for each in (last, last.moved(x - old_x, y - old_y))
        )
        sides = distance / math.sqrt(last.area) + abs(math.log(box.area / last.area))
        near_bar, far = _EDGE_BAR, _FAR
        if not (target.fusion and target.fusion.walked_out):
            seconds = self.moment.time - (target.fusion.last_time if target.fusion else target.last_seen_time)
            near_bar, far = _NEAR_BAR, min(_FAR + _SPEED * max(seconds, 0), _FARTHEST)
        return near_bar + (_FAR_BAR - near_bar) * min(sides / far, 1)

    def _likeness(self, target: Target, box: Box) -> float:
        with contextlib.suppress(ValueError):  # It is outside the image.
            shape = target.tracker.recognise(self.frame, box)
            return (
                shape
                if target.signature is None
                else (shape + float(target.signature @ signature(self.frame, box))) / 2
            )
        return 0.0

    def _fits_class(self, target: Target, index: int) -> bool:
        """Users' names for classes need not be the detector's."""
        return not target.from_detector or target.given_class_id == self.detections[index].class_id

    def _pair(
        self, targets: Sequence[Target], indices: list[int], gains: Callable[[Target, list[int]], Matrix]
    ) -> None:
        owners = set(self.owners.values())
        targets = [each for each in targets if each not in owners]
        if not (targets and indices):
            return
        fits = [[self._fits_class(target, index) for index in indices] for target in targets]
        pairs = assign(np.array([gains(target, indices) for target in targets]) * fits)
        self.owners.update({indices[column]: targets[row] for row, column in pairs})


def _may_take(target: Target, owner: Target) -> bool:
    """Whether `owner` may be `target` under a new id. Two that were in view together never are."""
    if not (owner.from_detector and owner.fusion):
        return False
    born = owner.fusion.first_time
    young = owner.fusion.last_time - born < _YOUNG
    if target.fusion:
        return born > target.fusion.last_time and (young or not target.from_detector)
    return born > target.last_seen_time or (young and target.result.found)
