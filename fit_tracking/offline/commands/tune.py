"""`fit-tracking tune`"""

from __future__ import annotations

import argparse
import itertools
import json
import logging
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from fit_tracking.box import Box
from fit_tracking.offline import arguments
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scoring.contenders import Contender, line_up
from fit_tracking.offline.scoring.labels import read_labels
from fit_tracking.offline.scoring.measures import Scores, score
from fit_tracking.offline.scoring.race import race
from fit_tracking.offline.selection import choose_box
from fit_tracking.offline.sources import Source, open_source
from fit_tracking.offline.tables import print_table

_THETAS = [0.0, 1.0, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0, 1000.0]
_AS_ACCURATE = 0.02
_log = logging.getLogger("fit_tracking")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_source(parser)
    add = parser.add_argument
    add(
        "--box",
        type=arguments.box,
        metavar="X,Y,W,H",
        help="the target (default: the first label, or you draw it)",
    )
    add(
        "--labels",
        type=Path,
        metavar="FILE",
        help="x,y,w,h for each frame; without it, θ = 0 is the reference",
    )
    arguments.add_tracker(parser)
    limit = parser.add_mutually_exclusive_group().add_argument
    limit("--fps", type=arguments.number(1e-3), help="the frame rate to keep up with")
    limit("--budget-ms", type=arguments.number(1e-3), metavar="MS", help="the tracking time allowed a frame")
    add("--plot", type=Path, metavar="FILE", help="draw accuracy and milliseconds against θ, as .png or .svg")


def run(args: argparse.Namespace) -> None:
    source = open_source(args.source, args.topic, args.start)
    if args.plot:
        from fit_tracking.offline import plots

        arguments.check_output(args.plot, source.files, plots.SUFFIXES)
    sweep = _sweep(source, args)
    budget_ms = args.budget_ms or (args.fps and 1000 / args.fps)
    chosen, accuracy = _choose(sweep, budget_ms), "AUC" if args.labels else "agreement with θ = 0 (AUC)"
    rows = [
        {"θ": f"{each.theta:g}", accuracy: f"{scores.auc:.3f}", "ms a frame": f"{1000 / scores.fps:.3f}"}
        for each, scores in sweep.items()
    ]
    with redirect_stdout(sys.stderr):  # Standard output is the parameter file.
        print_table(f"{chosen.family} on {args.source}", rows)
    if args.plot:
        plots.save_tuning(sweep, accuracy, budget_ms, chosen, args.plot)
    if budget_ms and 1000 / sweep[chosen].fps > budget_ms:
        raise ValueError(f"no θ fits {budget_ms:.3g} ms: the fastest takes {1000 / sweep[chosen].fps:.3g} ms")
    values = {"tracker": args.tracker, "preset": args.preset, "theta": chosen.theta, **dict(args.option)}
    print(
        "/**:\n  ros__parameters:",
        *(f"    {name}: {json.dumps(value)}" for name, value in values.items()),
        sep="\n",
    )


def _sweep(source: Source, args: argparse.Namespace) -> dict[Contender, Scores]:
    labels = args.labels and read_labels(args.labels, one_based="_rect" in args.labels.name.lower())
    indices: list[int] = []
    numbered = progress(
        itertools.islice(source.shots, args.frames), total=args.frames or source.length, unit="frame"
    )
    frames = (indices.append(shot.number) or shot.frame for shot in numbered)  # type: ignore[func-returns-value]
    if (first := next(frames, None)) is None:
        raise ValueError(f"{args.source} has no frame {args.start}")
    if args.labels and not args.box and (len(labels) <= args.start or np.isnan(labels[args.start, 0])):
        raise ValueError(f"{args.labels} has no box for frame {args.start}: give --box")
    box = args.box or (Box(*labels[args.start].tolist()) if args.labels else choose_box(first.bgr))
    contenders = line_up([args.tracker], [args.preset], _THETAS, args.option)
    runs = race(
        [(each.create(), box) for each in contenders],
        itertools.chain([first], frames),
        arguments.CLOCKS["wall"],
    )
    if runs[0].refusal:
        raise ValueError(runs[0].refusal)
    if len(indices) < 2:
        raise ValueError(f"{args.source} needs at least two frames")
    if args.labels and (indices[-1] >= len(labels) or (not args.frames and indices[-1] + 1 != len(labels))):
        raise ValueError(
            f"{args.labels} has {len(labels)} rows, but {args.source} has {indices[-1] + 1} frames"
        )
    if args.labels and args.frames and source.length and len(labels) != source.length:
        _log.warning(
            "%s has %d rows for %d frames: they are taken as frame 0, 1, 2 and so on",
            args.labels,
            len(labels),
            source.length,
        )
    truth = labels[indices] if args.labels else runs[0].boxes
    if np.isnan(truth[1:]).all():
        raise ValueError(f"{args.labels} has no box after frame {args.start}")
    return {contender: score(each, truth) for contender, each in zip(contenders, runs, strict=True)}


def _choose(sweep: dict[Contender, Scores], budget_ms: float | None) -> Contender:
    """The lowest θ that fits a budget or, with none, the highest before accuracy falls."""
    sweep = {each: scores for each, scores in sweep.items() if each.theta}
    if budget_ms:
        fastest = max(sweep, key=lambda each: sweep[each].fps)
        return next((each for each, scores in sweep.items() if 1000 / scores.fps <= budget_ms), fastest)
    exact = next(iter(sweep.values())).auc
    return list(itertools.takewhile(lambda each: sweep[each].auc >= exact - _AS_ACCURATE, sweep))[-1]
