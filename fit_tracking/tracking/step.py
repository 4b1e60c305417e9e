"""All that a tracker is told about one frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.motion.filter import Vector
from fit_tracking.rates import FRAME_SECONDS


class Allowance(NamedTuple):
    """How much work a tracker may do on a frame that it shares with others."""

    hurried: bool = False
    """There is time for a local search only."""
    redetection_share: float = 1.0
    """This tracker's part of the frame's search for lost targets."""


class Step(NamedTuple):
    """A frame, and what its caller knows of it."""

    frame: Frame
    seconds: float = FRAME_SECONDS
    """Since the last frame that this tracker was given."""
    camera_motion: Vector | None = None
    """How far the whole picture has moved since then, in pixels right and down, if the caller knows."""
    others: Sequence[Box] = ()
    """The boxes of other targets that this one might be mistaken for."""
    allowance: Allowance = Allowance()
