"""Fit the numbers of `Steering` to whole runs, by an evolution strategy, and print them.

    python benchmarks/steering.py FOLDER [FOLDER ...] [--network FILE] [--rounds N]

Each clip is tracked with the numbers nudged one way and the opposite way, and they move towards the better.
Fitting single frames does not work: a step that is best for one frame often feeds a drift over many.
"""

from __future__ import annotations

import argparse
import itertools
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from fit_tracking.appearance.learned import LearnedAppearance
from fit_tracking.appearance.steering import Steering
from fit_tracking.offline.scoring.clips import make_clip
from fit_tracking.offline.scoring.datasets import find_sequences
from fit_tracking.offline.scoring.measures import score
from fit_tracking.offline.scoring.race import race
from fit_tracking.offline.scoring.sequence import Sequence
from fit_tracking.tracking.methods import FitSpot, FitSpotOptions
from fit_tracking.tracking.track import Parts

VARIANTS = ("plain", "plain", "reversed", "middle", "third", "grey")
LONGEST_RUN = 300  # Frames.
NUDGE = 0.3  # The spread of the log of each number.
RATE = 6.0  # From a round's mean gain in AUC to a step in those logs.


class Steered(FitSpot):
    """`fit_spot` with other numbers."""

    def __init__(self, steering: Steering, network: str) -> None:
        super().__init__(FitSpotOptions(network=network))
        self.steering = steering

    def parts(self) -> Parts:
        parts = super().parts()
        assert isinstance(parts.appearance, partial)
        online, teaming = parts.appearance.args
        return parts._replace(
            appearance=partial(LearnedAppearance, online, teaming._replace(steering=self.steering))
        )


def fit(sequences: list[Sequence], network: str, seed: int = 0) -> Iterator[tuple[Steering, float]]:
    """After each round over the sequences: the numbers, and the round's mean AUC."""
    random, logs = np.random.default_rng(seed), np.log(Steering())
    while True:
        steps, aucs = [], []
        for sequence in sequences:
            clip = make_clip(sequence, random.choice(VARIANTS))
            nudge = random.choice((-1, 1), len(logs))
            trackers = [
                Steered(Steering(*np.exp(logs + NUDGE * each).tolist()), network) for each in (nudge, -nudge)
            ]
            images = itertools.islice(clip.images, LONGEST_RUN)
            runs = race([(each, clip.first_box) for each in trackers], images, time.process_time)
            one, other = (score(run, clip.truth[:LONGEST_RUN]).auc for run in runs)
            steps.append((one - other) * nudge)
            aucs.append((one + other) / 2)
        logs = logs + RATE * np.nanmean(steps, axis=0)
        yield Steering(*np.exp(logs).round(3).tolist()), float(np.nanmean(aucs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+", help="sequences that the network was not trained on")
    parser.add_argument("--network", default="", help="its weights (default: the shipped ones)")
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()
    rounds = fit([each for folder in args.folders for each in find_sequences(folder)], args.network)
    for steering, auc in itertools.islice(rounds, args.rounds):
        print(f"AUC {auc:.3f}: {steering}", flush=True)
