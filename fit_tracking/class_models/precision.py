"""Average precision, as PASCAL VOC has defined it since 2010."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from fit_tracking.box import Box
from fit_tracking.class_models.model import Model
from fit_tracking.class_models.scan import Scanner
from fit_tracking.class_models.voc import Example
from fit_tracking.search.fit import Rule

_MATCH = 0.5
_SCORES_RANKED = 2.0


def model_precision(model: Model, examples: Iterable[Example]) -> float:
    """Over an exhaustive scan of each image, from its own size down."""
    scanner, rule = Scanner(model, benchmark=True), Rule.of(0, 1)
    scans = (
        (each, scanner.detect(each.frame(), rule, model.threshold - _SCORES_RANKED, 1.0)) for each in examples
    )
    return average_precision((each, [(hit.box, hit.score) for hit in hits]) for each, hits in scans)


def average_precision(results: Iterable[tuple[Example, list[tuple[Box, float]]]]) -> float:
    """Each image with its detections and their scores."""
    ranked, objects = [], 0
    for example, detections in results:
        objects += len(example.boxes)
        unclaimed = set(example.boxes)
        for box, score in sorted(detections, key=lambda each: -each[1]):
            nearest = max(example.boxes + example.ignored, key=box.iou, default=None)
            if nearest is None or box.iou(nearest) < _MATCH:
                ranked.append((score, False))
            elif nearest not in example.ignored:
                ranked.append((score, nearest in unclaimed))
                unclaimed.discard(nearest)
    right = np.array([right for _, right in sorted(ranked, key=lambda each: -each[0])], bool)
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][right].sum() / objects)
