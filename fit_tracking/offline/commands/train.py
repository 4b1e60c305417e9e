"""`fit-tracking train`"""

from __future__ import annotations

import argparse
from pathlib import Path

from fit_tracking.offline import arguments
from fit_tracking.offline.progress import progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="JPEGImages/, Annotations/ and, if you have them, lists in ImageSets/Main/")
    add("--class", dest="class_id", required=True, metavar="NAME", help="the model's class_id")
    add(
        "--label",
        default="",
        metavar="NAME",
        help="the objects' name in the annotations (default: the class)",
    )
    add(
        "--aspects",
        type=arguments.whole_number(1, 8),
        default=1,
        metavar="N",
        help="shapes of box to learn; each gives a root and its mirror (default: 1)",
    )
    add("--seed", type=arguments.whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0")
    add("--output", type=Path, required=True, metavar="FILE", help="the model, as .npz")


def run(args: argparse.Namespace) -> None:
    from fit_tracking.class_models.precision import model_precision
    from fit_tracking.class_models.training import train
    from fit_tracking.class_models.voc import read_examples

    arguments.check_output(args.output, [args.folder / "JPEGImages"])
    examples, tests = (
        read_examples(args.folder, args.class_id, split, args.label) for split in ("train", "test")
    )
    model = train(examples, args.class_id, args.aspects, progress, args.seed)
    model.save(args.output)
    print(f"{args.output}: {len(model.roots)} roots for {model.class_id}, threshold {model.threshold:.2f}")
    if tests:
        precision = model_precision(model, progress(tests, "test"))
        print(f"average precision on {len(tests)} test images: {precision:.3f}")
