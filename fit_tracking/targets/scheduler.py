"""Takes targets through a frame: in which order, with how much time, and knowing of which others."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.assignment import ious
from fit_tracking.targets.budget import Budget
from fit_tracking.targets.history import History, Moment
from fit_tracking.targets.settings import PipelineOptions
from fit_tracking.targets.target import Target
from fit_tracking.tracking.step import Allowance

CATCH_UP_STEPS = 40
"""Steps on old frames that late targets may take at a time, so that new frames do not wait for long."""
_TARGETS_A_TURN = 8  # For every so many targets, one that is not found may search far on a frame.
_SPARE_TURNS = 4  # So many that are found may do so, should they be lost on this very frame.


class Scheduler:
    def __init__(self, history: History) -> None:
        self._history = history
        self.budget = Budget()
        self._pool = functools.lru_cache(maxsize=1)(ThreadPoolExecutor)

    def advance(self, targets: list[Target], frame: Frame, moment: Moment, options: PipelineOptions) -> None:
        """Short of time, targets get only a local search, but never the one that waited longest."""
        started, theta, budget_ms = time.perf_counter(), self.budget.theta(options.theta), options.budget_ms
        neighbours = _neighbours(targets)
        targets = [each for each in targets if each.number < moment.number]
        turns, threads = _turns(targets), min(options.threads, len(targets))
        queue = enumerate(sorted(targets, key=lambda each: -each.hurried_frames))

        def work() -> None:
            for done, target in queue:
                now, searching, left = time.perf_counter(), target.searching, len(targets) - done
                left_ms = budget_ms - 1000 * (now - started)
                short = bool(budget_ms and done) and self.budget.is_short(left_ms, math.ceil(left / threads))
                if target in turns and not short:
                    target.last_turn = moment.number
                allowance = Allowance(hurried=short, redetection_share=float(target in turns))
                target.advance(frame, moment, theta, neighbours.get(target, ()), allowance)
                if not searching:
                    self.budget.record_target(1000 * (time.perf_counter() - now))

        helpers = [self._pool(options.threads - 1).submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            wait(helpers)
        for helper in helpers:
            helper.result()

    def catch_up(self, targets: Collection[Target], present: int, theta: float) -> None:
        """Bring targets that were started or corrected on an old frame nearer to number `present`."""
        allowed = CATCH_UP_STEPS
        for target in [each for each in targets if each.number < present]:
            for moment in [each for each in self._history.after(target.number) if each.number <= present]:
                if (allowed := allowed - 1) < 0:
                    return
                try:
                    frame = self._history.frame(moment)
                except ValueError:  # A damaged frame that nothing had read.
                    continue
                others = [
                    box
                    for other, box in moment.boxes.items()
                    if box.iou(target.result.box)
                    and not (other is target or other.is_new or other in target.companions)
                ]
                target.advance(frame, moment, theta, others, Allowance(redetection_share=1 / len(targets)))
            target.number = present


def _turns(targets: list[Target]) -> set[Target]:
    """Those that may search beyond their own place on this frame, in rotation. That bounds its time."""
    longest_first = sorted(targets, key=lambda each: (-each.hurried_frames, each.last_turn))
    searching = [each for each in longest_first if each.searching]
    found = [each for each in longest_first if not each.searching]
    return {*searching[: math.ceil(len(targets) / _TARGETS_A_TURN)], *found[:_SPARE_TURNS]}


def _neighbours(targets: list[Target]) -> dict[Target, list[Box]]:
    """For each target, the boxes of others that its tracker might mistake for it."""
    if len(targets) < 2:
        return {}
    boxes = [target.result.box for target in targets]
    present = np.array([target.result.state != "lost" for target in targets])
    searching = np.array([target.searching for target in targets])
    # One that is nowhere to be seen hides nothing far away.
    found = np.array([target.result.found for target in targets])
    matters = (ious(boxes, boxes) > 0) & present | searching[:, None] & found
    matters[:, [target.is_new for target in targets]] = False
    np.fill_diagonal(matters, False)
    taken: list[list[Box]] = [[] for _ in targets]
    for own, other in np.argwhere(matters).tolist():
        if targets[other] not in targets[own].companions:
            taken[own].append(boxes[other])
    return dict(zip(targets, taken, strict=True))
