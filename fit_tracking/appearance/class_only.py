"""FIT-MBT as published: a class model's root filters follow the target, and learn nothing."""

from __future__ import annotations

import math

from fit_tracking.appearance.base import Appearance, Candidate, Context
from fit_tracking.appearance.likeness import WEAK
from fit_tracking.box import Box
from fit_tracking.class_models.model import Model
from fit_tracking.class_models.roots import Hit, RootSearch
from fit_tracking.class_models.scan import LEVELS_AN_OCTAVE

BACKGROUND_SCORE = -1.15  # Training pushes backgrounds below -1; a score above this counts in part.
SCALES = (0, -1, 1)  # Levels of the pyramid that are searched. The likeliest is first, to prune the others.
_LEVEL = 2 ** (1 / LEVELS_AN_OCTAVE)
_ANCHOR_RADIUS = 2  # Cells each way in which the root that matches a given box is looked for.


class ClassAppearance(Appearance):
    """Searches `radius` cells each way, with a motion prior of this variance in cells²."""

    def __init__(self, model: Model, radius: int, prior_variance: float, context: Context, box: Box) -> None:
        self._model, self._roots = model, RootSearch(model, radius, prior_variance)
        self._anchor = self._anchored(context, box)
        pixels = radius * self._anchor[0].step * model.cell
        self.reach = pixels / box.w, pixels / box.h

    def locate(self, context: Context, expected: Box) -> Candidate:
        """The best root over place and three scales, as a box of the shape that the user gave."""
        root, own = self._anchor
        (root_x, root_y), (own_x, own_y), size = root.box.center, own.center, expected.h / own.h
        centre = expected.center[0] + (root_x - own_x) * size, expected.center[1] + (root_y - own_y) * size
        hit = best_hit(context, self._roots, centre, root.step * size)
        assert hit
        (x, y), size = hit.box.center, hit.step / root.step
        box = Box.around(x + (own_x - root_x) * size, y + (own_y - root_y) * size, own.w * size, own.h * size)
        return Candidate(box, WEAK + (hit.score - BACKGROUND_SCORE) / 2, match=box)

    def learn(self, context: Context, candidate: Candidate, frames: float) -> None:
        """The class model is fixed. Only a box that it did not choose itself changes how boxes are drawn."""
        if candidate.box != candidate.match:
            self._anchor = self._anchored(context, candidate.box)

    def _anchored(self, context: Context, box: Box) -> tuple[Hit, Box]:
        """A root's window is not the user's box, so the way from one to the other is kept."""
        hit = best_hit(
            context, RootSearch(self._model, _ANCHOR_RADIUS), box.center, step_for(self._model, box)
        )
        assert hit
        return hit, box


def step_for(model: Model, box: Box) -> float:
    """The resampling that makes this box as tall as the root that is most like it."""
    shapes = map(model.object_cells, range(len(model.roots)))
    rows, _ = min(shapes, key=lambda shape: abs(math.log(shape[1] / shape[0] * box.h / box.w)))
    return box.h / rows / model.cell


def best_hit(
    context: Context,
    roots: RootSearch,
    centre: tuple[float, float],
    step: float,
    scales: tuple[int, ...] = SCALES,
    floor: float = -math.inf,
) -> Hit | None:
    """The best root near a place, at these levels from `step`, if it scores above `floor`."""
    steps = [step * _LEVEL**level for level in scales]
    hit, summed = roots.best(context.frame, *centre, steps, context.rule, floor)
    context.summed += summed
    context.exhaustive += len(steps) * roots.terms
    return hit
