"""Learns a mixture of root filters: components by aspect, mirrors, latent places and hard negatives."""

from __future__ import annotations

import dataclasses
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.class_models.model import Model, Root, mirror
from fit_tracking.class_models.roots import Grid
from fit_tracking.class_models.scan import Scanner
from fit_tracking.class_models.voc import Example
from fit_tracking.compiled.arrays import Floats
from fit_tracking.features.hog import DEPTH, UNIT
from fit_tracking.frames.frame import Frame
from fit_tracking.search.fit import Rule

try:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC
except ImportError as error:
    raise ImportError(f"training needs scikit-learn ({error}): pip install scikit-learn") from None

Progress = Callable[[Sequence[Any], str], Iterable[Any]]

_CELL, _CONTEXT, _OBJECT_CELLS = 6, 1, 54
_ROUNDS = 4
_DISTANT_CELL, _DISTANT_BLUR, _GREY_SHARE = 4.0, 0.6, 0.3
_SVM_C = 0.004
_SMALLEST_OBJECT = 0.5
"""Of the root's size: a smaller object is mostly blur."""
_LATENT_OVERLAP, _LATENT_SCALES = 0.7, (0.9, 1.0, 1.1)
_BACKGROUNDS_AN_IMAGE, _KEPT_BACKGROUNDS = 12, 20000
_FALSE_ALARMS = 0.012
"""The share of images without the class on which the threshold lets something through."""
_LOWEST_THRESHOLD = -0.7
_HELD_BACK = 5
_FEWEST = 5
_EXHAUSTIVE = Rule.of(0, 1)


def train(examples: list[Example], class_id: str, aspects: int, progress: Progress, seed: int = 0) -> Model:
    """The model has `aspects` roots, each followed by its mirror."""
    positives, negatives = (
        [each for each in examples if each.boxes],
        [each for each in examples if each.is_negative],
    )
    boxes = [box for each in positives for box in each.boxes]
    if len(boxes) < _FEWEST * aspects or len(negatives) < _FEWEST:
        raise ValueError(
            f"training needs at least {_FEWEST * aspects} objects and {_FEWEST} images without any; "
            f"there are {len(boxes)} and {len(negatives)}"
        )
    held_back = negatives[::_HELD_BACK]
    negatives = [each for index, each in enumerate(negatives) if index % _HELD_BACK]
    model, rng = _blank_model(class_id, boxes, aspects), np.random.default_rng(seed)
    pools: list[list[Floats]] = [[] for _ in range(aspects)]
    for turn in range(_ROUNDS + 1):
        stage = f"round {turn + 1} of {_ROUNDS + 1}"
        objects = _objects(model, progress(positives, f"{stage}: objects"), rng, latent=turn > 0)
        scanner = Scanner(model)
        # Early models fire everywhere, so a few images give them enough to learn from.
        for example in progress(negatives[:: 3 if turn < 2 else 1], f"{stage}: backgrounds"):
            frame, shrink = example.frame(), _DISTANT_CELL / _CELL
            for view, step in ((frame, 1.0), (_distant(frame, shrink, rng), shrink)):
                for pair, found in enumerate(_backgrounds(scanner, view, step, rng if turn == 0 else None)):
                    pools[pair] += found
        roots: list[Root] = []
        for pair in progress(range(aspects), f"{stage}: SVM"):
            if len(objects[pair]) < 2 or not pools[pair]:
                raise ValueError("there are too few objects or backgrounds of the roots' size to train on")
            samples = np.array(objects[pair])
            root, pools[pair] = _fit(samples if turn else _facing_one_way(samples), pools[pair], seed)
            roots += [root, root.mirrored()]
        model = dataclasses.replace(model, roots=tuple(roots))
    return dataclasses.replace(model, threshold=_threshold(model, progress(held_back, "threshold")))


def _blank_model(class_id: str, boxes: list[Box], aspects: int) -> Model:
    roots = []
    for group in np.array_split(np.sort([box.w / box.h for box in boxes]), aspects):
        aspect = min(max(float(np.median(group)), 1 / 6), 6)
        sides = (round(math.sqrt(_OBJECT_CELLS * each)) + 2 * _CONTEXT for each in (1 / aspect, aspect))
        roots += [Root(np.zeros((*sides, DEPTH), np.float32), 0.0)] * 2
    return Model(class_id, _CELL, _CONTEXT, 0.0, tuple(roots))


def _features(model: Model, grid: Grid, root: int, row: int, column: int) -> Floats:
    """Mirrored for a mirrored root, so that a pair shares its examples."""
    rows, columns, _ = model.roots[root].weights.shape
    cells = grid.hog.inner[row : row + rows, column : column + columns].astype(np.float32) / np.float32(UNIT)
    return mirror(cells) if root % 2 else cells


def _objects(
    model: Model, examples: Iterable[Example], rng: np.random.Generator, latent: bool
) -> list[list[Floats]]:
    """Each object's features under its best root: by aspect at first, then by score among those that fit."""
    pairs = range(len(model.roots) // 2)
    grids = [Grid(model, *model.roots[2 * pair].weights.shape[:2]) for pair in pairs]
    shifts = list(itertools.product((-0.4, 0, 0.4), repeat=2)) if latent else [(0, 0)]
    found: list[list[Floats]] = [[] for _ in pairs]
    for example in examples:
        for frame, box in _views(example, rng):
            choices = []
            for pair, grid in enumerate(grids):
                fitting = math.sqrt(box.area / math.prod(model.object_cells(2 * pair))) / model.cell
                for scale, (dx, dy) in itertools.product(_LATENT_SCALES if latent else (1.0,), shifts):
                    size = fitting * scale * model.cell
                    cx, cy = box.center[0] + dx * size, box.center[1] + dy * size
                    rows, columns = model.object_cells(2 * pair)
                    overlap = Box.around(cx, cy, columns * size, rows * size).iou(box)
                    if fitting < _SMALLEST_OBJECT or (latent and overlap < _LATENT_OVERLAP):
                        continue
                    grid.look(frame, cx, cy, fitting * scale)
                    weights, bias = model.roots[2 * pair]
                    for root in (2 * pair, 2 * pair + 1):
                        features = _features(model, grid, root, 0, 0)
                        choices.append((float(np.vdot(weights, features)) + bias + overlap, pair, features))
            if choices:
                _, pair, features = max(choices, key=lambda choice: choice[0])
                found[pair].append(features)
    return found


def _views(example: Example, rng: np.random.Generator) -> Iterator[tuple[Frame, Box]]:
    """Each object as photographed, and as a video shows a distant one: small, soft, and at times grey."""
    frame = example.frame()
    for box in example.boxes:
        yield frame, box
        shrink = _DISTANT_CELL * math.sqrt(_OBJECT_CELLS / box.area)
        if shrink < 1:
            yield _distant(frame, shrink, rng), box.scaled(shrink, shrink)


def _distant(frame: Frame, shrink: float, rng: np.random.Generator) -> Frame:
    small = cv2.resize(frame.bgr(), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    _, packed = cv2.imencode(
        ".jpg", cv2.GaussianBlur(small, (0, 0), _DISTANT_BLUR), [cv2.IMWRITE_JPEG_QUALITY, 60]
    )
    grey = rng.random() < _GREY_SHARE
    return Frame(np.atleast_3d(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR)))


def _facing_one_way(samples: Floats) -> Floats:
    """Mirror the samples that lie on one side of their main left-right difference."""
    mirrored = mirror(samples)
    differences = (samples - mirrored).reshape(len(samples), -1)
    sides = np.linalg.eigh(differences @ differences.T)[1][:, -1]
    return np.where((sides * sides[0] > 0)[:, None, None, None], samples, mirrored)


def _backgrounds(
    scanner: Scanner, frame: Frame, first_step: float, rng: np.random.Generator | None
) -> list[list[Floats]]:
    """For each pair of roots, random windows if given `rng`, or else the ones that it gets most wrong."""
    model = scanner.model
    found: list[list[tuple[float, Floats]]] = [[] for _ in model.roots[::2]]
    for grid in scanner.levels(frame, first_step):
        windows: list[tuple[Any, ...]]
        if rng:
            roots = [
                (root, places.starts.shape) for root, places in enumerate(grid.places) if places.starts.size
            ]
            windows = [(rng.random(), root, *rng.integers(shape)) for root, shape in roots]
        else:
            hits = scanner.hits(grid, _EXHAUSTIVE, -1.0, _BACKGROUNDS_AN_IMAGE // 3)
            windows = [(hit.score, hit.root, row, column) for hit, row, column in hits]
        for score, root, row, column in windows:
            found[root // 2].append((score, _features(model, grid, root, row, column)))
    worst = (sorted(each, key=lambda window: -window[0])[:_BACKGROUNDS_AN_IMAGE] for each in found)
    return [[features for _, features in each] for each in worst]


def _fit(objects: Floats, backgrounds: list[Floats], seed: int) -> tuple[Root, list[Floats]]:
    """A root, and the hardest backgrounds."""
    samples: NDArray[Any] = np.concatenate([objects, backgrounds]).reshape(-1, objects[0].size)
    mean, is_object = samples.mean(axis=0), np.arange(len(samples)) < len(objects)
    svm = LinearSVC(
        C=_SVM_C,
        loss="hinge",
        dual=True,
        intercept_scaling=10,
        class_weight={True: 2},
        tol=0.05,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(samples - mean, is_object)
    weights = svm.coef_[0].astype(np.float32)
    bias = float(svm.intercept_[0] - weights @ mean)
    scores = samples[len(objects) :] @ weights + bias
    kept = [backgrounds[index] for index in np.argsort(-scores)[:_KEPT_BACKGROUNDS]]
    return Root(weights.reshape(objects[0].shape), bias), kept


def _threshold(model: Model, negatives: Iterable[Example]) -> float:
    scanner = Scanner(model)
    best = [
        next((hit.score for hit in scanner.detect(each.frame(), _EXHAUSTIVE, -1.0)), -1.0)
        for each in negatives
    ]
    return max(float(np.quantile(best, 1 - _FALSE_ALARMS)), _LOWEST_THRESHOLD)
