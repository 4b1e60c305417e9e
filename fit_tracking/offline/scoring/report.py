"""An evaluation as tables and as JSON."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from fit_tracking.offline.scoring.clips import FRAMES_AFTER_GAP, LOSS_TRIALS
from fit_tracking.offline.scoring.contenders import Contender, yardstick
from fit_tracking.offline.scoring.datasets import halves
from fit_tracking.offline.scoring.evaluation import Outcome
from fit_tracking.offline.scoring.intervals import confidence_interval
from fit_tracking.offline.scoring.measures import Scores, combined
from fit_tracking.offline.scoring.sequence import Sequence
from fit_tracking.offline.scoring.trust import CONFIDENT
from fit_tracking.offline.tables import cell, print_table

ByContender = dict[Contender, dict[str, Scores]]
Row = dict[str, str]
Columns = Callable[[Contender, dict[Contender, Scores]], Row]
"""One contender's cells, given everyone's scores."""


def means(by_contender: ByContender) -> dict[Contender, Scores]:
    return {contender: combined(list(scores.values())) for contender, scores in by_contender.items()}


def print_report(outcome: Outcome, dataset: list[Sequence], per_sequence: bool) -> None:
    for variant, by_contender in outcome.items():
        names, mean = list(next(iter(by_contender.values()))), means(by_contender)
        tables: dict[str, Columns] = {"": _accuracy, ": found and score": _trust}
        for note, columns in ({"": _loss_trial} if variant in LOSS_TRIALS else tables).items():
            if per_sequence:
                rows = [
                    {"sequence": name, **row}
                    for name in names
                    for row in _rows(columns, {each: scores[name] for each, scores in by_contender.items()})
                ]
                print_table(f"Each sequence, {variant}{note}", rows)
            rows = _rows(columns, mean)
            if columns is _accuracy:
                rows = [
                    row | _spread(each, by_contender, dataset) for row, each in zip(rows, mean, strict=True)
                ]
            print_table(f"Mean of {len(names)} sequence{'s' * (len(names) != 1)}, {variant}{note}", rows)


def _rows(columns: Columns, scores: dict[Contender, Scores]) -> list[Row]:
    return [{"tracker": contender.name, **columns(contender, scores)} for contender in scores]


def _accuracy(contender: Contender, scores: dict[Contender, Scores]) -> Row:
    each, peer = scores[contender], yardstick(scores)
    exhaustive = scores.get(contender.exhaustive) if contender.exhaustive else None
    return {
        "AUC": cell(each.auc, ".3f"),
        "CDR": cell(each.cdr, ".3f"),
        "ALE": cell(each.ale, ".1f"),
        "features": cell(each.feature_fraction, ".1%"),
        "fps": cell(each.fps, ".0f"),
        f"× {peer.name if peer else ''}": cell(each.fps / scores[peer].fps, ".1f") if peer else "",
        "× θ=0": cell(each.fps / exhaustive.fps, ".2f") if exhaustive else "",
        "boxes unlike θ=0": cell(each.unlike_exhaustive, ".0f"),
    }


def _trust(contender: Contender, scores: dict[Contender, Scores]) -> Row:
    each = scores[contender]
    figures = each.claims.figures()
    return {
        "good": cell(each.good, ".1%"),
        "wrong": cell(each.wrong, ".1%"),
        "found while absent": cell(each.found_while_absent, ".1%"),
        "longest loss, frames": str(each.longest_loss),
        f"score ≥ {CONFIDENT}": cell(figures.get("confident"), ".1%"),
        "of those, on target": cell(figures.get("confident_on_target"), ".1%"),
        "of those, right": cell(figures.get("confident_right"), ".1%"),
        "ROC area": cell(figures.get("roc_area"), ".3f"),
    }


def _loss_trial(contender: Contender, scores: dict[Contender, Scores]) -> Row:
    return {
        "lost in the gap": cell(scores[contender].lost_in_gap, ".1%"),
        f"found within {FRAMES_AFTER_GAP} frames": cell(scores[contender].found_again, ".1%"),
    }


def _spread(contender: Contender, by_contender: ByContender, dataset: list[Sequence]) -> Row:
    row = {
        f"AUC {half}": cell(mean.auc, ".3f")
        for half, mean in _by_half(by_contender[contender], dataset).items()
    }
    found = _intervals(contender, by_contender, dataset)
    if "auc_interval" in found:
        row["AUC, 95%"] = "{:.3f} to {:.3f}".format(*found["auc_interval"])
    if "peer" in found:
        interval = "{:+.3f} ({:+.3f} to {:+.3f})".format(found["auc_gain"], *found["auc_gain_interval"])
        row[f"AUC − {found['peer']}'s (95%)"] = interval
    return row


def _by_half(scores: dict[str, Scores], dataset: list[Sequence]) -> dict[str, Scores]:
    """Nothing unless both halves were run, since one alone is the mean."""
    parts = {
        half: [scores[each.name] for each in members if each.name in scores]
        for half, members in halves(dataset).items()
    }
    return {half: combined(part) for half, part in parts.items()} if all(parts.values()) else {}


def _intervals(contender: Contender, by_contender: ByContender, dataset: list[Sequence]) -> dict[str, Any]:
    """Of the AUC, and of its difference from a peer's on the same sequences."""
    scores, videos = by_contender[contender], {each.name: each.pictures for each in dataset}
    found: dict[str, Any] = {}
    if interval := confidence_interval((videos[name], each.auc) for name, each in scores.items()):
        found["auc_interval"] = interval
    peer = yardstick(by_contender) or next((each for each in by_contender if each.is_peer), contender)
    gains = [(videos[name], each.auc - by_contender[peer][name].auc) for name, each in scores.items()]
    if peer != contender and (interval := confidence_interval(gains)):
        mean = means(by_contender)
        found |= {
            "peer": peer.name,
            "auc_gain": mean[contender].auc - mean[peer].auc,
            "auc_gain_interval": interval,
        }
    return found


def as_json(outcome: Outcome, dataset: list[Sequence]) -> Iterable[dict[str, Any]]:
    for variant, by_contender in outcome.items():
        for contender, mean in means(by_contender).items():
            scores = by_contender[contender]
            settings = {
                "preset": contender.preset,
                "theta": contender.theta,
                "options": dict(contender.options),
            }
            yield {
                "variant": variant,
                "tracker": contender.tracker,
                **({} if contender.is_peer else settings),
                "mean": _plain(mean) | _intervals(contender, by_contender, dataset),
                "calibration": mean.claims.calibration(),
                "halves": {half: _plain(each) for half, each in _by_half(scores, dataset).items()},
                "sequences": {name: _plain(each) for name, each in scores.items()},
            }


def _plain(scores: Scores) -> dict[str, Any]:
    """JSON has no NaN, so what was not measured is left out."""
    values = vars(scores) | {"fps": scores.fps} | scores.claims.figures()
    del values["claims"]
    return {
        key: value
        for key, value in values.items()
        if math.isfinite(sum(value) if isinstance(value, list) else value)
    }
