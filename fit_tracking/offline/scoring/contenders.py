"""The trackers and settings that one run compares."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from fit_tracking.box import Box
from fit_tracking.frames.frame import Pixels
from fit_tracking.offline.scoring.peers import PEERS, create_peer
from fit_tracking.tracking.registry import create_tracker
from fit_tracking.tracking.result import Result


class Follower(Protocol):
    """What our trackers and the peers have in common."""

    def compile(self) -> None: ...
    def init(self, image: Pixels, box: Box) -> object: ...
    def update(self, image: Pixels) -> Result: ...


@dataclasses.dataclass(frozen=True)
class Contender:
    tracker: str
    preset: str = "default"
    theta: float = 1.0
    options: tuple[tuple[str, Any], ...] = ()
    weights: Path | None = None

    @property
    def is_peer(self) -> bool:
        return self.tracker in PEERS

    @property
    def family(self) -> str:
        """The name without θ."""
        return self.tracker if self.preset == "default" else f"{self.tracker} {self.preset}"

    @property
    def name(self) -> str:
        return self.tracker if self.is_peer else f"{self.family} θ={self.theta:g}"

    @property
    def exhaustive(self) -> Contender | None:
        """The same tracker at θ = 0, if that is another one."""
        return dataclasses.replace(self, theta=0.0) if self.theta else None

    def create(self) -> Follower:
        """A new tracker, loaded so that nothing is left to compile while it is timed."""
        follower: Follower
        if self.is_peer:
            follower = create_peer(self.tracker, self.weights)
        else:
            follower = create_tracker(self.tracker, self.theta, self.preset, **dict(self.options))
        follower.compile()
        return follower


def line_up(
    trackers: Iterable[str],
    presets: list[str],
    thetas: list[float],
    options: Iterable[tuple[str, Any]] = (),
    weights: Path | None = None,
) -> list[Contender]:
    """Each of our trackers at every preset and θ, and each peer once. Raises if one cannot be made."""
    contenders = []
    for name in trackers:
        if name in PEERS:
            contenders.append(Contender(name, weights=weights))
        else:
            contenders += [Contender(name, p, theta, tuple(options)) for p in presets for theta in thetas]
    for contender in contenders:
        contender.create()
    return contenders


def yardstick(contenders: Iterable[Contender]) -> Contender | None:
    """The peer that speeds are given against: the first one that does any work."""
    return next((each for each in contenders if each.is_peer and each.tracker != "still"), None)
