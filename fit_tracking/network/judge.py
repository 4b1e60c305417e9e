"""The fitted rule that turns all the evidence for a box into a probability."""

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
    share_of_first: float
    """That score over the one on the first frame."""
    recent_score: float
    """The network's for being what the recent template shows."""
    rival: float
    """Its best for another object near by."""
    wholeness: float
    """How well its box agrees with that of the whole object there."""
    likeness: float
    """The online model's."""
    familiarity: float
    """Of the surroundings."""
    new_view: float
    """How unlike the whole frame is to the one that the target was last known in."""
    disagreement: float
    """The distance from the network's box to the online model's."""
    distance: float
    """From where the target's course leads."""
    in_view: float
    course_in_view: float
    """Low when the target has left by an edge."""
    is_redetection: float
    """Whether a sweep proposed the place, as the best of many."""
    unseen: float
    """The log of the time since the target was last seen."""
    suspicion: float
    """High soon after a long gap or a jump, when another object may have been taken for the target."""
    unjudged: float
    """The log of the time since it was last judged to be there."""
    is_light: float
    """Whether the online model is one that consults the network only now and then."""
    usual_score: float
    running_score: float
    usual_disagreement: float
    """The means of those clues: over about a second, or over the last few frames."""
    lowest_score: float
    lowest_likeness: float
    lowest_recent_score: float
    highest_rival: float
    """Of the last few seconds: after a dip or an encounter, the box may be on something else."""


class Judge:
    """A network of one hidden layer."""

    def __init__(self, weights: Mapping[str, Any]) -> None:
        self._hidden, self._out = (
            np.column_stack([weights[f"judge.{layer}.weight"], weights[f"judge.{layer}.bias"]]).astype(float)
            for layer in ("hidden", "out")
        )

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
