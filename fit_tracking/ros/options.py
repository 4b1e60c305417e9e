"""The options that only the node has. The launch file reads this, so it imports neither ROS nor Numba."""

from __future__ import annotations

import dataclasses

from fit_tracking.options import Options, option
from fit_tracking.targets.settings import PipelineOptions, TrackerChoice


@dataclasses.dataclass(frozen=True)
class NodeOptions(Options):
    queue_depth: int = option(
        1, "frames that may wait; 1 always takes the newest, and many track a whole bag in order", 1, 10000
    )
    image_transport: str = option(
        "raw", "compressed subscribes to image/compressed", choices=("raw", "compressed")
    )
    reliability: str = option(
        "auto",
        "of the image subscription; auto follows the publishers",
        choices=("auto", "reliable", "best_effort"),
    )
    image_geometry: str = option(
        "auto",
        "whether images are rectified, for bearings and positions; auto looks for rect in the topic's name",
        choices=("auto", "raw", "rectified"),
    )
    publish_tf: bool = option(False, "publish a TF frame for each target that has a position")
    pose_target: str = option("", "the id whose position target_pose carries; empty is the default target")
    autostart: bool = option(True, "configure and activate at once; false waits for a lifecycle manager")


NODE_OPTIONS = (TrackerChoice, PipelineOptions, NodeOptions)
