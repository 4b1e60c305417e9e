"""Table 1 of "Speeding Up Tracking by Ignoring Features" (Zhang and others, 2014), beside ours."""

from __future__ import annotations

import numpy as np

from fit_tracking.offline.scoring.contenders import Contender
from fit_tracking.offline.scoring.measures import Scores
from fit_tracking.offline.tables import print_table

_METHODS = {"SPOT*": 0.0, "FIT-SPOT*": 1.0}
# ALE and CDR for each method.
PUBLISHED = {
    "Sylvester": ((8.6, 0.85), (8.7, 0.83)),
    "David": ((6.8, 1.00), (4.9, 1.00)),
    "FaceOcc1": ((4.0, 1.00), (4.4, 1.00)),
    "FaceOcc2": ((10.7, 0.97), (10.2, 0.96)),
    "Surfer": ((9.3, 0.66), (9.2, 0.78)),
    "Tiger1": ((5.6, 0.93), (6.9, 0.87)),
    "Tiger2": ((12.8, 0.70), (9.2, 0.75)),
    "Dollar": ((2.8, 1.00), (2.6, 1.00)),
    "Girl": ((12.6, 0.98), (12.0, 0.97)),
}


def print_table_1(by_contender: dict[Contender, dict[str, Scores]]) -> None:
    names = [name for name in PUBLISHED if name in next(iter(by_contender.values()))]
    columns = {}
    for index, (method, theta) in enumerate(_METHODS.items()):
        columns[f"{method}, published"] = [PUBLISHED[name][index] for name in names]
        for contender, scores in by_contender.items():
            if contender.theta == theta and not contender.is_peer:
                columns[contender.name] = [(scores[name].ale, scores[name].cdr) for name in names]
    rows = [{"video": name} for name in (*names, "mean")]
    for heading, pairs in columns.items():
        for row, (ale, cdr) in zip(rows, np.vstack([pairs, np.mean(pairs, axis=0)]), strict=True):
            row[heading] = f"{ale:4.1f} / {cdr:.3f}"
    print_table("The paper's Table 1: ALE in pixels / CDR", rows)
