"""What every appearance and refiner does, and the values that pass between them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from fit_tracking.appearance.likeness import LIKELY
from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.search.fit import Rule


class Past(NamedTuple):
    """What earlier frames say of where the target is, and of how sure that is."""

    course: Box
    """Where its motion leads."""
    unseen_seconds: float = 0.0
    seen_seconds: float = 0.0
    last_gap_seconds: float = 0.0
    """As `Presence` counts them."""
    unrefined_frames: float = 1.0
    """Nominal frames since a full search last found it."""
    crowded: bool = False
    """Whether another target touches it."""
    first_in_view: float = 1.0
    """The share of the user's box that its image showed."""

    def in_view(self, box: Box, frame: Frame) -> float:
        """The share of a box that lies in the frame, over that of the user's box. At most 1."""
        return min(box.share_within(frame.width, frame.height) / self.first_in_view, 1.0)

    @property
    def never_seen(self) -> bool:
        """Whether the target is known only from a picture."""
        return self.unseen_seconds == math.inf


class Context:
    """What the searches of one step share: the frame, FIT's rule, and a count of their work."""

    __slots__ = ("exhaustive", "frame", "key", "past", "rule", "summed")

    def __init__(self, frame: Frame, rule: Rule, past: Past | None = None) -> None:
        self.frame, self.rule, self.past = frame, rule, past
        self.summed = self.exhaustive = 0
        """Score terms that were evaluated, and that exhaustive searches would have."""
        self.key = object()
        """Lets a buffer know which step it was filled on, without keeping the image."""


class Candidate(NamedTuple):
    """A box that may be the target. Refiners return a changed copy, by `_replace`."""

    box: Box
    """An appearance learns at this box."""
    likeness: float
    """About 1 on the target, and 0 to 0.5 elsewhere: see likeness.py.

    From the network's `scan` and `recognise`, it is the network's score."""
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
    probability: float | None = None
    """That the box is on the target, if the judge has seen it."""

    @property
    def is_likely(self) -> bool:
        """Whether the judge, if there is one, takes it for the target."""
        return self.probability is None or self.probability >= LIKELY


class Appearance(ABC):
    """A model of one target, made from its first box. Only `learn` and `roll_back` change it."""

    reach: tuple[float, float]
    """How far `scan` searches each way, in box widths and heights."""
    scans_a_frame = 9.0
    """How many of those re-detection can afford."""
    scan_bar = 0.66
    """The likeness that makes a box of a scan worth a full search. Far away, many more boxes could match."""

    @abstractmethod
    def locate(self, context: Context, expected: Box) -> Candidate:
        """The full search: the best box around the expected one."""

    def locate_nearby(self, context: Context, expected: Box) -> Candidate | None:
        """The local search: cheap, and None if the target may lie beyond it."""
        return None

    def scan(self, context: Context, tile: Box) -> list[Candidate]:
        """The best boxes around `tile` for re-detection, which favours no place in it."""
        return [self.locate(context, tile)]

    def glance(self, context: Context, around: Box) -> list[Box]:
        """Places far and wide that are worth a `recognise`, the likeliest first. It costs about as much."""
        return []

    def recognise(self, context: Context, box: Box) -> Candidate:
        """The best match at about this box, by what is remembered longest. Its likeness is as a scan's."""
        return self.scan(context, box)[0]

    def likenesses(self, context: Context, found: Candidate, others: list[Box]) -> list[float]:
        """For the judge: of what `locate` found, and then of other boxes near it."""
        return [found.likeness, *[0.0] * len(others)]

    def familiarity(self) -> float:
        """For the judge: how alike the last full search's surroundings are to the usual ones, up to 1."""
        return 1.0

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
    """Improves on an appearance's candidates."""

    def refine(
        self, context: Context, appearance: Appearance, candidate: Candidate, frames: float, learn: bool
    ) -> Candidate:
        """Adjust an accepted candidate. `frames` nominal frames have passed since the last one.

        Only here may a refiner change itself. `learn` says whether the target is in plain view.
        """
        return candidate
