"""A camera's calibration: from a pixel to its direction in the optical frame."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

Vector = tuple[float, float, float]

_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "")
_FISHEYE_MODELS = ("equidistant", "fisheye")
_MOST_STEPS = 30
_PRECISION = 1e-7
"""In focal lengths: far below a pixel."""


class NotCalibrated(ValueError):
    pass


class Camera(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """Eight coefficients in OpenCV's order, or none."""
    fisheye: bool = False

    @classmethod
    def from_info(cls, info: Any, width: int, height: int, rectified: bool) -> Camera:
        """For images of this size, from a sensor_msgs/CameraInfo. A ValueError says why it will not do."""
        if info is None:
            raise NotCalibrated("the camera is not calibrated: no camera_info has arrived")
        # P describes the rectified image; K and D describe the raw one.
        matrix = [info.p[index] for index in (0, 5, 2, 6)] if rectified else []
        if not any(matrix):
            matrix = [info.k[index] for index in (0, 4, 2, 5)]
        fx, fy, cx, cy = map(float, matrix)
        distortion = () if rectified else tuple(map(float, info.d))
        if not (fx > 0 and fy > 0):
            raise NotCalibrated("the camera is not calibrated: camera_info has no focal length")
        if not math.isfinite(fx + fy + cx + cy + sum(distortion)):
            raise ValueError("the camera is not calibrated: camera_info has numbers that are not finite")
        fisheye = not rectified and info.distortion_model in _FISHEYE_MODELS
        if (
            any(distortion)
            and not (fisheye or info.distortion_model in _PINHOLE_MODELS)
            or any(distortion[8:])
        ):
            raise ValueError(
                f"camera_info's distortion model {info.distortion_model[:40]!r}, "
                f"with {len(distortion)} coefficients, is unknown: use a rectified image"
            )
        across, down, roi = max(info.binning_x, 1), max(info.binning_y, 1), info.roi
        size = (roi.width or info.width) // across, (roi.height or info.height) // down
        if size != (width, height):
            raise ValueError(f"camera_info is for {size[0]}x{size[1]} images, but these are {width}x{height}")
        centre = (cx - roi.x_offset) / across, (cy - roi.y_offset) / down
        distortion = (*distortion, *[0.0] * 8)[:8] if any(distortion) or fisheye else ()
        return cls(fx / across, fy / down, *centre, distortion, fisheye)

    def bearing(self, x: float, y: float) -> Vector:
        """The unit vector towards a point of the image, in a box's coordinates."""
        # Calibrations put the first pixel's centre at 0; boxes put it at 0.5.
        point = complex((x - 0.5 - self.cx) / self.fx, (y - 0.5 - self.cy) / self.fy)
        point = self._undistorted(point) if self.distortion else point
        radius = abs(point)
        angle = radius if self.fisheye else math.atan(radius)
        sideways = point * math.sin(angle) / (radius or 1)
        return sideways.real, sideways.imag, math.cos(angle)

    def _undistorted(self, seen: complex) -> complex:
        """By Newton's method: OpenCV's five fixed-point steps are degrees off in a wide lens's corners."""
        point, error = 0j, seen
        for _ in range(_MOST_STEPS):
            if abs(error) < _PRECISION:
                break
            by_x, by_y = (
                (self._distorted(point + _PRECISION * way) - seen + error) / _PRECISION for way in (1, 1j)
            )
            step = complex(_cross(error, by_y), _cross(by_x, error)) / (_cross(by_x, by_y) or 1)
            # Shorter steps keep it from leaping to where the polynomial no longer describes the lens.
            for share in (1, 0.5, 0.25, 0.1):
                if abs(nearer := seen - self._distorted(point + share * step)) < abs(error):
                    point, error = point + share * step, nearer
                    break
            else:
                break
        return point

    def _distorted(self, point: complex) -> complex:
        x, y = point.real, point.imag
        r2 = x * x + y * y
        if self.fisheye:
            k1, k2, k3, k4 = self.distortion[:4]
            return point * (1 + r2 * (k1 + r2 * (k2 + r2 * (k3 + r2 * k4))))
        k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)) or _PRECISION)
        return point * radial + complex(
            2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
        )


def frames_differ(first: str, second: str) -> bool:
    """Whether two frame_ids are different cameras'. An empty one may be any."""
    return len({first.lstrip("/"), second.lstrip("/")} - {""}) > 1


def _cross(first: complex, second: complex) -> float:
    return first.real * second.imag - first.imag * second.real
