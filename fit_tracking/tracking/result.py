"""What a tracker says of one frame."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from fit_tracking.box import Box


class _Fields(NamedTuple):
    box: Box
    """Where the target is, or should be if it is predicted. While it is lost, the best guess."""
    found: bool
    """Whether the target was seen on this frame."""
    score: float
    """The probability that the box is on the target. Without the network, only a relative confidence."""
    feature_fraction: float
    """Score terms evaluated on this frame, over those of an exhaustive search."""


class Result(_Fields):
    """Unpacks and compares as its four fields. The rest is read by name, as with `os.stat_result`."""

    state: Literal["tracking", "predicted", "lost"]
    velocity: tuple[float, float]
    """Of the box's centre, in pixels a second right and down. Zero while the target is lost."""

    def __new__(
        cls,
        box: Box,
        found: bool,
        score: float,
        feature_fraction: float,
        velocity: tuple[float, float] = (0.0, 0.0),
        predicted: bool = False,
    ) -> Result:
        """A target that is not found is lost, unless it is `predicted`: hidden for a moment."""
        self = tuple.__new__(cls, (box, found, score, feature_fraction))
        self.state = "tracking" if found else "predicted" if predicted else "lost"
        self.velocity = velocity
        return self

    def __bool__(self) -> bool:
        return self.found

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, state={self.state!r}, velocity={self.velocity})"

    def _replace(self, **changes: Any) -> Result:  # type: ignore[override]
        kept = {**self._asdict(), "velocity": self.velocity, "predicted": self.state == "predicted"}
        return Result(**kept | changes)
