"""How far a mean over these videos may be from the mean over others like them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

_RESAMPLES = 10_000
_FEWEST_VIDEOS = 5
"""With fewer, resampling gives an interval that is far too narrow."""


def confidence_interval(values: Iterable[tuple[Hashable, float]]) -> list[float] | None:
    """The 95% percentile bootstrap of the mean. Each value comes with its video, which is drawn whole."""
    videos: dict[Hashable, list[float]] = defaultdict(list)
    for video, value in values:
        if not math.isnan(value):
            videos[video].append(value)
    if len(videos) < _FEWEST_VIDEOS:
        return None
    sums, counts = np.array([(sum(each), len(each)) for each in videos.values()]).T
    draws = np.random.default_rng(0).integers(len(videos), size=(_RESAMPLES, len(videos)))
    return list(map(float, np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), (2.5, 97.5))))
