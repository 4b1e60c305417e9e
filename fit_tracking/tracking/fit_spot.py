"""FIT-SPOT*: a HOG filter that is learned online and searched by FIT."""

from __future__ import annotations

import copy
import dataclasses
import math
from typing import TypeVar

import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats
from fit_tracking.frames.frame import Frame
from fit_tracking.search.cells import Peak
from fit_tracking.search.fit import Rule, peak_offset
from fit_tracking.tracking.appearance import Appearance, Evidence
from fit_tracking.tracking.base import Tracker, TrackerOptions, compound
from fit_tracking.tracking.options import option
from fit_tracking.tracking.presence import Match, Usual
from fit_tracking.tracking.window import Shape, Window

_WIDEST_ASPECT = 6.0
_GLANCE_RADIUS = 3
_FAMILIAR, _STRANGENESS_COST = 0.75, 0.8
_FIRST_STEPS = 16
_TEMPLATE_RATE = 0.045
_PALETTE_RATE = 0.04
_SCALE_STEP, _SCALE_REACH_A_FRAME = 1.045, 0.15
_TEMPLATE_IN_SCALE = 2.0
_MISTAKE_RULE = Rule.of(theta=10, step=0.25)
"""A nearly worst mistake teaches as well as the worst, so θ need not govern this search."""

_MEMORY_COLOUR = 0.55
_MEMORY_TRUSTS, _MEMORY_DOUBTS = 0.7, 0.8
_MEMORY_DISOWNS, _SUDDEN_FRAMES, _SETTLED, _COLOUR_KEPT = 0.2, 22, 0.85, 0.8
_MEMORY_RATE, _DOUBTING_RATE = 0.07, 0.002
_MEMORY_USUAL_RATE = 0.02
_JUMP_LIKENESS, _JUMP_MARGIN = 0.7, 0.25


@dataclasses.dataclass(frozen=True)
class SpotOptions(TrackerOptions):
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
    memory: bool = option(True, "keep a slower second model, to undo drift onto an occluder")


_PAPER = SpotOptions(
    feature_step=0.1, published_rule=True, detect_loss=False, cells=196, search_radius=8,
    prior_variance=160.0, prior_limit=8.0, colour_weight=0.0, scale_rate=0.0, sub_cell=False,
    coarse_cells=True, memory=False,
)  # fmt: skip

Settings = TypeVar("Settings", bound=SpotOptions)


class FitSpot(Tracker[Settings]):
    """`_recent` learns from every frame. `_memory` follows it slowly, and only while it agrees."""

    presets = {"default": SpotOptions(), "paper": _PAPER}

    def _start(self, frame: Frame, box: Box) -> None:
        options, radius = self.options, self.options.search_radius
        aspect = min(max(box.w / box.h, 1 / _WIDEST_ASPECT), _WIDEST_ASPECT)
        rows, columns = (max(round(math.sqrt(options.cells * each)), 4) for each in (1 / aspect, aspect))
        shape = Shape(rows, columns, options.colour_weight > 0, options.coarse_cells)
        self._reach = (radius + 0.5) / columns, (radius + 0.5) / rows
        self._wide, self._near = Window(shape, radius), Window(shape, min(radius, _GLANCE_RADIUS))
        self._target, self._resized = Window(shape, 0), Window(shape, 0)
        self._prior, self._near_prior = self._motion_prior(radius), self._motion_prior(self._near.radius)
        self._no_prior = np.zeros_like(self._prior)
        self._terms = shape.terms * self._prior.size

        self._recent, self._memory = Appearance(shape), Appearance(shape)
        wide, middle = self._wide, float(radius)
        wide.look(frame, box)
        self._recent.learn_template(wide, 1.0)
        self._recent.learn_palette(wide, middle, middle, 1.0)
        for _ in range(_FIRST_STEPS):
            self._recent.learn_filter(wide, wide, middle, middle, _MISTAKE_RULE)
        self._memory.approach(self._recent, 1.0)
        strength, self._trusted_colour = self._recent.evidence(wide, wide.middle)
        self._doubted_frames = 0
        self._usual, self._usual_in_memory = Usual(strength), Usual(strength)

    def _look(self, frame: Frame, box: Box) -> Match:
        wide = self._wide
        wide.look(frame, box)
        self._peak = self._best(self._recent, wide, self._prior, self.options.colour_weight)
        self._evidence = self._in_memory = self._recent.evidence(wide, self._peak.box)
        self._recalled = False
        likeness = self._usual.likeness(self._evidence.strength)
        return (
            self._match(self._peak, likeness) if not self.options.memory else self._second_opinion(likeness)
        )

    def _second_opinion(self, likeness: float) -> Match:
        """The recent model slides onto whatever hides the target. The memory sees it gone, or come out."""
        self._in_memory = self._memory.evidence(self._wide, self._peak.box)
        agreement = self._usual_in_memory.likeness(self._in_memory.strength)
        if agreement < _MEMORY_DOUBTS:
            peak, evidence = self._recall()
            elsewhere = self._usual_in_memory.likeness(evidence.strength)
            if elsewhere > max(_JUMP_LIKENESS, agreement + _JUMP_MARGIN):
                self._peak, self._in_memory, self._recalled = peak, evidence, True
                return self._match(peak, elsewhere)
            # A target that turns changes too, but slowly, and keeps its colours.
            sudden = self._doubted_frames < _SUDDEN_FRAMES and likeness > _SETTLED
            if (
                sudden
                and agreement < _MEMORY_DISOWNS
                and self._in_memory.colour < _COLOUR_KEPT * self._trusted_colour
            ):
                self._recent.approach(self._memory, 1.0)
                self._usual, likeness = copy.copy(self._usual_in_memory), agreement
        return self._match(self._peak, likeness)

    def _glance(self, frame: Frame, box: Box) -> Match | None:
        near = self._near
        near.look(frame, box)
        peak = self._best(self._recent, near, self._near_prior, self.options.colour_weight)
        if max(abs(peak.row - near.radius), abs(peak.column - near.radius)) >= near.radius:
            return None
        likeness = self._usual.likeness(self._recent.evidence(near, peak.box).strength)
        return Match(near.box_at(peak.row, peak.column), likeness)

    def _scan(self, frame: Frame, tile: Box) -> Match:
        self._wide.look(frame, tile)
        peak, evidence = self._recall()
        likeness = self._usual_in_memory.likeness(evidence.strength)
        likeness = max(likeness, self._usual.likeness(self._recent.evidence(self._wide, peak.box).strength))
        return self._match(peak, likeness)

    def _adapt(self, frame: Frame, match: Match, frames: int, learn: bool) -> Box:
        if self._recalled:
            self._recent.approach(self._memory, 1.0)
            self._evidence = self._in_memory
        self._target.look(frame, match.box)
        box = self._sized(frame, match.box, frames)
        if learn:
            self._learn(frames)
        return box

    def _sized(self, frame: Frame, box: Box, frames: int) -> Box:
        """`_target` holds the box at its old size."""
        if not self.options.scale_rate:
            return box
        fits = []
        for factor in (1 / _SCALE_STEP, 1, _SCALE_STEP):
            window = self._target if factor == 1 else self._resized
            if factor != 1:
                window.look(frame, box.grown(factor))
            score, correlation = self._recent.compare(window, 0)
            fits.append(score + _TEMPLATE_IN_SCALE * correlation)
        # After frames of glances the size may have changed by more than the one step that was tried.
        reach = 1 + _SCALE_REACH_A_FRAME * min(frames - 1, 10)
        return box.grown(
            _SCALE_STEP ** (reach * compound(self.options.scale_rate, frames) * peak_offset(*fits))
        )

    def _learn(self, frames: int) -> None:
        recent, (_, row, column, _, _) = self._recent, self._peak
        recent.learn_filter(self._target, self._wide, row, column, _MISTAKE_RULE)
        recent.learn_template(self._target, compound(_TEMPLATE_RATE, frames))
        recent.learn_palette(self._wide, row, column, compound(_PALETTE_RATE, frames))
        self._usual.learn(self._evidence.strength)
        if not self.options.memory:
            self._memory, self._usual_in_memory = recent, self._usual
            return
        agrees = self._usual_in_memory.likeness(self._in_memory.strength) > _MEMORY_TRUSTS
        self._doubted_frames = 0 if agrees else self._doubted_frames + frames
        if agrees:
            self._trusted_colour += _MEMORY_RATE * (self._in_memory.colour - self._trusted_colour)
        self._memory.approach(recent, compound(_MEMORY_RATE if agrees else _DOUBTING_RATE, frames))
        self._usual_in_memory.learn(
            self._in_memory.strength, _MEMORY_USUAL_RATE if agrees else _DOUBTING_RATE
        )

    def _match(self, peak: Peak, likeness: float) -> Match:
        """A poor match is likelier to be the target when its surroundings look as the target's did."""
        if likeness < 1:
            likeness -= _STRANGENESS_COST * max(_FAMILIAR - self._recent.familiarity(self._wide), 0)
        return Match(self._wide.box_at(peak.row, peak.column), likeness)

    def _recall(self) -> tuple[Peak, Evidence]:
        """The memory's own choice in the wide window, and the evidence for it."""
        peak = self._best(
            self._memory, self._wide, self._no_prior, _MEMORY_COLOUR * self.options.colour_weight
        )
        return peak, self._memory.evidence(self._wide, peak.box)

    def _best(self, appearance: Appearance, window: Window, prior: Floats, colour_weight: float) -> Peak:
        peak = appearance.best(window, prior, colour_weight, self._rule)
        self._count(peak.terms, self._terms)
        if self.options.sub_cell:
            return peak
        row, column = divmod(peak.box, window.side)
        return peak._replace(row=float(row), column=float(column))

    def _motion_prior(self, radius: int) -> Floats:
        squares = np.arange(-radius, radius + 1) ** 2
        costs = np.add.outer(squares, squares) / (2 * self.options.prior_variance)
        return -np.minimum(costs, self.options.prior_limit).astype(np.float32)
