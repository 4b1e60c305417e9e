"""Fits the judge on the tracker's own runs, mistakes included, over videos that the network has not seen."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fit_tracking.box import Box
from fit_tracking.network.forward import Network
from fit_tracking.network.judge import Clues, Judge
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scoring.clips import Clip, make_clip
from fit_tracking.offline.scoring.conditions import CONDITIONS
from fit_tracking.offline.scoring.sequence import Sequence
from fit_tracking.tracking.registry import create_tracker

_HIDDEN = 16
_ORDINARY = ("plain", "plain", "reversed", "middle", "third", "third", "grey", "loose")
_EVENTFUL = (
    *CONDITIONS,
    "look_alike",
    "turn_away",
    "cut",
    "cut-shifted",
    "covered",
    "hidden",
    "hidden",
    "hidden",
)
_TRACKERS = (*[("fit_spot", 1)] * 10, ("fit_spot", 10), ("fit_spot", 100), ("fct", 1), ("sfct", 1))
"""Names and θs."""
_LONGEST_RUN = 400  # Frames.
_OFF_TARGET, _ON_TARGET = 0.1, 0.3  # IoUs between which a box counts as partly on the target.
_DECAY = 5e-4  # Some dozens of videos are few, however many frames they have.
_ROUGH_WEIGHT, _ROUGH_BIAS = 6.0, -1.5  # Of the network's score, which alone judges the first runs.
_STEPS, _BATCH, _RATE = 1500, 512, 0.02


class Cases(NamedTuple):
    """The boxes that the judge was asked about, one a row."""

    clues: Any
    overlaps: Any
    """Each box's IoU with the target, which is 0 where that is absent."""
    weights: Any


class JudgeModel(nn.Module):
    """`Judge` in PyTorch. It starts as a rough rule, so that the first runs are worth learning from."""

    def __init__(self) -> None:
        super().__init__()
        clues = len(Clues._fields)
        self.hidden, self.out = nn.Linear(clues, _HIDDEN), nn.Linear(clues + _HIDDEN, 1)
        self.out.weight.data.zero_()[0, Clues._fields.index("network_score")] = _ROUGH_WEIGHT
        self.out.get_parameter("bias").data[:] = _ROUGH_BIAS

    def forward(self, clues: Tensor) -> Tensor:
        """Each case's logit."""
        logits: Tensor = self.out(torch.cat([clues, self.hidden(clues).tanh()], dim=-1))
        return logits[..., 0]

    def arrays(self) -> dict[str, Any]:
        return {f"judge.{name}": value.numpy() for name, value in self.state_dict().items()}


class _RecordingJudge(Judge):
    def __init__(self, weights: Mapping[str, Any]) -> None:
        super().__init__(weights)
        self.asked: list[tuple[Clues, Box]] = []

    def probability(self, clues: Clues, box: Box) -> float:
        self.asked.append((clues, box))
        return super().probability(clues, box)


def train_judge(network: Network, sequences: list[Sequence], rounds: int, seed: int) -> JudgeModel:
    """Each round tracks with the last one's judge, and fits a new one to the runs of all."""
    random, model, runs = Random(seed), JudgeModel(), []
    targets = Counter(each.pictures for each in sequences)  # A video counts once, however many it has.
    for number in range(1, rounds + 1):
        for sequence in progress(sequences, f"judge, round {number} of {rounds}", unit="video"):
            for variants in (_ORDINARY, _EVENTFUL):
                other = random.choice(sequences)
                elsewhere = None if other.pictures == sequence.pictures else other
                with contextlib.suppress(ValueError):  # Some videos are too short or too plain for a variant.
                    clip = make_clip(sequence, random.choice(variants), elsewhere)
                    run = record(network, model.arrays(), clip, *random.choice(_TRACKERS))
                    runs.append(run._replace(weights=run.weights / targets[sequence.pictures]))
        if not any(len(each.weights) for each in runs):
            raise ValueError("no held-out video can be tracked: `fit-tracking eval` on them says why")
        torch.manual_seed(seed)
        model = fit(runs)
    return model


def record(network: Network, weights: Mapping[str, Any], clip: Clip, name: str, theta: float) -> Cases:
    """Track with this judge."""
    network = copy.copy(network)
    network.judge = judge = _RecordingJudge(weights)
    tracker = create_tracker(name, theta)
    tracker.network = network
    tracker.init(next(clip.images), clip.first_box)
    clues, overlaps = [], []
    for index, image in enumerate(itertools.islice(clip.images, _LONGEST_RUN), 1):
        judge.asked = []
        tracker.update(image)
        if clip.absent[index] or not np.isnan(clip.truth[index, 0]):
            truth = Box(*np.nan_to_num(clip.truth[index]).tolist())
            clues += [each for each, _ in judge.asked]
            overlaps += [box.iou(truth) for _, box in judge.asked]
    weight = 1 / max(len(clues), 100)  # Long videos count no more than short ones.
    return Cases(
        np.array(clues, np.float32).reshape(-1, len(Clues._fields)),
        np.array(overlaps, np.float32),
        np.full(len(clues), weight, np.float32),
    )


def fit(runs: Iterable[Cases], steps: int = _STEPS) -> JudgeModel:
    """Seed PyTorch first."""
    cases = Cases(*(torch.from_numpy(np.concatenate(part)) for part in zip(*runs, strict=True)))
    on_target = ((cases.overlaps - _OFF_TARGET) / (_ON_TARGET - _OFF_TARGET)).clamp(0, 1)
    model = JudgeModel()
    adam = torch.optim.Adam(model.parameters(), _RATE, fused=True)
    for step, picks in enumerate(
        torch.multinomial(cases.weights, steps * _BATCH, replacement=True).split(_BATCH)
    ):
        adam.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        adam.zero_grad()
        size = model.hidden.weight.square().sum() + model.out.weight.square().sum()
        (_DECAY * size + cross_entropy(model(cases.clues[picks]), on_target[picks])).backward()
        adam.step()
    return model
