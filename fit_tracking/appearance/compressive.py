"""Fast Compressive Tracking's appearance (Zhang, Zhang and Yang, 2014): naive Bayes on random box sums."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np

from fit_tracking.appearance.base import Appearance, Candidate, Context
from fit_tracking.appearance.likeness import UsualStrength
from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Ints
from fit_tracking.features.haar import PLANES, Integral, Projection
from fit_tracking.features.patch import Patch
from fit_tracking.options import Options, option
from fit_tracking.rates import compound
from fit_tracking.search.bayes import Classifier, best_box
from fit_tracking.search.fit import box_table

# Lengths are in resampled pixels.
_LARGEST_SIDE = 96  # A larger target is shrunk even with `side=0`, which bounds the cost.
_SMALLEST_SIDE = 6  # Leaves room for boxes of 2 pixels to differ.
_WIDEST_ASPECT = 6.0  # A thinner target is stretched.
_TARGET_RADIUS = 3  # Windows this near to the box are examples of the target.
_BACKGROUND_SAMPLES = 60  # Farther windows learned from a frame: enough for a mean and a variance.
_LOCAL_RADIUS = 6  # Of the local search: a fifth of the default side.
_SCAN_SHARE = 0.8  # Of the search's radius that tiles count on, since it covers a disc and they are square.
_BIAS_MARGIN = 1.5  # Times the lead of the wrong window on the first frame, that a first move must gain.
_NOISE = 0.01  # Mean log ratio that it must gain besides, for a camera's noise.
_BACKGROUND_RATIO = -0.1  # A feature's mean log ratio on the best window of a frame without the target.


@dataclasses.dataclass(frozen=True)
class CompressiveOptions(Options):
    side: int = option(30, "the target is resampled to about this many pixels a side; 0 keeps its own", 0, 96)
    box_sets: int = option(24, "random sets of 2 to 4 boxes; each gives a feature in every plane", 8, 200)
    all_planes: bool = option(True, "use colour and gradient planes beside brightness")
    largest_box: float = option(0.25, "the most of the target's width and height that one box spans", 0.1, 1)
    ratio_limit: float = option(
        1.4, "each feature's log ratio is cut off here, which bounds it for FIT", 1, 50
    )
    coarse_radius: int = option(24, "resampled pixels that the coarse search covers each way", 8, 50)
    coarse_step: int = option(
        4, "pixels between its windows; 1, with no fine search, is the earlier CT", 1, 8
    )
    fine_radius: int = option(2, "pixels that the fine search covers each way", 0, 12)
    motion_prior: float = option(0.0002, "mean log ratio that a move costs a pixel²; 0 is no prior", 0, 0.1)
    learning_rate: float = option(0.04, "a frame's share in the model; more adapts and drifts faster", 0, 1)


class _Match(NamedTuple):
    """A window at (row, column) of the region around `searched`."""

    box: Box
    searched: Box
    row: int
    column: int
    strength: float


@functools.cache
def _disc(radius: int, step: int = 1) -> Ints:
    """Moves of up to `radius`, on a grid through zero, as rows of (down, across). Standing still is first."""
    moves = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    moves = moves[~(moves % step).any(axis=1) & (np.hypot(*moves.T) <= radius + 0.5)]
    return np.ascontiguousarray(moves[np.argsort(moves.any(axis=1), kind="stable")], np.int32)


class _Region:
    """The integral image around a box. Rows and columns place a window's corner, in resampled pixels."""

    def __init__(self, projection: Projection, height: int, width: int, radius: int) -> None:
        self._height, self._width, self.radius = height, width, radius
        self._patch = Patch(height + 2 * radius + 2, width + 2 * radius + 2)
        self._integral = Integral(self._patch)
        self.sums, self.offsets = self._integral.sums, projection.offsets(self._integral.stride)
        self._work: dict[int, tuple[Ints, Ints]] = {}
        self._key: object = None
        self._box = Box(0, 0, 0, 0)

    def sample(self, context: Context, box: Box) -> None:
        """Compute the sums around a box, unless the region holds them already."""
        if context.key is self._key and box == self._box:
            return
        self._key, self._box = context.key, box
        x, y, w, h = box
        self._patch.sample(context.frame, x + w / 2, y + h / 2, w / self._width, h / self._height)
        self._integral.compute()

    def best(
        self, context: Context, model: Classifier, moves: Ints, row: int, column: int, prior: float = 0.0
    ) -> tuple[int, int, float]:
        """The row, column and score of the best window at one of these moves from (row, column)."""
        if len(moves) not in self._work:
            self._work[len(moves)] = np.zeros(len(moves), np.int32), box_table(len(moves))
        rule = context.rule
        row, column, score, summed, exhaustive = best_box(
            self.sums, self.offsets, moves, row, column, 2 * self.radius, self.radius, prior,
            *self._work[len(moves)], model.plans[rule.shares], rule.doubt, rule.slack, *model.arrays,
        )  # fmt: skip
        context.summed += summed
        context.exhaustive += exhaustive
        return row, column, score

    def box_at(self, row: int, column: int) -> Box:
        """In the frame's pixels."""
        x, y, w, h = self._box
        return Box(
            x + (column - self.radius) * w / self._width, y + (row - self.radius) * h / self._height, w, h
        )


class CompressiveAppearance(Appearance):
    """`score` searches `score_radius` resampled pixels each way, as SFCT does at each scale."""

    def __init__(
        self, options: CompressiveOptions, context: Context, box: Box, score_radius: int = 0
    ) -> None:
        self._options, radius = options, options.coarse_radius
        side = options.side or min(math.sqrt(box.area), _LARGEST_SIDE)
        stretch = math.sqrt(min(max(box.w / box.h, 1 / _WIDEST_ASPECT), _WIDEST_ASPECT))
        height, width = (max(round(length), _SMALLEST_SIDE) for length in (side / stretch, side * stretch))
        self.reach = _SCAN_SHARE * radius / width, _SCAN_SHARE * radius / height
        projection = Projection(options.box_sets, height, width, options.largest_box)
        self._model = Classifier(projection, PLANES if options.all_planes else 1, options.ratio_limit)
        self._full, self._local, self._scored = (
            _Region(projection, height, width, each)
            for each in (radius + options.fine_radius, _LOCAL_RADIUS, score_radius)
        )
        self._coarse, self._fine = _disc(radius, options.coarse_step), _disc(options.fine_radius)
        self._exhaustive_terms = (len(self._coarse) + len(self._fine)) * options.box_sets
        self._prior = options.motion_prior * self._model.features
        self._targets = _disc(_TARGET_RADIUS)
        ring = _disc(radius)
        ring = ring[np.hypot(*ring.T) >= 2 * _TARGET_RADIUS - 1]
        self._others = ring[np.random.default_rng(0).random(len(ring)).argsort()[:_BACKGROUND_SAMPLES]]

        region = self._full
        region.sample(context, box)
        self._learn_at(region.radius, region.radius, 1.0)
        strength = self._match_at(context, box, region).strength
        self._usual = UsualStrength(strength)
        # Trained on a disc of windows, the classifier often prefers one beside the box that it was given.
        self._bias = 0.0
        if options.motion_prior:
            self._bias = _BIAS_MARGIN * max(self.locate(context, box).match.strength - strength, 0) + _NOISE

    def locate(self, context: Context, expected: Box) -> Candidate:
        """A coarse search, then a fine one around its best window."""
        return self._search(context, expected, self._full, self._coarse, self._prior)

    def locate_nearby(self, context: Context, expected: Box) -> Candidate | None:
        """None if the best window lies on the small region's edge."""
        radius, before = _LOCAL_RADIUS, context.exhaustive
        moves = _disc(radius, self._options.coarse_step)
        candidate = self._search(context, expected, self._local, moves, self._prior)
        context.exhaustive = before + self._exhaustive_terms
        _, _, row, column, _ = candidate.match
        return candidate if math.hypot(row - radius, column - radius) < radius else None

    def scan(self, context: Context, tile: Box) -> list[Candidate]:
        """The full search, without the motion prior."""
        return [self._search(context, tile, self._full, self._coarse, 0.0)]

    def score(self, context: Context, box: Box) -> float:
        """The sum of the features' log ratios."""
        region = self._scored
        region.sample(context, box)
        return region.best(context, self._model, _disc(region.radius), region.radius, region.radius)[2]

    def learn(self, context: Context, candidate: Candidate, frames: float) -> None:
        """Windows close to the box are examples of the target, and farther ones of the background."""
        match = candidate.match
        if match is None or match.box != candidate.box:
            match = self._match_at(context, candidate.box, self._full)
        _, searched, row, column, strength = match
        if candidate.box != searched:
            self._bias = 0.0  # The target moves, and what is learned from now on has a bias of its own.
        self._full.sample(context, searched)
        self._learn_at(row, column, compound(self._options.learning_rate, frames))
        self._usual.learn(strength)

    def _search(self, context: Context, box: Box, region: _Region, coarse: Ints, prior: float) -> Candidate:
        region.sample(context, box)
        row = column = region.radius
        for moves in (coarse, self._fine):
            row, column, score = region.best(context, self._model, moves, row, column, prior)
        strength = self._strength(score)
        match = _Match(region.box_at(row, column), box, row, column, strength)
        if self._bias and (still := self._match_at(context, box, region)).strength + self._bias > strength:
            match = still
        return Candidate(match.box, self._usual.likeness(match.strength), match)

    def _match_at(self, context: Context, box: Box, region: _Region) -> _Match:
        """As if a search around this box had chosen it."""
        region.sample(context, box)
        row, column, score = region.best(context, self._model, _disc(0), region.radius, region.radius)
        return _Match(box, box, row, column, self._strength(score))

    def _strength(self, score: float) -> float:
        return score / self._model.features - _BACKGROUND_RATIO

    def _learn_at(self, row: int, column: int, rate: float) -> None:
        region = self._full
        self._model.learn(
            region.sums, region.offsets, row, column, 2 * region.radius, self._targets, self._others, rate
        )
