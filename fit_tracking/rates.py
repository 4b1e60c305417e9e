"""Rates are given for a nominal frame, 1/30 s, and converted to the time that has really passed."""

FRAME_RATE = 30.0
FRAME_SECONDS = 1 / FRAME_RATE


def compound(rate: float, frames: float) -> float:
    """The rate that does in one step what `rate` does in so many nominal frames."""
    return 1.0 - (1.0 - rate) ** frames
