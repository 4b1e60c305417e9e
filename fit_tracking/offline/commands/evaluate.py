"""`fit-tracking eval`"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

import cv2

from fit_tracking.offline import arguments
from fit_tracking.offline.arguments import list_of, one_of
from fit_tracking.offline.scoring import datasets, paper, report
from fit_tracking.offline.scoring.clips import HARDER, LOSS_TRIALS, VARIANTS, make_clip
from fit_tracking.offline.scoring.conditions import CONDITIONS
from fit_tracking.offline.scoring.contenders import line_up
from fit_tracking.offline.scoring.evaluation import START_SHIFTS, Heat, another_scene, evaluate
from fit_tracking.offline.scoring.peers import PEERS
from fit_tracking.offline.scoring.sequence import ZEROS, Sequence
from fit_tracking.text import read_lines
from fit_tracking.tracking.registry import PRESETS, TRACKERS

_VARIANT_GROUPS = {"harder": HARDER, "conditions": tuple(CONDITIONS), "loss": LOSS_TRIALS}
_PAPER_THETAS = [0.0, 1.0, 2.0, 3.0, 10.0, 30.0, 100.0]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    trackers, variants = [*TRACKERS, *PEERS], [*VARIANTS, *_VARIANT_GROUPS]
    add = parser.add_argument
    add("dataset", type=Path, help="a sequence, or a folder of them: OTB, VOT, UAV123, GOT-10k, LaSOT or MOT")
    add(
        "--tracker",
        type=list_of(one_of(trackers)),
        default="fit_spot,still",
        metavar="A,B",
        help=f"any of {', '.join(trackers)} (default: %(default)s)",
    )
    add("--theta", type=list_of(arguments.number()), metavar="A,B", help="values of θ (default: 1)")
    add("--preset", type=list_of(one_of(PRESETS)), metavar="A,B", help="default, paper or both")
    arguments.add_options(parser)
    arguments.add_weights(parser)
    add(
        "--starts",
        type=arguments.whole_number(1, len(START_SHIFTS)),
        default=1,
        metavar="N",
        help="average this many first boxes, shifted by a pixel (default: 1)",
    )
    add(
        "--variant",
        type=list_of(one_of(variants)),
        default="plain",
        metavar="A,B",
        help="plain (the default); grey; "
        + "; ".join(f"{group}, for {', '.join(names)}" for group, names in _VARIANT_GROUPS.items()),
    )
    add(
        "--zeros",
        choices=ZEROS,
        default="auto",
        help="what a label of 0,0,0,0 means (default: absent, unless only key frames are labelled)",
    )
    add("--only", type=list_of(str), metavar="A,B", help="these sequences, or a file with one name a line")
    add("--half", choices=("tune", "held-out"), help="the even or the odd sequences, sorted by name")
    add("--paper", action="store_true", help="the paper's preset over a range of θ, beside its Table 1")
    add("--per-sequence", action="store_true", help="print each sequence's scores too")
    add("--json", type=Path, metavar="FILE", help="write every score to this file")
    add(
        "--plots",
        type=Path,
        metavar="FOLDER",
        help="draw success, precision, calibration, speed and θ plots here",
    )
    add(
        "--jobs",
        type=arguments.whole_number(1),
        default=len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        metavar="N",
        help="processes (default: one a core); 1 gives the steadiest fps",
    )
    arguments.add_clock(parser)


def run(args: argparse.Namespace) -> None:
    dataset = datasets.find_sequences(args.dataset, args.zeros)
    sequences = _chosen(dataset, args)
    variants = list(dict.fromkeys(v for name in args.variant for v in _VARIANT_GROUPS.get(name, [name])))
    if args.paper and not ("plain" in variants and any(each.name in paper.PUBLISHED for each in sequences)):
        raise ValueError(
            f"--paper needs the plain variant of the MILTrack videos: {', '.join(paper.PUBLISHED)}"
        )
    for sequence in sequences:
        make_clip(sequence, "plain")  # A fault in the last label file should not come after an hour's work.
    inputs = {path for each in dataset for path in (each.labels, each.pictures)}
    if args.json:
        arguments.check_output(args.json, inputs)
    if args.plots:
        from fit_tracking.offline import plots

        args.plots.mkdir(parents=True, exist_ok=True)
        arguments.check_output(args.plots / "success.png", inputs)

    presets = args.preset or ["paper" if args.paper else "default"]
    thetas = args.theta or (_PAPER_THETAS if args.paper else [1.0])
    contenders = line_up(args.tracker, presets, thetas, args.option, args.weights)
    clock = arguments.CLOCKS[args.clock]
    heats = [
        Heat(sequence, variant, another_scene(sequence, dataset), contenders, args.starts, clock)
        for variant in variants
        for sequence in sequences
    ]
    if not (outcome := evaluate(heats, args.jobs)):
        raise ValueError(f"no sequence suits the variant {variants[0]}")

    if args.json:
        method = {
            "dataset": str(args.dataset),
            "starts": args.starts,
            "clock": args.clock,
            "opencv": cv2.__version__,
        }
        results = list(report.as_json(outcome, dataset))
        with arguments.naming_failures(args.json):
            args.json.write_text(json.dumps(method | {"results": results}) + "\n", encoding="utf-8")
    report.print_report(outcome, dataset, args.per_sequence)
    if args.paper:
        paper.print_table_1(outcome["plain"])
    for variant in outcome:
        if args.plots and variant not in LOSS_TRIALS:
            prefix, note = ("", "") if variant == "plain" else (f"{variant}-", f" ({variant})")
            title = args.dataset.resolve().name + note
            plots.save_evaluation(report.means(outcome[variant]), title, args.plots, prefix)


def _chosen(dataset: list[Sequence], args: argparse.Namespace) -> list[Sequence]:
    chosen = dataset
    if args.only:
        is_file = len(args.only) == 1 and Path(args.only[0]).is_file()
        names = read_lines(Path(args.only[0])) if is_file else args.only
        chosen = datasets.named(dataset, names)
    if args.half:
        chosen = [sequence for sequence in datasets.halves(dataset)[args.half] if sequence in chosen]
    if not chosen:
        raise ValueError("--only and --half leave no sequences")
    return chosen
