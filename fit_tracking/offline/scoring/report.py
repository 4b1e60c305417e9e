"""An evaluation as tables and as JSON."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

from fit_tracking.offline.scoring.clips import FRAMES_AFTER_GAP, LOSS_TRIALS
from fit_tracking.offline.scoring.contenders import Contender, yardstick
from fit_tracking.offline.scoring.evaluation import Outcome
from fit_tracking.offline.scoring.measures import Scores, combined
from fit_tracking.offline.tables import cell, print_table

Halves = dict[str, list[str]]


def means(by_contender: dict[Contender, dict[str, Scores]]) -> dict[Contender, Scores]:
    return {contender: combined(list(scores.values())) for contender, scores in by_contender.items()}


def print_report(outcome: Outcome, halves: Halves, per_sequence: bool) -> None:
    for variant, by_contender in outcome.items():
        names = list(next(iter(by_contender.values())))
        if per_sequence:
            rows = [
                {"sequence": name, **row}
                for name in names
                for row in _rows(variant, {each: scores[name] for each, scores in by_contender.items()})
            ]
            print_table(f"Each sequence, {variant}", rows)
        rows = _rows(variant, means(by_contender))
        if variant not in LOSS_TRIALS:
            for row, scores in zip(rows, by_contender.values(), strict=True):
                row |= {f"AUC {half}": f"{mean.auc:.3f}" for half, mean in _by_half(scores, halves).items()}
        print_table(f"Mean of {len(names)} sequence{'s' * (len(names) != 1)}, {variant}", rows)


def _by_half(scores: dict[str, Scores], halves: Halves) -> dict[str, Scores]:
    """Nothing unless both halves were run, since one alone is the mean."""
    parts = {half: [scores[name] for name in names if name in scores] for half, names in halves.items()}
    return {half: combined(part) for half, part in parts.items()} if all(parts.values()) else {}


def _rows(variant: str, scores: dict[Contender, Scores]) -> list[dict[str, str]]:
    peer = yardstick(scores)
    rows = []
    for contender, each in scores.items():
        row = {"tracker": contender.name}
        if variant in LOSS_TRIALS:
            row["lost in the gap"] = cell(each.lost_in_gap, ".1%")
            row[f"found within {FRAMES_AFTER_GAP} frames"] = cell(each.found_again, ".1%")
        else:
            exhaustive = scores.get(contender.exhaustive) if contender.exhaustive else None
            row |= {
                "AUC": cell(each.auc, ".3f"),
                "CDR": cell(each.cdr, ".3f"),
                "ALE": cell(each.ale, ".1f"),
                "features": cell(each.feature_fraction, ".1%"),
                "fps": cell(each.fps, ".0f"),
                f"× {peer.name if peer else ''}": cell(each.fps / scores[peer].fps, ".1f") if peer else "",
                "× θ=0": cell(each.fps / exhaustive.fps, ".2f") if exhaustive else "",
                "boxes unlike θ=0": cell(each.unlike_exhaustive, ".0f"),
                "right, not found": cell(each.missed, ".1%"),
            }
        rows.append(row)
    return rows


def as_json(outcome: Outcome, halves: Halves) -> Iterable[dict[str, Any]]:
    for variant, by_contender in outcome.items():
        for contender, scores in by_contender.items():
            settings = {
                "preset": contender.preset,
                "theta": contender.theta,
                "options": dict(contender.options),
            }
            yield {
                "variant": variant,
                "tracker": contender.tracker,
                **({} if contender.is_peer else settings),
                "mean": _plain(combined(list(scores.values()))),
                "halves": {half: _plain(mean) for half, mean in _by_half(scores, halves).items()},
                "sequences": {name: _plain(each) for name, each in scores.items()},
            }


def _plain(scores: Scores) -> dict[str, Any]:
    """JSON has no NaN, so what was not measured is left out."""
    values = dataclasses.asdict(scores) | {"fps": scores.fps, "missed": scores.missed}
    return {key: value for key, value in values.items() if isinstance(value, list) or math.isfinite(value)}
