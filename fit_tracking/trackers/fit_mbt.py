"""FIT-MBT: a class model's root filters, by default beside FIT-SPOT*'s online model of the one instance."""

from __future__ import annotations

import dataclasses
import math
from pathlib import Path

from fit_tracking.box import Box
from fit_tracking.frames.arrays import Image
from fit_tracking.frames.frame import Frame
from fit_tracking.models.model import load_model, shipped
from fit_tracking.models.roots import Hit, RootSearch
from fit_tracking.models.scan import LEVELS_AN_OCTAVE, Scanner
from fit_tracking.trackers import presence
from fit_tracking.trackers.fit_spot import FitSpot, SpotOptions
from fit_tracking.trackers.options import option
from fit_tracking.trackers.presence import Match

_SCALE_STEP = 2 ** (1 / LEVELS_AN_OCTAVE)
_NEAR_RADIUS = 2
_UNSURE = 0.6
"""How far below its threshold a class score starts to count."""
_SURENESS_RATE = 0.3
_PULL, _FIRST_PULL, _FIRST_FRAMES = 0.1, 0.5, 10
_PLACE_SLACK, _SIZE_SLACK, _ASPECT_SLACK = 0.05, 0.08, 0.4
"""People draw boxes differently: the class model leaves this much of a disagreement alone."""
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
    search_radius=6,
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

    def detect(self, image: Image) -> list[tuple[Box, float]]:
        self._scanner = self._scanner or Scanner(self._model)
        hits = self._scanner.detect(self._reader.read(image), self._rule, self._model.threshold)
        return [(hit.box, hit.score) for hit in hits]

    def _start(self, frame: Frame, box: Box) -> None:
        self._roots = RootSearch(self._model, _NEAR_RADIUS)
        self._sureness, self._age = 0.0, 0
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
        return Match(moved, presence.WEAK + (hit.score - self._model.threshold + _UNSURE) / 2)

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
        if learn:
            hit = self._hit_near(frame, match.box)
            sure = self._sure(hit)
            self._sureness += (sure - self._sureness) * (_SURENESS_RATE if self._age else 1)
            rate = _PULL + _FIRST_PULL * math.exp(-self._age / _FIRST_FRAMES)
            self._age += frames
            if hit:
                match = match._replace(
                    box=_pulled(match.box, hit.box, min(rate * frames * min(sure, self._sureness), 1))
                )
        return super()._adapt(frame, match, frames, learn)

    def _step_of(self, box: Box) -> float:
        """The resampling that makes this box the size of the root that is most like it."""
        shapes = map(self._model.object_cells, range(len(self._model.roots)))
        rows, columns = min(shapes, key=lambda shape: abs(math.log(shape[1] / shape[0] * box.h / box.w)))
        return (box.h / rows if rows > columns else box.w / columns) / self._model.cell

    def _hit_near(self, frame: Frame, box: Box) -> Hit | None:
        hit = self._class_hit(frame, box.center, self._step_of(box), self._model.threshold - _UNSURE)
        return hit if hit and hit.box.iou(box) > 0.35 else None

    def _class_hit(
        self, frame: Frame, centre: tuple[float, float], step: float, floor: float = -math.inf
    ) -> Hit | None:
        steps = [step, step / _SCALE_STEP, step * _SCALE_STEP]
        hit, summed = self._roots.best(frame, *centre, steps, self._rule, floor)
        self._count(summed, len(steps) * self._roots.terms)
        return hit

    def _sure(self, hit: Hit | None) -> float:
        return min(1 + (hit.score - self._model.threshold) / _UNSURE, 1.0) if hit else 0.0


class FitMbtPedestrian(FitMbt):
    _shipped_model = "pedestrian"


class FitMbtCar(FitMbt):
    _shipped_model = "car"


def _pulled(box: Box, seen: Box, rate: float) -> Box:
    def beyond(difference: float, slack: float) -> float:
        return rate * math.copysign(max(abs(difference) - slack, 0), difference)

    (x, y), (seen_x, seen_y) = box.center, seen.center
    size = math.exp(beyond(math.log(seen.h / box.h if seen.h > seen.w else seen.w / box.w), _SIZE_SLACK))
    widening = math.exp(beyond(math.log(seen.w / seen.h * box.h / box.w), _ASPECT_SLACK))
    w, h = (box.w * widening, box.h) if seen.h > seen.w else (box.w, box.h / widening)
    x, y = x + beyond(seen_x - x, _PLACE_SLACK * box.w), y + beyond(seen_y - y, _PLACE_SLACK * box.h)
    return Box.around(x, y, w * size, h * size)
