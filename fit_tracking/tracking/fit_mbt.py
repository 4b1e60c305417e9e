"""FIT-MBT: a class model's root filters, by default beside FIT-SPOT*'s online model of the one instance."""

from __future__ import annotations

import dataclasses
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.class_models.model import load_model, shipped
from fit_tracking.class_models.roots import Hit, RootSearch
from fit_tracking.class_models.scan import LEVELS_AN_OCTAVE, Scanner
from fit_tracking.frames.arrays import Image
from fit_tracking.frames.frame import Frame
from fit_tracking.tracking import presence
from fit_tracking.tracking.base import compound
from fit_tracking.tracking.fit_spot import FitSpot, SpotOptions
from fit_tracking.tracking.options import option
from fit_tracking.tracking.presence import Match

_SCALE_STEP = 2 ** (1 / LEVELS_AN_OCTAVE)
_NEAR_RADIUS = 2
_BACKGROUND_SCORE = -1.15
"""Training pushes backgrounds below -1. Between this and the model's threshold, a score counts in part."""
_SURENESS_RATE = 0.3
_SETTLING_FRAMES, _ENOUGH_VOTES, _LOOSE = 20, 3.0, 0.21
"""Early on, a box that the class model keeps disagreeing with by this much is replaced."""
_PULL, _SLACK = 0.04, 0.08
"""Later it is pulled, but not within the slack, because people draw boxes differently."""
_FOUND_BY_CLASS = 0.1


@dataclasses.dataclass(frozen=True)
class MbtOptions(SpotOptions):
    model: str = option("", "a file from `fit-tracking train` or `import`; empty is the shipped model")
    instance: bool = option(True, "learn the one object online; without it, the class model tracks alone")


_PAPER = MbtOptions(
    feature_step=0.1,
    published_rule=True,
    detect_loss=False,
    instance=False,
    search_radius=24,
    prior_variance=5.0,
)


class FitMbt(FitSpot[MbtOptions]):
    presets = {"default": MbtOptions(), "paper": _PAPER}
    _shipped_model: str

    def __init__(self, options: MbtOptions, theta: float = 1.0) -> None:
        super().__init__(options, theta)
        self._model = load_model(
            Path(options.model).expanduser() if options.model else shipped(self._shipped_model)
        )
        self.class_id = self._model.class_id
        self._scanner: Scanner | None = None

    def detect(self, image: Image, least: float = 0.0) -> list[tuple[Box, float]]:
        self._scanner = self._scanner or Scanner(self._model)
        hits = self._scanner.detect(self._reader.read(image), self._rule, self._model.threshold + least)
        return [(hit.box, hit.score - self._model.threshold) for hit in hits]

    def _start(self, frame: Frame, box: Box) -> None:
        self._roots = RootSearch(self._model, _NEAR_RADIUS)
        self._sureness, self._age, self._votes = 0.0, 0, np.zeros(4)
        if self.options.instance:
            super()._start(frame, box)
            return
        # A root's window is not the user's box, so the way from one to the other is kept.
        first = self._class_hit(frame, box.center, self._step_of(box))
        assert first
        self._first, self._first_box = first, box
        radius = self.options.search_radius
        self._roots = RootSearch(self._model, radius, self.options.prior_variance)
        self._reach = (
            radius * first.step * self._model.cell / box.w,
            radius * first.step * self._model.cell / box.h,
        )

    def _look(self, frame: Frame, box: Box) -> Match:
        if self.options.instance:
            return super()._look(frame, box)
        (root_x, root_y), (own_x, own_y), own = (
            self._first.box.center,
            self._first_box.center,
            self._first_box,
        )
        size = box.h / own.h
        centre = box.center[0] + (root_x - own_x) * size, box.center[1] + (root_y - own_y) * size
        hit = self._class_hit(frame, centre, self._first.step * size)
        assert hit
        (x, y), size = hit.box.center, hit.step / self._first.step
        moved = Box.around(
            x + (own_x - root_x) * size, y + (own_y - root_y) * size, own.w * size, own.h * size
        )
        return Match(moved, presence.WEAK + (hit.score - _BACKGROUND_SCORE) / 2)

    def _glance(self, frame: Frame, box: Box) -> Match | None:
        return super()._glance(frame, box) if self.options.instance else None

    def _scan(self, frame: Frame, tile: Box) -> Match:
        if not self.options.instance:
            return self._look(frame, tile)
        box, likeness = super()._scan(frame, tile)
        if likeness > presence.BACK_NEARBY:
            likeness += _FOUND_BY_CLASS * self._sure(self._hit_near(frame, box)) * self._sureness
        return Match(box, likeness)

    def _adapt(self, frame: Frame, match: Match, frames: int, learn: bool) -> Box:
        if not self.options.instance:
            return match.box
        if not learn:
            return super()._adapt(frame, match, frames, learn)
        box, hit = match.box, self._hit_near(frame, match.box)
        sure = self._sure(hit)
        self._sureness += (sure - self._sureness) * _SURENESS_RATE
        self._age += frames
        if hit and self._age < _SETTLING_FRAMES:
            self._votes += sure**2 * np.append(_disagreement(box, hit.box), 1)
            disagreement = self._votes[:3] / max(self._votes[3], _ENOUGH_VOTES)
            if self._votes[3] > _ENOUGH_VOTES and _is_loose(disagreement):
                # Pulling would not do: the instance model has learned the loose box, and pulls back.
                self._age, box = _SETTLING_FRAMES, _corrected(box, disagreement)
                super()._start(frame, box)
                return box
        elif hit:
            disagreement = _disagreement(box, hit.box)
            excess = disagreement - disagreement.clip(-_SLACK, _SLACK)
            box = _corrected(box, excess * compound(_PULL * min(sure, self._sureness), frames))
        return super()._adapt(frame, match._replace(box=box), frames, learn)

    def _step_of(self, box: Box) -> float:
        """The resampling that makes this box as tall as the root that is most like it."""
        shapes = map(self._model.object_cells, range(len(self._model.roots)))
        rows, _ = min(shapes, key=lambda shape: abs(math.log(shape[1] / shape[0] * box.h / box.w)))
        return box.h / rows / self._model.cell

    def _hit_near(self, frame: Frame, box: Box) -> Hit | None:
        hit = self._class_hit(frame, box.center, self._step_of(box), _BACKGROUND_SCORE)
        return hit if hit and hit.box.iou(box) > 0.35 else None

    def _class_hit(
        self, frame: Frame, centre: tuple[float, float], step: float, floor: float = -math.inf
    ) -> Hit | None:
        settling = self.options.instance and self._age < _SETTLING_FRAMES
        steps = [step * _SCALE_STEP**power for power in ((0, -1, 1, -2) if settling else (0, -1, 1))]
        hit, summed = self._roots.best(frame, *centre, steps, self._rule, floor)
        self._count(summed, len(steps) * self._roots.terms)
        return hit

    def _sure(self, hit: Hit | None) -> float:
        if hit is None:
            return 0.0
        return min((hit.score - _BACKGROUND_SCORE) / max(self._model.threshold - _BACKGROUND_SCORE, 0.1), 1.0)


class FitMbtPedestrian(FitMbt):
    _shipped_model = "pedestrian"


class FitMbtCar(FitMbt):
    _shipped_model = "car"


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
