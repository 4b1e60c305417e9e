"""The rendered cases of the timing sweep."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fit_tracking.box import Box
from fit_tracking.frames.frame import Pixels
from fit_tracking.offline.scene import Scene


class Case(NamedTuple):
    width: int = 640
    height: int = 480
    target: int = 64
    """Pixels wide."""
    targets: int = 1
    grey: bool = False
    lost: bool = False

    def __str__(self) -> str:
        many = f" × {self.targets}" * (self.targets > 1)
        return (
            f"{self.width}x{self.height}, {self.target} px{many}{', grey' * self.grey}{', lost' * self.lost}"
        )

    def render(self, count: int) -> tuple[list[Pixels], list[Box]]:
        """The frames, and the targets in the first. Several targets each have a tile of the image."""
        columns = math.ceil(math.sqrt(self.targets))
        width, height = self.width // columns, self.height // columns
        scenes = [
            Scene(width, height, self.target, seed, trunk=0, grey=self.grey) for seed in range(self.targets)
        ]
        corners = [(tile % columns * width, tile // columns * height) for tile in range(self.targets)]
        images = np.zeros((count, self.height, self.width, *scenes[0].background.shape[2:]), np.uint8)
        for index, image in enumerate(images):
            for scene, (x, y) in zip(scenes, corners, strict=True):
                image[y : y + height, x : x + width] = (
                    scene.background if self.lost and index else scene.image(index)
                )
        return list(images), [
            scene.box(0).moved(*corner) for scene, corner in zip(scenes, corners, strict=True)
        ]


SWEEP = (
    Case(320, 240),
    Case(),
    Case(1280, 720),
    Case(3840, 2160),
    Case(target=8),
    Case(1920, 1080, 300),
    Case(3840, 2160, 1000),
    Case(grey=True),
    Case(target=32, targets=8),
    Case(target=32, targets=32),
    Case(target=24, targets=64),
    Case(lost=True),
    Case(1280, 720, lost=True),
    Case(3840, 2160, 8, lost=True),
    Case(3840, 2160, 1000, lost=True),
    Case(target=24, targets=64, lost=True),
)
