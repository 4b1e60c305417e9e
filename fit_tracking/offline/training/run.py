"""The training loop, which resumes from its last checkpoint."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import Tensor

from fit_tracking.network.forward import load_network
from fit_tracking.network.weights import parse_weights, write_weights
from fit_tracking.offline.progress import progress
from fit_tracking.offline.training.cutouts import Track, still_tracks, video_tracks
from fit_tracking.offline.training.judging import JudgeModel
from fit_tracking.offline.training.losses import best_overlap, loss
from fit_tracking.offline.training.model import Model
from fit_tracking.offline.training.pairs import Pairs

_TEMPLATES = 16
"""In a batch."""
_WARM_UP_STEPS = 100
_COOLING_SHARE = 0.8
"""Of the steps, over which the rate falls to nothing."""
_MUON_RATE, _MUON_DECAY, _MOMENTUM = 0.002, 0.035, 0.95
_ADAM_RATE = 0.0004
_AVERAGE_RATE = 0.004
"""The weights that are saved are a running average, which is good at every checkpoint."""
_STEPS_A_CHECKPOINT = 500


def load_tracks(videos: Iterable[Path], stills: Iterable[Path], work: Path) -> list[Track]:
    """Each folder is cut out once, and kept in `work`."""
    readers: list[tuple[Callable[[Path], Iterable[Track]], Path]] = [(video_tracks, each) for each in videos]
    tracks: list[Track] = []
    for read, folder in readers + [(still_tracks, each) for each in stills]:
        kept = work / f"{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:12]}.cutouts"
        if not kept.exists():
            unfinished = kept.with_suffix(".unfinished")
            unfinished.write_bytes(pickle.dumps(list(read(folder))))
            unfinished.replace(kept)
        with kept.open("rb") as file:
            tracks += pickle.load(file)
    if len(tracks) < 2:
        raise ValueError(f"training needs at least two labelled objects, and the folders have {len(tracks)}")
    return tracks


def new_model(seed: int, start: Path | None) -> tuple[Model, JudgeModel]:
    """With the weights of `start`, or random ones. From here on, training keeps to one core."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    model, judge = Model(), JudgeModel()
    if start:
        load_network(start)  # It says what is wrong with a file.
        arrays = parse_weights(start.read_bytes())
        for part, prefix in ((model, ""), (judge, "judge.")):
            part.load_state_dict(
                {name: torch.from_numpy(arrays[prefix + name]) for name in part.state_dict()}
            )
    return model, judge


def save(model: Model, judge: JudgeModel, path: Path) -> None:
    """As one weights file."""
    write_weights({name: value.numpy() for name, value in model.state_dict().items()} | judge.arrays(), path)


@contextlib.contextmanager
def _without_denormals() -> Iterator[None]:
    """They slow a step many times over. The setting is the whole thread's, so it is put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def train(
    model: Model, pairs: Pairs, steps: int, seed: int, bfloat16: bool,
    work: Path, keep: Callable[[Model], None],
) -> Model:  # fmt: skip
    """At each checkpoint, `keep` gets the best weights so far, and standard output a line."""
    checkpoint = work / "checkpoint.pt"
    average = copy.deepcopy(model)
    hidden = {name: each for name, each in model.named_parameters() if each.ndim == 4 and "out." not in name}
    momenta = {name: torch.zeros_like(each) for name, each in hidden.items()}
    adam = torch.optim.Adam(
        [each for name, each in model.named_parameters() if name not in hidden], fused=True
    )
    done = 0
    parts: tuple[Any, ...] = model, average, adam
    if checkpoint.exists():
        done, momenta, states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    losses: list[float] = []
    overlaps: list[float] = []
    for step in progress(range(done + 1, steps + 1), "training", unit="step"):
        templates, searches, *labels = map(torch.from_numpy, pairs.batch((seed << 32) + step, _TEMPLATES))
        with torch.autocast("cpu", enabled=bfloat16):
            outputs, masks = (each.float() for each in model(templates, searches))
        model.zero_grad()
        (error := loss(outputs, masks, *labels)).backward()
        rate = min(step / _WARM_UP_STEPS, 1, 0.02 + (1 - step / steps) / _COOLING_SHARE)
        adam.param_groups[0]["lr"] = _ADAM_RATE * rate
        with torch.no_grad(), torch.autocast("cpu", enabled=bfloat16):
            adam.step()
            for name, weights in hidden.items():
                _muon_step(weights, momenta[name], _MUON_RATE * rate)
            for mean, weights in zip(average.parameters(), model.parameters(), strict=True):
                mean.lerp_(weights, max(_AVERAGE_RATE, 5 / (step + 4)))
            losses.append(float(error))
            if step % 4 == 0 or not overlaps:
                overlaps.append(best_overlap(outputs, *labels[:2]))
        if step % _STEPS_A_CHECKPOINT == 0 or step == steps:
            unfinished = work / "checkpoint.unfinished"
            torch.save((step, momenta, [part.state_dict() for part in parts]), unfinished)
            unfinished.replace(checkpoint)
            keep(average)
            mean_loss, mean_overlap = sum(losses) / len(losses), sum(overlaps) / len(overlaps)
            print(f"step {step}: loss {mean_loss:.3f}, IoU {mean_overlap:.3f}", flush=True)
            losses, overlaps = [], []
    return average


def _muon_step(weights: Tensor, momentum: Tensor, rate: float) -> None:
    """Muon (Jordan and others): a momentum step whose singular values are all near 1.

    PyTorch's own takes no convolutions, and always works in bfloat16, which most processors only emulate.
    """
    assert weights.grad is not None
    momentum.lerp_(weights.grad, 1 - _MOMENTUM)
    direction = weights.grad.lerp(momentum, _MOMENTUM).permute(0, 2, 3, 1)
    matrix = direction.reshape(len(weights), -1)
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    weights.mul_(1 - rate * _MUON_DECAY).sub_(matrix.reshape(direction.shape).permute(0, 3, 1, 2), alpha=rate)
