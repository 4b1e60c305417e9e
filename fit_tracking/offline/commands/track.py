"""`fit-tracking track`"""

from __future__ import annotations

import argparse
import itertools
from pathlib import Path

from fit_tracking.offline import arguments
from fit_tracking.offline.progress import progress
from fit_tracking.offline.selection import choose_box
from fit_tracking.offline.sources import open_source
from fit_tracking.offline.writers import SUFFIXES, open_writer
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec

_DETECTED_TARGET_TIMEOUT = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_source(parser)
    add = parser.add_argument
    add(
        "--box",
        type=arguments.box,
        action="append",
        default=[],
        metavar="X,Y,W,H",
        help="a target in the first frame; may be repeated. Left out, you draw one, or FIT-MBT finds one",
    )
    add("--select", action="store_true", help="draw the box, even for a tracker that could find one")
    arguments.add_tracker(parser)
    add("--theta", type=arguments.number(), default=1.0, help="above 1 trades accuracy for time (default: 1)")
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help=".csv, MOTChallenge .txt, or an annotated .mp4 or .avi (default: CSV on standard output)",
    )


def run(args: argparse.Namespace) -> None:
    if args.output:
        arguments.check_output(args.output, [Path(args.source)])
        if args.output.suffix.lower() not in ("", *SUFFIXES):
            raise ValueError(f"cannot write {args.output}: its name must end in one of {', '.join(SUFFIXES)}")
    source = open_source(args.source, args.topic, args.start)
    if (first := next(source.frames, None)) is None:
        raise ValueError(f"{args.source} has no frame {args.start}")
    spec = TrackerSpec(args.tracker, args.preset, tuple(args.option))
    detects = not (args.box or args.select) and bool(spec.create().class_id)
    boxes = args.box or ([] if detects else [choose_box(first[1].bgr)])
    for box in boxes:
        box.require_in_view(first[1].width, first[1].height)
    timeout = _DETECTED_TARGET_TIMEOUT if detects else 0
    pipeline = Pipeline(spec, PipelineOptions(theta=args.theta, auto_detect=detects, lost_timeout=timeout))
    for number, box in enumerate(boxes, 1):
        pipeline.start(str(number), box)
    frames = itertools.islice(itertools.chain([first], source.frames), args.frames)
    with open_writer(args.output, source.fps) as writer:
        total = args.frames or (source.length and source.length - args.start)
        for index, frame in progress(frames, total=total, unit="frame") if args.output else frames:
            report = pipeline.process(frame, round(index * SECOND / source.fps))
            writer.write(index, frame, report.sightings, args.theta)
