"""What users choose for a pipeline."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

from fit_tracking.options import Options, option
from fit_tracking.tracking.registry import PRESETS, TRACKERS, create_tracker, tracker_options

if TYPE_CHECKING:
    from fit_tracking.tracking.tracker import Tracker


@dataclasses.dataclass(frozen=True)
class PipelineOptions(Options):
    theta: float = option(
        1.0, "0 is exhaustive; up to 1 gives the same boxes; above 1 trades accuracy for time"
    )
    budget_ms: float = option(0.0, "tracking time allowed a frame, met by raising the working θ; 0 is off")
    lost_timeout: float = option(30.0, "seconds of frames after which a lost target is removed; 0 is never")
    auto_detect: bool = option(False, "with no target, take up what a FIT-MBT tracker's model detects")
    detection_classes: str = option(
        "", "classes to take from a detector, as a list or separated by commas; empty is all"
    )
    detection_min_score: float = option(0.0, "the lowest score to take from a detector")
    detection_starts_targets: bool = option(True, "false lets a detector only correct and find your targets")
    detection_start_score: float = option(
        0.0, "the lowest score that starts a target; lower ones only keep one"
    )
    detection_confirmations: int = option(
        2, "messages that must show a new object before it is published", 1, 100
    )
    detection_timeout: float = option(1.0, "seconds for which a detector may miss a target that it started")
    threads: int = option(
        1, "threads that share the targets; without budget_ms, the results do not depend on it", 1, 64
    )


@dataclasses.dataclass(frozen=True)
class TrackerChoice(Options):
    tracker: str = option("fit_spot", "the tracking method", choices=TRACKERS)
    preset: str = option("default", "paper is the published method, with nothing added", choices=PRESETS)


class TrackerSpec(NamedTuple):
    """How to make each target's tracker."""

    tracker: str = "fit_spot"
    preset: str = "default"
    options: tuple[tuple[str, Any], ...] = ()

    def checked_options(self) -> Options:
        return tracker_options(self.tracker, self.preset, **dict(self.options))

    def create(self) -> Tracker[Any]:
        return create_tracker(self.tracker, preset=self.preset, **dict(self.options))
