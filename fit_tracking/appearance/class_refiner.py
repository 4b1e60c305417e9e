"""FIT-MBT's class model as a second opinion on the box of an appearance that follows the one instance."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from fit_tracking.appearance.base import Appearance, Candidate, Context, Refiner
from fit_tracking.appearance.class_only import BACKGROUND_SCORE, SCALES, best_hit, step_for
from fit_tracking.box import Box
from fit_tracking.class_models.model import Model
from fit_tracking.class_models.roots import Hit, RootSearch
from fit_tracking.rates import compound

_RADIUS = 2  # Cells searched each way: the box is nearly right already.
_SAME_OBJECT = 0.35  # IoU with the box, below which a hit is another object.
_CONFIDENCE_RATE = 0.3  # Each hit's share in the running confidence that the target is of this class.
_SETTLING_FRAMES = 20  # Nominal frames from the start, in which a loose box may be replaced.
_SETTLING_SCALES = (*SCALES, -2)  # A loose box is too large, so one more small scale is tried then.
_ENOUGH_VOTES = 3.0  # Fully confident hits that it takes to replace a box.
_LOOSE = 0.21  # Their mean disagreement with it, in box sizes, above which it is loose.
_SLACK = 0.08  # In box sizes, by which the object may stick out of a loose box.
_PULL = 0.2  # The share of a later disagreement in size that is made up in a nominal frame.
_INTERVAL = 3  # Nominal frames between later searches.


class ClassRefiner(Refiner):
    """Replaces a loose first box, and pulls back a size that drifts."""

    def __init__(self, model: Model, pulls: bool) -> None:
        """Without `pulls` it only mends the first box: the network judges sizes better."""
        self._model, self._roots, self._pulls = model, RootSearch(model, _RADIUS), pulls
        self._usual_confidence = self._age = self._waited = 0.0
        self._votes = np.zeros(4)
        """The sums of the first hits' disagreements with the user's box, and of their weights."""

    def refine(
        self, context: Context, appearance: Appearance, candidate: Candidate, frames: float, learn: bool
    ) -> Candidate:
        """Resize the box towards the class model's, while the target is in plain view."""
        self._waited += frames
        is_due = self._age < _SETTLING_FRAMES or (self._pulls and self._waited >= _INTERVAL)
        if not (learn and is_due):
            return candidate
        self._waited = 0.0
        box, hit = candidate.box, self._hit_near(context, candidate.box)
        confidence = self._confidence(hit)
        self._usual_confidence += (confidence - self._usual_confidence) * _CONFIDENCE_RATE
        is_settled, self._age = self._age >= _SETTLING_FRAMES, self._age + frames
        if hit is None:
            return candidate
        disagreement = _disagreement(box, hit.box)
        if is_settled:
            excess = disagreement[2] - self._votes[2] / (self._votes[3] + 1)
            pull = compound(_PULL * min(confidence, self._usual_confidence), _INTERVAL)
            return candidate._replace(box=box.grown(math.exp(excess * pull)))
        self._votes += confidence**2 * np.append(disagreement, 1)
        if self._votes[3] > _ENOUGH_VOTES and _is_loose(mean := self._votes[:3] / self._votes[3]):
            # Pulling would not do: the appearance has learned the loose box, and pulls back.
            self._age, self._votes = _SETTLING_FRAMES, np.zeros(4)
            return candidate._replace(box=_corrected(box, mean), restart=True)
        return candidate

    def _hit_near(self, context: Context, box: Box) -> Hit | None:
        scales = _SETTLING_SCALES if self._age < _SETTLING_FRAMES else SCALES
        hit = best_hit(context, self._roots, box.center, step_for(self._model, box), scales, BACKGROUND_SCORE)
        return hit if hit and hit.box.iou(box) > _SAME_OBJECT else None

    def _confidence(self, hit: Hit | None) -> float:
        """From 0 at the background's score to 1 at the model's threshold."""
        if hit is None:
            return 0.0
        return min((hit.score - BACKGROUND_SCORE) / max(self._model.threshold - BACKGROUND_SCORE, 0.1), 1.0)


def _disagreement(box: Box, seen: Box) -> NDArray[np.float64]:
    """Across and down in box sizes, and the log of the heights' ratio: widths change with the view."""
    (x, y), (seen_x, seen_y) = box.center, seen.center
    return np.array([(seen_x - x) / max(box.w, box.h / 2), (seen_y - y) / box.h, math.log(seen.h / box.h)])


def _is_loose(disagreement: NDArray[np.float64]) -> bool:
    """Whether the object is inside the box but far from filling it. One that sticks out is another object."""
    across, down, size = disagreement.tolist()
    return abs(down) < (1 - math.exp(size)) / 2 + _SLACK and math.hypot(across, down, size) > _LOOSE


def _corrected(box: Box, disagreement: NDArray[np.float64]) -> Box:
    across, down, size = disagreement.tolist()
    return box.moved(across * max(box.w, box.h / 2), down * box.h).grown(math.exp(size))
