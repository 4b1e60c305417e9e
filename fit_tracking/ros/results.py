"""Sightings as messages. The writers fill the same ones each frame: making one takes longer than tracking."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import PoseStamped, TransformStamped
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from fit_tracking.msg import Track, TrackArray
from fit_tracking.ros.messages import set_box
from fit_tracking.targets.camera import Vector
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Report
from fit_tracking.targets.target import Sighting

NO_POSITION = -1.0
"""As the first element of a detection's covariance."""
_ANY_ANGLE = math.pi**2 / 3
"""The variance of an angle of which nothing is known."""
_ZERO = 0.0, 0.0, 0.0
_STATES = {"tracking": Track.TRACKING, "predicted": Track.PREDICTED, "lost": Track.LOST}


class DetectionWriter:
    def __init__(self) -> None:
        self._array = Detection2DArray()
        self._detections: list[Detection2D] = []

    def write(self, header: Header, sightings: Sequence[Sighting]) -> Detection2DArray:
        while len(self._detections) < len(sightings):
            self._detections.append(Detection2D(results=[ObjectHypothesisWithPose()]))
        for detection, each in zip(self._detections, sightings, strict=False):
            detection.header, detection.id = header, each.id
            set_box(detection.bbox, each.result.box)
            hypothesis, pose = detection.results[0].hypothesis, detection.results[0].pose
            hypothesis.class_id, hypothesis.score = each.class_id, float(each.result.score)
            if each.position:
                _set_vector(pose.pose.position, each.position.point)
                pose.covariance.reshape(6, 6)[:3, :3] = each.position.covariance
                pose.covariance[21::7] = _ANY_ANGLE
            elif pose.covariance[0] != NO_POSITION:
                _set_vector(pose.pose.position, _ZERO)
                pose.covariance[0], pose.covariance[1:] = NO_POSITION, 0.0
        self._array.header, self._array.detections = header, self._detections[: len(sightings)]
        return self._array


class TrackWriter:
    def __init__(self) -> None:
        self._array = TrackArray()
        self._tracks: list[Track] = []

    def write(self, header: Header, report: Report) -> TrackArray:
        sightings = [*report.sightings, *report.waiting]
        while len(self._tracks) < len(sightings):
            self._tracks.append(Track())
        for index, (track, each) in enumerate(zip(self._tracks, sightings, strict=False)):
            result, position = each.result, each.position
            track.id, track.class_id, track.score = each.id, each.class_id, float(result.score)
            track.state = _STATES[result.state] if index < len(report.sightings) else Track.WAITING
            set_box(track.bbox, result.box)
            _set_vector(track.velocity, (*result.velocity, 0.0))
            track.last_seen.sec, track.last_seen.nanosec = divmod(each.last_seen, SECOND)
            _set_vector(track.bearing, each.bearing or _ZERO)
            if position or track.has_position:
                track.has_position = position is not None
                _set_vector(track.position, position.point if position else _ZERO)
                _set_vector(track.position_velocity, position.velocity if position else _ZERO)
                track.position_covariance[:] = position.covariance.ravel() if position else 0.0
        self._array.header, self._array.tracks = header, self._tracks[: len(sightings)]
        return self._array


def pose_message(header: Header, point: Vector) -> PoseStamped:
    message = PoseStamped(header=header)
    _set_vector(message.pose.position, point)
    return message


def transform_message(header: Header, child: str, point: Vector) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    _set_vector(message.transform.translation, point)
    return message


def _set_vector(field: Any, vector: Vector) -> None:
    # Anything but a float in these fields aborts the process when the message is sent.
    field.x, field.y, field.z = map(float, vector)
