"""`fit-tracking track`"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import logging
import os
import signal
from collections.abc import Iterable
from pathlib import Path

from fit_tracking.offline import arguments
from fit_tracking.offline.progress import progress
from fit_tracking.offline.selection import choose_box
from fit_tracking.offline.sources import Shot, open_source
from fit_tracking.offline.writers import SUFFIXES, Writer, open_writer
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec

_DETECTED_TARGET_TIMEOUT = 3.0
_log = logging.getLogger("fit_tracking")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_source(parser)
    add, either = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    either(
        "--box",
        type=arguments.box,
        action="append",
        default=[],
        metavar="X,Y,W,H",
        help="a target in the first frame; may be repeated. Left out, you draw one, or FIT-MBT finds one",
    )
    either("--select", action="store_true", help="draw the box, even for a tracker that could find one")
    arguments.add_tracker(parser)
    add("--theta", type=arguments.number(), default=1.0, help="above 1 trades accuracy for time (default: 1)")
    add(
        "--output",
        type=_output,
        action="append",
        default=[],
        metavar="FILE",
        help=".csv, MOTChallenge .txt, or an annotated .mp4 or .avi; may be repeated "
        "(default: -, which is CSV on standard output)",
    )


def _output(text: str) -> Path | None:
    if text.endswith(os.sep):
        raise argparse.ArgumentTypeError(f"{text} is a folder: name a file in it")
    return None if text == "-" else arguments.path(text)


def run(args: argparse.Namespace) -> None:
    source = open_source(args.source, args.topic, args.start)
    outputs = list({path and os.path.realpath(path): path for path in args.output or [None]}.values())
    for path in filter(None, outputs):
        arguments.check_output(path, source.files, ("", *SUFFIXES))
    if (first := next(source.shots, None)) is None:
        raise ValueError(f"{args.source} has no frame {args.start}")
    spec = TrackerSpec(args.tracker, args.preset, tuple(args.option))
    detects = not (args.box or args.select) and bool(spec.create().class_id)
    boxes = args.box or ([] if detects else [choose_box(first.frame.bgr)])
    for box in boxes:
        spec.create().init(first.frame, box)  # A refusal must come before any output is replaced.
    timeout = _DETECTED_TARGET_TIMEOUT if detects else 0
    pipeline = Pipeline(spec, PipelineOptions(theta=args.theta, auto_detect=detects, lost_timeout=timeout))
    for number, box in enumerate(boxes, 1):
        pipeline.start(str(number), box)
    shots: Iterable[Shot] = itertools.islice(itertools.chain([first], source.shots), args.frames)
    if None not in outputs:
        shots = progress(
            shots, total=args.frames or (source.length and source.length - args.start), unit="frame"
        )
    seen = False
    with contextlib.ExitStack() as stack:
        # `timeout` and `kill` end a run as Ctrl-C does, with a video that plays.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        writers: list[Writer] = []
        for path in outputs:
            writers.append(open_writer(path, source.fps))
            stack.enter_context(writers[-1])
        for number, seconds, frame in shots:
            sightings = pipeline.process(frame, round(seconds * SECOND)).sightings
            seen = seen or bool(sightings)
            while pipeline.targets.notices:
                _log.warning("frame %d: %s", number, pipeline.targets.notices.popleft())
            for writer in writers:
                writer.write(number, frame, sightings, args.theta, seconds)
    if detects and not seen:
        _log.warning(
            "%s found no target in %s: give --box, or --select to draw one", args.tracker, args.source
        )
