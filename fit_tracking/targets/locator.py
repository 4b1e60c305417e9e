"""Adds bearings and 3D positions to a frame's sightings."""

from __future__ import annotations

import math
from typing import Any

from fit_tracking.targets.camera import Camera, NotCalibrated, frames_differ
from fit_tracking.targets.depth import DepthSource
from fit_tracking.targets.history import Moment
from fit_tracking.targets.target import Sighting, Target


class Locator:
    def __init__(self) -> None:
        self.depth = DepthSource()
        self._info: Any = None
        self._rectified = False

    def calibrate(self, info: Any, rectified: bool) -> None:
        """Take a sensor_msgs/CameraInfo, and whether the frames have been rectified."""
        self._info, self._rectified = info, rectified

    def locate(self, targets: list[Target], moment: Moment, frame_id: str) -> tuple[list[Sighting], str]:
        """Each target's sighting, and why something that the user gave the means for is missing."""
        if not targets or (self._info is None and not self.depth.in_use):
            return [each.sighting() for each in targets], ""
        camera, view, problem, size = None, None, "", (moment.source.width, moment.source.height)
        try:
            camera = Camera.from_info(self._info, *size, self._rectified)
            # Some drivers name one camera in two ways, so it is used all the same.
            if frames_differ(frame_id, theirs := self._info.header.frame_id):
                problem = (
                    f"camera_info is in {theirs!r}, but the images are in {frame_id!r}: "
                    "if it is another camera's, bearings and positions are wrong"
                )
            if self.depth.in_use and any(each.result.found for each in targets):
                view = self.depth.view(moment.stamp, frame_id, *size)
        except ValueError as error:
            if self.depth.in_use:
                problem = f"no 3D position: {error}"
            elif not isinstance(error, NotCalibrated):  # Most drivers publish one even so.
                problem = f"no bearing: {error}"
        sightings = []
        for target in targets:
            box, position = target.result.box, None
            if camera and view and target.result.found:
                position = target.position_filter.update(box, view, camera, moment.time)
            # A target that is known only from a picture lies in no direction.
            seen = target.last_seen_time > -math.inf
            bearing = camera.bearing(*box.center) if camera and seen else None
            sightings.append(target.sighting(bearing, position))
        return sightings, problem
