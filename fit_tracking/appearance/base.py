"""What every appearance and refiner does, and the values that pass between them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.search.fit import Rule


class Context:
    """What the searches of one step share: the frame, FIT's rule, and a count of their work."""

    __slots__ = ("exhaustive", "frame", "key", "rule", "summed")

    def __init__(self, frame: Frame, rule: Rule) -> None:
        self.frame, self.rule = frame, rule
        self.summed = self.exhaustive = 0
        """Score terms that were evaluated, and that exhaustive searches would have."""
        self.key = object()
        """Lets a buffer know which step it was filled on, without keeping the image."""


class Candidate(NamedTuple):
    """A box that may be the target. Refiners return a changed copy, by `_replace`."""

    box: Box
    """An appearance learns at this box."""
    likeness: float
    """About 1 on the target, and 0 to 0.5 elsewhere: see likeness.py."""
    match: Any = None
    """The appearance's own record of its search, which saves `learn` from repeating it."""
    growth: float | None = None
    """The factor by which the box is resized once it has been learned."""
    drifted: bool = False
    """The short-term model has slid onto something else, and must be rolled back."""
    recalled: bool = False
    """The long-term model chose the box. If it is accepted, the short-term one is rolled back."""
    certain: bool = False
    """The box was given, not found, so even a long-term model that disagrees learns it."""
    restart: bool = False
    """What was learned belongs to a wrong box, so a new appearance starts from this one."""


class Appearance(ABC):
    """A model of one target, made from its first box. Only `learn` and `roll_back` change it."""

    reach: tuple[float, float]
    """How far `locate` and `scan` search each way, in box widths and heights."""

    @abstractmethod
    def locate(self, context: Context, expected: Box) -> Candidate:
        """The full search: the best box around the expected one."""

    def locate_nearby(self, context: Context, expected: Box) -> Candidate | None:
        """The local search: cheap, and None if the target may lie beyond it."""
        return None

    def scan(self, context: Context, tile: Box) -> Candidate:
        """The best box around `tile` for re-detection, which favours no place in it."""
        return self.locate(context, tile)

    def score(self, context: Context, box: Box) -> float:
        """How well this very box fits, on any scale. `ScaleRefiner` compares sizes by it."""
        return 0.0

    @abstractmethod
    def learn(self, context: Context, candidate: Candidate, frames: float) -> None:
        """Learn that the target is at `candidate.box`, with the weight of so many nominal frames.

        That may be any box, of any shape: a refiner may have replaced it, and `match` may be None.
        """

    def roll_back(self, candidate: Candidate) -> None:
        """Return to the long-term model. Only an appearance that sets `drifted` or `recalled` needs this."""
        raise NotImplementedError


class Refiner:
    """Improves on an appearance's candidates. Override whichever methods apply."""

    def verify(self, context: Context, expected: Box, candidate: Candidate) -> Candidate:
        """A second opinion on each full search, before presence judges its box and likeness."""
        return candidate

    def rescore(self, context: Context, candidate: Candidate) -> Candidate:
        """A second opinion on each tile that re-detection scans."""
        return candidate

    def refine(
        self, context: Context, appearance: Appearance, candidate: Candidate, frames: float, learn: bool
    ) -> Candidate:
        """Adjust an accepted candidate, the first for `frames` nominal frames.

        Only here may a refiner change itself. `learn` says whether the target is in plain view.
        """
        return candidate
