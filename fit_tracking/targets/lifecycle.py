"""The life of a detector's own target: tentative, then active, then retired, and perhaps active again."""

from __future__ import annotations

import itertools

from fit_tracking.frames.frame import Frame
from fit_tracking.targets.association import Detection
from fit_tracking.targets.fusion import Fusion
from fit_tracking.targets.history import Moment
from fit_tracking.targets.settings import PipelineOptions
from fit_tracking.targets.target import Target
from fit_tracking.targets.target_set import MAX_TARGETS, TargetSet, introduce

_TENTATIVE_MISSES = 2  # Messages in a row that may miss an object that is not yet confirmed.


class Lifecycle:
    def __init__(self, targets: TargetSet) -> None:
        self._targets = targets
        self._ids = map(str, itertools.count(1))

    def start(self, detection: Detection, frame: Frame, moment: Moment, present: Moment) -> None:
        """Track a new object, tentatively. A ValueError changes nothing."""
        targets = self._targets
        targets.check_room(detection.id, detection.class_id, reserved=len(targets.tentative))
        target = targets.in_box(frame, moment, detection.box)
        target.id, target.given_class_id, target.from_detector = detection.id, detection.class_id, True
        target.detectors_id = detection.id
        target.fusion = Fusion(detection.box, moment.time, present.time)
        targets.tentative.append(target)
        introduce(target, moment, targets.active.values())

    def revive(self, target: Target) -> None:
        """The detector has seen this target, which may have been retired."""
        if target in self._targets.retired:
            self._targets.retired.remove(target)
            self._targets.tentative.append(target)

    def review(self, time: float, options: PipelineOptions) -> None:
        """Publish and retire targets, after a message of this time."""
        targets = self._targets
        for target in targets.tracked:
            if not (target.from_detector and (fusion := target.fusion)):
                continue
            confirmed = fusion.sightings >= options.detection_confirmations
            # It may be missed for no longer than it was seen: a glimpse may have been nothing.
            patience = min(options.detection_timeout, fusion.last_time - fusion.first_time)
            if time - fusion.missed_since >= patience if confirmed else fusion.misses > _TENTATIVE_MISSES:
                if target not in targets.tentative:
                    targets.retired.append(target)
                self.drop(target, "the detector no longer sees it")
            elif confirmed and options.detection_starts_targets and target in targets.tentative:
                self._publish(target)

    def drop(self, target: Target, reason: str) -> None:
        """Stop tracking it, and tell users if they knew of it."""
        if target in self._targets.tentative:
            self._targets.tentative.remove(target)
        else:
            self._targets.notices.append(f"{self._targets.remove(target.id)}: {reason}")

    def _publish(self, target: Target) -> None:
        targets = self._targets
        if len(targets) < MAX_TARGETS:
            while not target.id or target.id in targets:
                target.id = next(self._ids)
            targets.tentative.remove(target)
            targets.active[target.id] = target
