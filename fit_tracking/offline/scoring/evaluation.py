"""Every contender on every variant of every sequence, spread over processes."""

from __future__ import annotations

import dataclasses
import logging
import multiprocessing
import signal
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import cv2

from fit_tracking.box import Box
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scoring.clips import UnsuitableError, make_clip
from fit_tracking.offline.scoring.contenders import Contender
from fit_tracking.offline.scoring.measures import Scores, combined, score
from fit_tracking.offline.scoring.race import Run, race
from fit_tracking.offline.scoring.sequence import Sequence

START_SHIFTS = ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1))
_log = logging.getLogger("fit_tracking")

Outcome = dict[str, dict[Contender, dict[str, Scores]]]
"""Scores by variant, contender and sequence."""


@dataclasses.dataclass(frozen=True)
class Heat:
    """One clip, for all contenders."""

    sequence: Sequence
    variant: str
    elsewhere: Sequence | None
    contenders: list[Contender]
    starts: int
    clock: Callable[[], float]

    def run(self) -> list[Scores]:
        """Each contender's scores, or none if the sequence does not suit the variant."""
        cv2.setNumThreads(1)
        try:
            clip = make_clip(self.sequence, self.variant, self.elsewhere)
        except UnsuitableError as error:
            _log.warning("%s is left out of %s: %s", self.sequence.name, self.variant, error)
            return []
        first = clip.first_box
        boxes = [first._replace(x=first.x + dx, y=first.y + dy) for dx, dy in START_SHIFTS[: self.starts]]
        entries = [(contender, box) for contender in self.contenders for box in boxes]
        try:
            finished = race(
                [(contender.create(), box) for contender, box in entries], clip.images, self.clock
            )
        except ValueError as error:
            raise ValueError(f"{self.sequence.name}: {error}") from None
        runs: dict[tuple[Contender | None, Box], Run] = dict(zip(entries, finished, strict=True))
        scores = []
        for contender in self.contenders:
            if refusal := runs[contender, first].refusal:
                where = f"{self.sequence.name}, {self.variant}"
                _log.warning("%s counts as lost throughout %s: %s", contender.name, where, refusal)
            starts = [
                score(
                    runs[contender, box],
                    clip.truth,
                    clip.absent,
                    clip.gap,
                    runs.get((contender.exhaustive, box)),
                )
                for box in boxes
            ]
            scores.append(combined(starts))
        return scores


def another_scene(sequence: Sequence, dataset: list[Sequence]) -> Sequence | None:
    """The one farthest away by name, since neighbours such as Tiger1 and Tiger2 share a target."""
    other = dataset[(dataset.index(sequence) + len(dataset) // 2) % len(dataset)]
    return None if other.pictures == sequence.pictures else other


def evaluate(heats: list[Heat], jobs: int) -> Outcome:
    outcome: Outcome = defaultdict(lambda: defaultdict(dict))
    finished = progress(_run(heats, min(jobs, len(heats))), total=len(heats), unit="clip")
    for heat, scores in zip(heats, finished, strict=True):
        for contender, each in zip(heat.contenders, scores, strict=False):
            outcome[heat.variant][contender][heat.sequence.name] = each
    return outcome


def _run(heats: list[Heat], jobs: int) -> Iterator[list[Scores]]:
    if jobs == 1:
        yield from map(Heat.run, heats)
        return
    # Workers are spawned because OpenCV's threads do not survive a fork. Ctrl-C ends them silently.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
        try:
            yield from pool.map(Heat.run, heats)
        except BrokenProcessPool:
            raise ChildProcessError("a worker was killed, perhaps for lack of memory: try --jobs 1") from None
