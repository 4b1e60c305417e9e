"""A target's position in the optical frame: a Kalman filter over its bearings and depths."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.targets.camera import Camera, Vector
from fit_tracking.targets.depth import DepthView, agree

_ACCELERATION = 1.0
"""m²/s³: in a second, a speed relative to the camera changes by about 1 m/s."""
_FIRST_SPEED = 2.0
"""m/s: how wrong it may be to take a new target as standing still."""
_BOX_NOISE = 0.03
"""Of a box's side: how far its centre wanders on the object."""
_DEPTH_NOISE = 0.01
"""Of the distance, for a usual depth camera."""
_MEMORY = 0.25
"""Seconds without a reading that fits, after which one that does not fit starts the filter afresh."""
_LONGEST_STEP = 0.9
"""Seconds between two readings that give a velocity."""
_LEAST_FORWARD = 0.05
"""A bearing's z. Depth along the axis says nothing of a point that lies beside the camera."""
_EYE = np.eye(3)


class Position(NamedTuple):
    """In metres and seconds."""

    point: Vector
    velocity: Vector
    covariance: NDArray[Any]
    """3 × 3, of the point."""


class PositionFilter:
    def __init__(self) -> None:
        self._state, self._covariance = np.zeros(6), np.eye(6)
        self._time = -math.inf

    def update(self, box: Box, depth: DepthView, camera: Camera, time: float) -> Position | None:
        """The box's centre at its object's depth. None if there is no reading, or one that jumps."""
        seconds = time - self._time
        predicted = self._state[2] + seconds * self._state[5] if 0 <= seconds <= _LONGEST_STEP else None
        expected = predicted if seconds <= _MEMORY else None
        reading, bearing = depth.measure(box, expected), np.array(camera.bearing(*box.center))
        if reading is None or bearing[2] < _LEAST_FORWARD or (expected and not agree(reading.z, expected)):
            return None
        ray = bearing / bearing[2]
        sideways = _BOX_NOISE * reading.z * np.array([box.w / camera.fx, box.h / camera.fy, 0])
        noise = np.diag(sideways**2) + np.outer(ray, ray) * (
            (_DEPTH_NOISE * reading.z) ** 2 + reading.spread**2
        )
        if predicted is None or not agree(reading.z, predicted):
            self._state = np.append(ray * reading.z, np.zeros(3))
            self._covariance = _FIRST_SPEED**2 * np.eye(6)
            self._covariance[:3, :3] = noise
        else:
            self._predict(seconds)
            self._correct(ray * reading.z, noise)
        self._time = time
        x, y, z, vx, vy, vz = self._state.tolist()
        return Position((x, y, z), (vx, vy, vz), self._covariance[:3, :3].copy())

    def _predict(self, seconds: float) -> None:
        move = np.eye(6) + seconds * np.eye(6, k=3)
        drift = _ACCELERATION * np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        self._state = move @ self._state
        self._covariance = move @ self._covariance @ move.T + np.kron(drift, _EYE)

    def _correct(self, point: NDArray[Any], noise: NDArray[Any]) -> None:
        gain = np.linalg.solve(self._covariance[:3, :3] + noise, self._covariance[:3]).T
        self._state = self._state + gain @ (point - self._state[:3])
        covariance = self._covariance - gain @ self._covariance[:3]
        self._covariance = (covariance + covariance.T) / 2
