"""`fit-tracking train-network`"""

from __future__ import annotations

import argparse
import functools
from pathlib import Path

from fit_tracking.offline import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    folders = {"type": Path, "nargs": "+", "action": "extend", "default": [], "metavar": "FOLDER"}
    add("--videos", **folders, help="labelled sequences, as `eval` reads them")  # type: ignore[arg-type]
    add("--stills", **folders, help="images with YOLO, VOC or Caltech labels, or masks")  # type: ignore[arg-type]
    add("--held-out", **folders, help="other sequences, to fit the judge on")  # type: ignore[arg-type]
    add("--rounds", type=arguments.whole_number(1, 100), default=4, metavar="N", help="of that (default: 4)")
    add(
        "--steps",
        type=arguments.whole_number(0, 10**8),
        default=50_000,
        metavar="N",
        help="batches of 32 pairs, in all (default: 50000)",
    )
    add("--seed", type=arguments.whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0")
    add("--bfloat16", action="store_true", help="faster where the processor has it, slower elsewhere")
    add("--start", type=Path, metavar="FILE", help="weights to go on from (default: random ones)")
    add("--output", type=Path, required=True, metavar="FILE", help="the weights, as .npz")
    add(
        "--work",
        type=Path,
        metavar="FOLDER",
        help="for prepared images and the checkpoint that a second run resumes from (default: FILE.work)",
    )


def run(args: argparse.Namespace) -> None:
    try:
        from fit_tracking.offline.training.judging import train_judge
        from fit_tracking.offline.training.run import load_tracks, new_model, save, train
    except ModuleNotFoundError as error:
        raise ImportError(f'{error}: install the extra, with pip install ".[network]"') from None
    from fit_tracking.network.forward import load_network
    from fit_tracking.offline.scoring.datasets import find_sequences
    from fit_tracking.offline.training.pairs import Pairs

    arguments.check_output(args.output)
    if not (args.steps or args.start):
        raise ValueError("--steps 0 only fits the judge, so it needs the weights of --start")
    held_out = [sequence for folder in args.held_out for sequence in find_sequences(folder)]
    seen = {sequence.pictures for folder in args.videos for sequence in find_sequences(folder)}
    if both := [sequence.name for sequence in held_out if sequence.pictures in seen]:
        raise ValueError(
            f"{both[0]} is in both --videos and --held-out: the judge would trust the network too far"
        )
    model, judge = new_model(args.seed, args.start)
    if args.steps:
        work = args.work or args.output.with_name(f"{args.output.name}.work")
        work.mkdir(exist_ok=True)
        pairs = Pairs(load_tracks(args.videos, args.stills, work))
        keep = functools.partial(save, judge=judge, path=args.output)
        model = train(model, pairs, args.steps, args.seed, args.bfloat16, work, keep)
    save(model, judge, args.output)
    if held_out:
        save(model, train_judge(load_network(args.output), held_out, args.rounds, args.seed), args.output)
