"""A rendered scene with known boxes: a balloon drifts over hills, grows, and passes behind a birch."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.frames.frame import Pixels

Floats = NDArray[Any]

CROSSING = 240
"""Frames that the balloon takes from left to right. It then drifts back, and so on without end."""
_GROWTH = 1.5
_ASPECT = 1.25
_PAINTED_WIDTH = 960


class Scene:
    """`target` is the balloon's first width in pixels, and sets its speed too.

    `trunk` is the birch's width in balloon widths: 0 leaves it out, and 2 hides the balloon wholly.
    """

    def __init__(
        self,
        width: int = 640,
        height: int = 480,
        target: float = 64,
        seed: int = 0,
        trunk: float = 0.45,
        grey: bool = False,
    ) -> None:
        if target > width or target * _ASPECT > height:
            raise ValueError(f"a target {target:g} px wide does not fit a {width}x{height} image")
        self.width, self.height, self._target = width, height, target
        self._growth = min(_GROWTH, width / target, height / (target * _ASPECT))
        largest = target * self._growth
        self._reach_x = min(3.5 * target, 0.45 * (width - largest))
        self._reach_y = min(0.6 * target, 0.45 * (height - largest * _ASPECT))

        rng = np.random.default_rng(seed)
        background = _landscape(rng, width, height)
        self._balloon = _balloon(rng, math.ceil(largest))
        self._trunk_left = max(round((width - trunk * 1.3 * target) / 2), 0)
        self._trunk_right = min(self._trunk_left + round(trunk * 1.3 * target), width)
        if self._trunk_right > self._trunk_left:
            bark = _birch(rng, self._trunk_right - self._trunk_left, height)
            background[:, self._trunk_left : self._trunk_right] = bark
        if grey:
            luma = cv2.cvtColor(self._balloon, cv2.COLOR_BGRA2GRAY)
            self._balloon = np.dstack([luma, self._balloon[..., 3]])
        self.background: Pixels = np.asarray(
            cv2.cvtColor(background, cv2.COLOR_BGR2GRAY) if grey else background
        )
        """The scene without the balloon."""

    def box(self, index: int) -> Box:
        phase = math.pi * index / CROSSING
        size = self._target * (1 + (self._growth - 1) * (1 - math.cos(phase)) / 2)
        x = self.width / 2 - self._reach_x * math.cos(phase)
        y = self.height / 2 - self._reach_y * math.sin(3 * phase)
        return Box.around(x, y, size, size * _ASPECT)

    def visible(self, index: int) -> float:
        """The share of the box that the birch does not cover."""
        box = self.box(index)
        birch = Box(self._trunk_left, 0, self._trunk_right - self._trunk_left, self.height)
        return 1 - box.intersection(birch).area / box.area

    def image(self, index: int) -> Pixels:
        """A new BGR (or grey, rows × columns) image."""
        box, image = self.box(index), self.background.copy()
        left, top = max(math.floor(box.x), 0), max(math.floor(box.y), 0)
        under = np.atleast_3d(image)[top : math.ceil(box.y + box.h), left : math.ceil(box.x + box.w)]
        sx, sy = box.w / self._balloon.shape[1], box.h / self._balloon.shape[0]
        move = np.array([[sx, 0, box.x - left + (sx - 1) / 2], [0, sy, box.y - top + (sy - 1) / 2]])
        sprite = cv2.warpAffine(self._balloon, move, (under.shape[1], under.shape[0]))
        sprite[:, max(self._trunk_left - left, 0) : max(self._trunk_right - left, 0)] = 0
        under[:] = np.clip(under * (1 - sprite[..., -1:]) + sprite[..., :-1], 0, 255)
        return image

    def frames(self, count: int = CROSSING) -> Iterator[tuple[Pixels, Box]]:
        for index in range(count):
            yield self.image(index), self.box(index)


def _noise(rng: np.random.Generator, width: int, height: int, grain: float, octaves: int) -> Floats:
    """Fractal noise of about unit spread, whose largest blobs are `grain` pixels wide."""
    total = np.zeros((height, width), np.float32)
    for octave in range(octaves):
        cell = max(grain / 2**octave, 1)
        coarse = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2), np.float32)
        total += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) * 0.6**octave
    return total


def _mix(first: Any, second: Any, share: Any) -> Floats:
    weight = np.clip(share, 0, 1, dtype=np.float32)[..., None]
    mixed: Floats = np.asarray(first, np.float32) * (1 - weight) + np.asarray(second, np.float32) * weight
    return mixed


def _landscape(rng: np.random.Generator, full_width: int, full_height: int) -> Pixels:
    width = min(full_width, _PAINTED_WIDTH)
    height = max(round(full_height * width / full_width), 2)
    rows = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    picture = _mix((205, 140, 75), (238, 222, 205), rows * 2.6)
    clouds = cv2.resize(_noise(rng, width // 3 + 1, height, width / 14, 5), (width, height))
    picture = _mix(picture, (250, 248, 248), 0.55 * clouds - 0.05)

    relief = _noise(rng, width, height, width / 12, 6)
    light = 0.5 + (np.roll(relief, 1, axis=1) - relief) * width / 260 + 0.1 * relief
    ridges = [  # Skyline, its roughness, shade, sunlit colour and pines, from far to near.
        (0.27, 0.055, (165, 135, 120), (215, 200, 195), 0),
        (0.42, 0.035, (112, 108, 78), (135, 155, 130), 0),
        (0.58, 0.025, (62, 98, 62), (90, 155, 125), 130),
        (0.77, 0.018, (42, 105, 72), (85, 178, 160), 45),
    ]
    for level, roughness, shade, sunlit, pines in ridges:
        skyline = level + roughness * _noise(rng, width, 1, width / 5, 4 if pines else 6)
        picture = _mix(picture, _mix(shade, sunlit, light), (rows - skyline) * height + 0.5)
        for depth in np.sort(rng.uniform(0.01, 0.2, pines)):
            column = int(rng.integers(width))
            foot = skyline[0, column] + depth
            colour = np.multiply(shade, rng.uniform(0.5, 0.8))
            _draw_pine(picture, column, foot * height, 0.13 * foot**2 * height, colour)

    soft = cv2.GaussianBlur(picture, (0, 0), 0.6) + 2.5 * _noise(rng, width, height, 3, 2)[..., None]
    return np.asarray(cv2.resize(np.clip(soft, 0, 255).astype(np.uint8), (full_width, full_height)))


def _draw_pine(picture: Floats, x: float, foot: float, tall: float, colour: Floats) -> None:
    for tier in range(4):
        base, half = foot - 0.2 * tier * tall, (0.24 - 0.045 * tier) * tall
        for side, light in ((-1, 1.3), (1, 0.9)):
            corners = np.array([(x, base), (x + side * half, base), (x, base - 0.4 * tall)], np.int32)
            cv2.fillConvexPoly(picture, corners, (colour * light).tolist())


def _balloon(rng: np.random.Generator, width: int) -> Floats:
    """Colour times opacity, then opacity. Painted large and shrunk, for smooth edges."""
    y, x = np.meshgrid(np.linspace(0, _ASPECT, 240), np.linspace(-0.5, 0.5, 192), indexing="ij")
    dome = np.sqrt(np.clip(1 - (1 - y / 0.44) ** 2, 1e-6, 1)) / 2
    radius = np.where(y < 0.44, dome, 0.1 + 0.4 * np.cos(np.clip((y - 0.44) / 0.58, 0, 1) * np.pi / 2))
    across = np.clip(x / radius, -1, 1)
    gore = (np.arcsin(across) / np.pi + 0.5) * 7
    band = np.floor(y * 5.5 - 0.7 * np.abs(gore % 1 - 0.5) - 0.25 * np.sqrt(1 - across**2))
    cloth = rng.permutation([(45, 50, 225), (45, 195, 252), (238, 242, 245), (150, 75, 35), (30, 120, 245)])
    colour = cloth[(band + 2 * (gore.astype(int) % 2)).astype(int) % len(cloth)].astype(float)
    roundness = 0.62 + 0.42 * np.sqrt(1 - across**2) - 0.16 * across - 0.12 * y
    colour *= (roundness * (0.86 + 0.14 * np.sin(np.pi * (gore % 1))))[..., None]
    envelope = (np.abs(x) < radius) & (y < 1.02)
    ropes = (y >= 1.02) & (np.abs(np.abs(x) - 0.09 + 0.12 * (y - 1.02)) < 0.008)
    basket = (y > 1.12) & (np.abs(x) < 0.085)
    colour[ropes | basket] = (35, 70, 110)
    opacity = (envelope | ropes | basket)[..., None]
    sprite = np.dstack([colour * opacity, opacity]).astype(np.float32)
    return cv2.resize(sprite, (width, round(width * _ASPECT)), interpolation=cv2.INTER_AREA)


def _birch(rng: np.random.Generator, width: int, height: int) -> Pixels:
    marks = cv2.resize(_noise(rng, width // 4 + 1, height, max(width / 5, 2), 3), (width, height))
    bark = _mix((222, 230, 234), (42, 46, 52), 1.6 * marks - 1.1)
    across = np.linspace(-1, 1, width)
    roundness = 0.5 + 0.48 * np.sqrt(1 - across**2) - 0.14 * across
    return np.asarray(np.clip(bark * roundness[:, None] + 5 * marks[..., None], 0, 255), np.uint8)
