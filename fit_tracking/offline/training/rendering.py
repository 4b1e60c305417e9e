"""Draws cutouts into a crop: moved, turned, bent, pasted over one another, and as a poor camera sees them."""

from __future__ import annotations

import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats
from fit_tracking.frames.frame import Pixels
from fit_tracking.offline.training.cutouts import Cutout

_BRIGHTNESS = np.array([0.114, 0.587, 0.299], np.float32)


class Pose(NamedTuple):
    mirrored: bool = False
    turn: float = 0.0
    """Radians."""
    shear: float = 0.0
    bend: float = 0.0
    """Pixels of the crop by which smooth waves move each point."""


def draw(cutout: Cutout, pose: Pose, box: Box, side: int, random: Random) -> Pixels:
    """A crop in which the posed object has this box. It has a fourth channel if the cutout has."""
    cos, sin, wide = math.cos(pose.turn), math.sin(pose.turn), cutout.aspect * (-1 if pose.mirrored else 1)
    linear = np.array([[wide * cos, pose.shear * cos - sin], [wide * sin, pose.shear * sin + cos]])
    size, corner = np.array(box[2:]), np.array(box[:2])
    points = cutout.outline @ linear.T
    low = points.min(axis=0)
    gain = size / np.maximum(points.max(axis=0) - low, 1e-3)
    linear, offset = linear * gain[:, None], corner - low * gain
    xs = ys = np.arange(side) + 0.5
    waves = np.zeros((2, 2, side))
    if pose.bend:
        # waves[a, b] moves a pixel along axis a by its place on axis b. The box is fitted again afterwards.
        rates = np.array([[random.uniform(0.05, 0.2), random.uniform(0, 7)] for _ in range(4)]).reshape(
            2, 2, 2
        )
        points = bent = points * gain + offset
        for _ in range(2):
            bent = points - pose.bend * np.sin(rates[..., 0] * bent[:, None, :] + rates[..., 1]).sum(axis=2)
        low = bent.min(axis=0)
        xs, ys = (xs - corner[:, None]) * ((bent.max(axis=0) - low) / size)[:, None] + low[:, None]
        waves = pose.bend * np.sin(rates[..., :1] * np.stack([xs, ys]) + rates[..., 1:])
    (a, b), (c, d) = linear.tolist()
    back = np.array([[d, -b], [-c, a]]) / (a * d - b * c)
    by_column = (back @ [xs + waves[0, 0] - offset[0], waves[1, 0] - offset[1]] - 0.5).astype(np.float32)
    by_row = (back @ [waves[0, 1], ys + waves[1, 1]]).astype(np.float32)
    maps = by_column[:, None, :] + by_row[:, :, None]
    crop: Pixels = cv2.remap(cutout.pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if cutout.has_mask:
        left, top = max(int(box.x) - 1, 0), max(int(box.y) - 1, 0)
        right, bottom = max(int(box.x + box.w) + 2, 0), max(int(box.y + box.h) + 2, 0)
        crop[:top, :, 3] = crop[bottom:, :, 3] = crop[:, :left, 3] = crop[:, right:, 3] = 0
    return crop


def colours(crop: Pixels) -> Pixels:
    return cv2.cvtColor(crop, cv2.COLOR_BGRA2BGR) if crop.shape[2] == 4 else crop


def paste(canvas: Pixels, layer: Pixels) -> tuple[Pixels, Floats]:
    """The canvas with a masked crop over it, and that mask from 0 to 1."""
    alpha = layer[:, :, 3] * np.float32(1 / 255)
    return cv2.blendLinear(colours(layer), canvas, alpha, 1 - alpha), alpha


class Camera(NamedTuple):
    """What the template and its search crops have in common."""

    colour_matrix: Floats
    """3×4, from B, G, R and 1."""
    resolution: float
    """Its pixels to one of the crop's."""

    @classmethod
    def any(cls, random: Random) -> Camera:
        matrix = np.eye(3, 4, dtype=np.float32)
        if random.random() < 0.2:
            matrix = matrix[random.sample(range(3), 3)]
        saturation = 0.0 if random.random() < 0.22 else random.uniform(0.5, 1.25)
        matrix[:, :3] = saturation * matrix[:, :3] + (1 - saturation) * _BRIGHTNESS
        if random.random() < (0.3 if saturation == 0 else 0.03):  # As a thermal camera may show it.
            matrix = -matrix + np.array([0, 0, 0, 255], np.float32)
        if random.random() < 0.25:  # Haze, or dusk.
            contrast = random.uniform(0.35, 1)
            matrix = matrix * contrast + np.array(
                [0, 0, 0, random.uniform(0, 180) * (1 - contrast)], np.float32
            )
        return cls(matrix, random.uniform(0.22, 0.9) if random.random() < 0.28 else 1.0)

    def at_another_distance(self, random: Random) -> Camera:
        """A target that was a blur may come near, and show its detail."""
        factor = math.exp(random.gauss(0.1, 0.5)) if random.random() < 0.4 else 1.0
        return self._replace(resolution=min(max(self.resolution * factor, 0.22), 1.0))

    def upset(self, random: Random) -> Camera:
        """After a jump of its exposure or white balance, or a change to night mode."""
        matrix, kind = self.colour_matrix, random.randrange(3)
        if kind == 0:
            return self._replace(colour_matrix=matrix * math.exp(random.uniform(-1.2, 1.2)))
        if kind == 1:
            return self._replace(
                colour_matrix=matrix * np.array([[random.uniform(0.7, 1.35)] for _ in range(3)], np.float32)
            )
        return self._replace(colour_matrix=np.tile(_BRIGHTNESS @ matrix, (3, 1)))

    def relit(self, change: float, random: Random) -> Camera:
        """In other light. A `change` of 1 is usual between distant frames."""
        exposure, contrast = (math.exp(random.gauss(0, spread * change)) for spread in (0.12, 0.08))
        gains = [[exposure * contrast * math.exp(random.gauss(0, 0.025 * change))] for _ in range(3)]
        matrix = self.colour_matrix * gains
        if not (self.colour_matrix[0] - self.colour_matrix[1]).any():
            matrix[:] = matrix[0]
        matrix[:, 3] += 110 * exposure * (1 - contrast)
        return self._replace(colour_matrix=matrix)

    def film(self, crop: Pixels, random: Random) -> Floats:
        """The crop as `planes[channel, y, x]`."""
        side = len(crop)
        resolution = self.resolution * random.choice((1, 1, 1, 1, 1, 1, 1, random.uniform(0.5, 1)))
        if resolution < 1:
            small = cv2.resize(crop, None, fx=resolution, fy=resolution, interpolation=cv2.INTER_AREA)
            crop = cv2.resize(small, (side, side))
        if random.random() < 0.1:
            crop = cv2.blur(crop, random.choice(((5, 1), (7, 1), (1, 5), (3, 3), (9, 3))))
        planes = np.ascontiguousarray(cv2.transform(crop, self.colour_matrix).transpose(2, 0, 1), np.float32)
        if random.random() < 0.3:
            start = random.randrange(len(_NOISE) - side * side)
            planes += _NOISE[start : start + side * side].reshape(side, side) * random.uniform(1, 6)
        return planes


_NOISE = np.random.default_rng(0).standard_normal(1 << 17, np.float32)
