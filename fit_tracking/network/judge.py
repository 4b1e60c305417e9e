"""The fitted rule that joins the online filter's evidence with the network's."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.compiled.kernel import kernel


class Clues(NamedTuple):
    """All that is known of one place where the target may be. Each is roughly between -2 and 2."""

    network_logit: float
    network_score: float
    network_lead: float
    """Its score less the best at any other place."""
    object_score: float
    size_error: float
    size_change: float
    """From the expected box to the network's."""
    short_likeness: float
    long_likeness: float
    """Under the online filter's two models."""
    familiarity: float
    """Of the surroundings' colours."""
    filter_lead: float
    """Its likeness less that of the filter's own choice."""
    is_filters_choice: float
    disagreement: float
    """The distance from the network's box to the filter's."""
    distance: float
    """From where the target's course leads."""
    in_view: float
    unseen: float
    """The log of the time since the target was last seen."""
    suspicion: float
    """High soon after a long gap, when another object may have been taken for the target."""
    unjudged: float
    """The log of the time since it was last judged to be there."""
    lasting_score: float
    usual_score: float
    recent_score: float
    """The network's on this target: over all its time, about a second, and the last few frames."""
    usual_disagreement: float
    is_light: float
    """Whether the online model is one that consults the network only now and then."""


STEERING = ("network_score", "short_likeness", "distance", "unseen")
"""The clues that choose the box. With more, a tracker talks itself into keeping or dropping a target."""


class Judge:
    """A linear rule steers the tracker. A small network with all the clues then says how far to trust it."""

    def __init__(self, weights: Mapping[str, Any]) -> None:
        steering, self._hidden, self._out = (
            np.column_stack([weights[f"judge.{layer}.weight"], weights[f"judge.{layer}.bias"]]).astype(float)
            for layer in ("steering", "hidden", "out")
        )
        self._steering: list[float] = steering[0].tolist()

    def merit(self, network_score: float, short_likeness: float, distance: float, unseen: float) -> float:
        """The rule's logit that a place is the target's."""
        a, b, c, d, bias = self._steering
        return a * network_score + b * short_likeness + c * distance + d * unseen + bias

    def probability(self, clues: Clues, box: Box) -> float:
        """That the chosen box is on the target. Only training looks at the box itself."""
        return _probability(np.array(clues), self._hidden, self._out)


@kernel
def _probability(clues: NDArray[np.float64], hidden: NDArray[np.float64], out: NDArray[np.float64]) -> float:
    """Each layer's last column is its bias. The output sees the clues, and then the hidden units."""
    logit = out[0, -1]
    for at in range(len(clues)):
        logit += out[0, at] * clues[at]
    for unit in range(len(hidden)):
        total = hidden[unit, -1]
        for at in range(len(clues)):
            total += hidden[unit, at] * clues[at]
        logit += out[0, len(clues) + unit] * math.tanh(total)
    return 0.5 + 0.5 * math.tanh(logit / 2)
