"""Takes targets through a frame: in which order, with how much time, and knowing of which others."""

from __future__ import annotations

import time
from collections.abc import Collection

import numpy as np

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.budget import Budget
from fit_tracking.targets.history import History, Moment
from fit_tracking.targets.settings import PipelineOptions
from fit_tracking.targets.target import Target
from fit_tracking.tracking.step import Allowance, Step

_CATCH_UP_STEPS = 40
"""Steps on old frames that late targets may take at a time, so that new frames do not wait for long."""


class Scheduler:
    def __init__(self, history: History) -> None:
        self._history = history
        self.budget = Budget()

    def advance(self, targets: list[Target], frame: Frame, moment: Moment, options: PipelineOptions) -> None:
        """Short of time, targets get only a local search, but never the one that waited longest."""
        started, theta, budget_ms = time.perf_counter(), self.budget.theta(options.theta), options.budget_ms
        neighbours = _neighbours(targets)
        targets = [each for each in targets if each.number < moment.number]
        lost = sum(target.result.state == "lost" for target in targets)
        for done, target in enumerate(sorted(targets, key=lambda each: -each.hurried_frames)):
            now, searching = time.perf_counter(), target.result.state == "lost"
            left_ms = budget_ms - 1000 * (now - started)
            short = bool(budget_ms and done) and self.budget.is_short(left_ms, len(targets) - done)
            allowance = Allowance(hurried=short, redetection_share=1 / max(lost, 1))
            target.advance(Step(frame, others=neighbours.get(target, ()), allowance=allowance), moment, theta)
            if not searching:
                self.budget.record_target(1000 * (time.perf_counter() - now))

    def catch_up(self, targets: Collection[Target], present: int, theta: float) -> None:
        """Bring targets that started on an old frame nearer to the frame numbered `present`."""
        allowed = _CATCH_UP_STEPS
        for target in [each for each in targets if each.number < present]:
            for moment in [each for each in self._history.after(target.number) if each.number <= present]:
                if (allowed := allowed - 1) < 0:
                    return
                try:
                    frame = self._history.frame(moment)
                except ValueError:  # A damaged frame that nothing had read.
                    continue
                target.advance(Step(frame), moment, theta)
            target.number = present


def _neighbours(targets: list[Target]) -> dict[Target, list[Box]]:
    """For each target, the boxes of others that its tracker might mistake for it."""
    if len(targets) < 2:
        return {}
    boxes = np.array([target.result.box for target in targets])
    present = np.array([target.result.state != "lost" for target in targets])
    before = boxes[:, None, :2] < boxes[:, :2] + boxes[:, 2:]
    overlap = before[..., 0] & before[..., 1]
    matters = (overlap & overlap.T | ~present[:, None]) & present
    np.fill_diagonal(matters, False)
    taken: list[list[Box]] = [[] for _ in targets]
    for own, other in np.argwhere(matters).tolist():
        if targets[other].id not in targets[own].companions:
            taken[own].append(targets[other].result.box)
    return dict(zip(targets, taken, strict=True))
