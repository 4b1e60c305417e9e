"""What a tracker says of one frame."""

from typing import NamedTuple

from fit_tracking.box import Box


class Result(NamedTuple):
    box: Box
    """Where the target is or, while it is lost, where it last was."""
    found: bool
    score: float
    """Confidence in [0, 1]."""
    feature_fraction: float
    """Score terms evaluated on this frame, over those of an exhaustive search."""
