"""FIT-SPOT*'s appearance: a HOG filter that is learned online and searched by FIT."""

from __future__ import annotations

import copy
import dataclasses
import math
from typing import NamedTuple

import numpy as np

from fit_tracking.appearance.base import Appearance, Candidate, Context
from fit_tracking.appearance.likeness import UsualStrength
from fit_tracking.appearance.spot_model import Response, SpotModel
from fit_tracking.appearance.window import Shape, Window
from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats
from fit_tracking.options import Options, option
from fit_tracking.rates import compound
from fit_tracking.search.cells import Peak
from fit_tracking.search.fit import Rule

_WIDEST_ASPECT = 6.0  # Of the grid of cells: a thinner one would have too few across.
_LOCAL_RADIUS = 3  # Cells each way: a quarter of a square target, and a third of the full search's pixels.
_FAMILIAR = 0.75  # Surroundings whose colours overlap the known ones by less than this are strange.
_STRANGENESS_COST = 0.8  # Likeness lost for each unit of overlap below that.
_TEMPLATE_IN_SCALE = 2.0  # The template's weight beside the filter, which learns little of size.

_FIRST_STEPS = 16  # Of the filter on the first frame: each corrects only one mistake.
_TEMPLATE_RATE = 0.045  # A nominal frame's share in the template.
_PALETTE_RATE = 0.04  # A nominal frame's share in the colour histograms.
_SAME_PLACE = 0.9  # IoU with the located box, above which a refined one is within about half a cell of it.
_MISTAKE_RULE = Rule.of(theta=10, step=0.25)  # A nearly worst mistake teaches as well as the worst.

# The long-term model. Its agreement is the likeness that it gives to the short-term model's box.
_AGREES = 0.7  # Agreement above which it follows the short-term model.
_DOUBTS = 0.8  # Agreement below which it searches the window for itself.
_AGREEING_RATE = 0.07  # The share of the way that it follows in a nominal frame.
_DOUBTING_RATE = 0.002  # The same without agreement, so that a lasting change gets through in the end.
_USUAL_RATE = 0.02  # Each agreed match's share in its usual strength.
_RECALL_COLOUR = 0.55  # Of the colour weight, in its own search: old colours are less reliable.
_RECALL_LIKENESS = 0.7  # Its own box takes over above this likeness,
_RECALL_MARGIN = 0.25  # and this far above the agreement.
_DRIFT_AGREEMENT = 0.2  # Below this, the short-term model may be on an occluder,
_DRIFT_LIKENESS = 0.85  # if its own likeness is above this,
_DRIFT_FRAMES = 22  # the disagreement is fewer nominal frames old than this,
_DRIFT_COLOUR = 0.8  # and less than this share of the colour score is left.


@dataclasses.dataclass(frozen=True)
class SpotOptions(Options):
    cells: int = option(144, "HOG cells that cover the target; more see finer detail, more slowly", 36, 400)
    search_radius: int = option(12, "cells searched each way; more follow faster motion, more slowly", 2, 24)
    prior_variance: float = option(
        167.0, "σ² of the motion prior, in cells²; less favours standing still", 0.1
    )
    prior_limit: float = option(0.3, "the most score that the motion prior may cost a box", 0, 8)
    colour_weight: float = option(1.8, "weight of the colour score; 0 uses HOG alone", 0, 4)
    scale_rate: float = option(0.5, "how fast the box follows the target's size; 0 fixes it", 0, 1)
    sub_cell: bool = option(True, "place the box between cells")
    coarse_cells: bool = option(False, "use 8-pixel HOG cells beside the 4-pixel ones")
    memory: bool = option(True, "without the network, keep a slower second model to undo drift")


class _Match(NamedTuple):
    """A box at (row, column) of the window around `searched`, and what each model made of it."""

    box: Box
    searched: Box
    row: float
    column: float
    short_term: Response
    long_term: Response


class SpotAppearance(Appearance):
    """The short-term model learns from every frame. The long-term one follows it slowly, while they agree."""

    def __init__(self, options: SpotOptions, context: Context, box: Box) -> None:
        self._options, radius = options, options.search_radius
        aspect = min(max(box.w / box.h, 1 / _WIDEST_ASPECT), _WIDEST_ASPECT)
        rows, columns = (max(round(math.sqrt(options.cells * each)), 4) for each in (1 / aspect, aspect))
        shape = Shape(rows, columns, options.colour_weight > 0, options.coarse_cells)
        self.reach = (radius + 0.5) / columns, (radius + 0.5) / rows
        self._full, self._local = Window(shape, radius), Window(shape, min(radius, _LOCAL_RADIUS))
        self._single = Window(shape, 0)
        self._prior, self._local_prior = self._motion_prior(radius), self._motion_prior(self._local.radius)
        self._no_prior = np.zeros_like(self._prior)
        self._exhaustive_terms = shape.terms * self._prior.size

        self._short_term = self._long_term = model = SpotModel(shape)
        window, middle = self._full, float(radius)
        window.sample(context, box)
        model.learn_template(window, 1.0)
        model.learn_palette(window, middle, middle, 1.0)
        for _ in range(_FIRST_STEPS):
            model.learn_filter(window, window, middle, middle, _MISTAKE_RULE)
        strength, self._usual_colour = model.response(window, window.middle)
        self._short_usual = self._long_usual = UsualStrength(strength)
        self._doubted_frames = 0.0
        if options.memory:
            self._long_term, self._long_usual = SpotModel(shape), UsualStrength(strength)
            self._long_term.approach(model, 1.0)

    def locate(self, context: Context, expected: Box) -> Candidate:
        """The short-term model slides onto whatever hides the target. The long-term one sees that."""
        window, options = self._full, self._options
        window.sample(context, expected)
        peak = self._best(context, self._short_term, window, self._prior, options.colour_weight)
        short = self._short_term.response(window, peak.box)
        long = self._long_term.response(window, peak.box) if options.memory else short
        likeness = self._short_usual.likeness(short.strength)
        agreement = self._long_usual.likeness(long.strength)
        recalled = drifted = False
        if options.memory and agreement < _DOUBTS:
            own_peak, own = self._recall(context)
            own_likeness = self._long_usual.likeness(own.strength)
            if recalled := own_likeness > max(_RECALL_LIKENESS, agreement + _RECALL_MARGIN):
                peak, short, long, likeness = own_peak, own, own, own_likeness
            elif drifted := self._has_drifted(likeness, agreement, long.colour):
                likeness = agreement
        likeness = self._in_surroundings(likeness, self._long_term if drifted else self._short_term)
        match = _Match(window.box_at(peak.row, peak.column), expected, peak.row, peak.column, short, long)
        return Candidate(match.box, likeness, match, None, drifted, recalled)

    def likenesses(self, context: Context, found: Candidate, others: list[Box]) -> list[float]:
        """Of what `locate` found, and then of the boxes in its window that lie nearest to `others`."""
        window, match = self._full, found.match
        window.sample(context, match.searched)
        responses = [
            match.short_term,
            *(self._short_term.response(window, window.nearest(each)) for each in others),
        ]
        return [self._short_usual.likeness(each.strength) for each in responses]

    def familiarity(self) -> float:
        """By their colours."""
        return self._short_term.familiarity(self._full)

    def locate_nearby(self, context: Context, expected: Box) -> Candidate | None:
        """None if the best box lies on the small window's edge."""
        window = self._local
        window.sample(context, expected)
        peak = self._best(context, self._short_term, window, self._local_prior, self._options.colour_weight)
        if max(abs(peak.row - window.radius), abs(peak.column - window.radius)) >= window.radius:
            return None
        likeness = self._short_usual.likeness(self._short_term.response(window, peak.box).strength)
        return Candidate(window.box_at(peak.row, peak.column), likeness)

    def scan(self, context: Context, tile: Box) -> list[Candidate]:
        """The long-term model chooses the box, and either model may recognise it."""
        window = self._full
        window.sample(context, tile)
        peak, long = self._recall(context)
        short = self._short_term.response(window, peak.box)
        likeness = max(self._long_usual.likeness(long.strength), self._short_usual.likeness(short.strength))
        return [
            Candidate(window.box_at(peak.row, peak.column), self._in_surroundings(likeness, self._short_term))
        ]

    def score(self, context: Context, box: Box) -> float:
        """By the filter and the template."""
        self._single.sample(context, box)
        score, correlation = self._short_term.compare(self._single, 0)
        return score + _TEMPLATE_IN_SCALE * correlation

    def learn(self, context: Context, candidate: Candidate, frames: float) -> None:
        """The box is the example, and the rest of the window around it is background."""
        model, target, around = self._short_term, self._single, self._full
        box, match = candidate.box, candidate.match
        if match is None or (box != match.box and box.iou(match.box) < _SAME_PLACE):
            match = self._match_at(context, box)
        _, searched, row, column, short, long = match
        target.sample(context, box)
        around.sample(context, searched)
        model.learn_filter(target, around, row, column, _MISTAKE_RULE)
        model.learn_template(target, compound(_TEMPLATE_RATE, frames))
        model.learn_palette(around, row, column, compound(_PALETTE_RATE, frames))
        self._short_usual.learn(short.strength)
        if self._options.memory:
            self._learn_long_term(long, frames, candidate.certain)

    def roll_back(self, candidate: Candidate) -> None:
        """Replace the short-term model by the long-term one."""
        self._short_term.approach(self._long_term, 1.0)
        if candidate.drifted:
            self._short_usual = copy.copy(self._long_usual)

    def _match_at(self, context: Context, box: Box) -> _Match:
        """As if a search around this box had chosen it."""
        window, middle = self._full, float(self._full.radius)
        window.sample(context, box)
        short, long = (model.response(window, window.middle) for model in (self._short_term, self._long_term))
        return _Match(box, box, middle, middle, short, long)

    def _learn_long_term(self, response: Response, frames: float, certain: bool) -> None:
        agrees = certain or self._long_usual.likeness(response.strength) > _AGREES
        self._doubted_frames = 0.0 if agrees else self._doubted_frames + frames
        if agrees:
            self._usual_colour += _AGREEING_RATE * (response.colour - self._usual_colour)
        rate = compound(_AGREEING_RATE if agrees else _DOUBTING_RATE, frames)
        self._long_term.approach(self._short_term, rate)
        self._long_usual.learn(response.strength, _USUAL_RATE if agrees else _DOUBTING_RATE)

    def _has_drifted(self, likeness: float, agreement: float, colour: float) -> bool:
        """A target that turns changes too, but slowly, and keeps its colours."""
        return (
            agreement < _DRIFT_AGREEMENT
            and likeness > _DRIFT_LIKENESS
            and self._doubted_frames < _DRIFT_FRAMES
            and colour < _DRIFT_COLOUR * self._usual_colour
        )

    def _in_surroundings(self, likeness: float, model: SpotModel) -> float:
        """A poor match is likelier to be the target when the full window looks as the target's did."""
        if likeness < 1:
            likeness -= _STRANGENESS_COST * max(_FAMILIAR - model.familiarity(self._full), 0)
        return likeness

    def _recall(self, context: Context) -> tuple[Peak, Response]:
        """The long-term model's own choice in the full window."""
        colour_weight = _RECALL_COLOUR * self._options.colour_weight
        peak = self._best(context, self._long_term, self._full, self._no_prior, colour_weight)
        return peak, self._long_term.response(self._full, peak.box)

    def _best(
        self, context: Context, model: SpotModel, window: Window, prior: Floats, colour_weight: float
    ) -> Peak:
        peak = model.best(window, prior, colour_weight, context.rule)
        context.summed += peak.terms
        context.exhaustive += self._exhaustive_terms
        if self._options.sub_cell:
            return peak
        row, column = divmod(peak.box, window.side)
        return peak._replace(row=float(row), column=float(column))

    def _motion_prior(self, radius: int) -> Floats:
        squares = np.arange(-radius, radius + 1) ** 2
        costs = np.add.outer(squares, squares) / (2 * self._options.prior_variance)
        return -np.minimum(costs, self._options.prior_limit).astype(np.float32)
