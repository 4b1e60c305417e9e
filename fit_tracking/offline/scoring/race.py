"""Runs several trackers over the same frames, decoded once, and times each one's `update`."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.offline.scoring.contenders import Follower
from fit_tracking.offline.scoring.labels import Boxes
from fit_tracking.tracking.result import Result

# Short turns share the machine's slow spells out fairly, and bound the memory that frames take.
_FRAMES_A_TURN = 25


@dataclasses.dataclass
class Run:
    """One tracker's pass over a clip. Its first result is the box that it was given."""

    results: list[Result]
    seconds: float = 0.0
    refusal: str = ""
    """Why the tracker would not start. It then counts as lost on every frame."""

    @property
    def updates(self) -> int:
        return 0 if self.refusal else len(self.results) - 1

    @property
    def boxes(self) -> Boxes:
        return np.array([result.box for result in self.results], float)

    @property
    def found(self) -> NDArray[np.bool_]:
        return np.array([result.found for result in self.results], bool)

    @property
    def scores(self) -> NDArray[np.float64]:
        return np.array([result.score for result in self.results], float)


def race(
    entries: Sequence[tuple[Follower, Box]], images: Iterable[Any], clock: Callable[[], float]
) -> list[Run]:
    """Start each tracker on its box in the first image, and follow it through the rest."""
    images = iter(images)
    first = next(images)
    runs = [Run([Result(box, True, 1.0, math.nan)]) for _, box in entries]
    for (tracker, box), run in zip(entries, runs, strict=True):
        try:
            tracker.init(first, box)
        except ValueError as error:
            run.refusal = str(error)
    order = np.random.default_rng(0)
    while turn := list(itertools.islice(images, _FRAMES_A_TURN)):
        # Whoever comes first finds the frames outside the processor's cache, so the order changes.
        for index in order.permutation(len(entries)):
            update = entries[index][0].update
            if runs[index].refusal:
                runs[index].results += [Result(entries[index][1], False, 0.0, math.nan)] * len(turn)
                continue
            started = clock()
            results = [update(image) for image in turn]
            runs[index].seconds += clock() - started
            runs[index].results += results
    return runs
