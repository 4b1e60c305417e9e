"""Fast single-object trackers whose accuracy trades for time through one number, θ."""

import pkgutil

# A ROS build generates fit_tracking.srv in another folder of the same name.
__path__ = pkgutil.extend_path(__path__, __name__)

from fit_tracking import cv
from fit_tracking.box import Box
from fit_tracking.tracking.registry import TRACKERS, create_tracker
from fit_tracking.tracking.result import Result

__all__ = ["TRACKERS", "Box", "Result", "create_tracker", "cv"]
