"""`fit-tracking import`"""

from __future__ import annotations

import argparse
from pathlib import Path

from fit_tracking.offline import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("published", type=Path, help="a .mat file of voc-release 4 or 5, or an .xml file of OpenCV's DPM")
    add("--class", dest="class_id", default="", metavar="NAME", help="the class_id (default: the file's own)")
    add("--output", type=Path, required=True, metavar="FILE", help="the model, as .npz")


def run(args: argparse.Namespace) -> None:
    from fit_tracking.class_models.published import import_model

    arguments.check_output(args.output, [args.published])
    model = import_model(args.published, args.class_id)
    model.save(args.output)
    print(f"{args.output}: {len(model.roots)} roots for {model.class_id}")
