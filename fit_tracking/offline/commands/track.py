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

from fit_tracking.box import Box
from fit_tracking.frames.files import read_frame
from fit_tracking.frames.frame import Frame
from fit_tracking.offline import arguments
from fit_tracking.offline.progress import progress
from fit_tracking.offline.selection import choose_target
from fit_tracking.offline.sources import Shot, open_source
from fit_tracking.offline.writers import SUFFIXES, Writer, open_writer
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec
from fit_tracking.targets.target_set import MAX_TARGETS
from fit_tracking.text import user_path

_DETECTED_TARGET_TIMEOUT = 3.0
_log = logging.getLogger("fit_tracking")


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
    add(
        "--point",
        type=arguments.point,
        action="append",
        default=[],
        metavar="X,Y",
        help="a pixel on a target in the first frame; may be repeated",
    )
    add(
        "--picture",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="an image of a target, which is searched for until it appears; may be repeated",
    )
    add("--select", action="store_true", help="draw the box, even for a tracker that could find one")
    arguments.add_tracker(parser)
    add("--theta", type=arguments.number(), default=1.0, help="above 1 trades accuracy for time (default: 1)")
    add(
        "--threads",
        type=arguments.whole_number(1, MAX_TARGETS),
        default=1,
        help="threads that share the targets, with the same results (default: 1)",
    )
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
    return None if text == "-" else user_path(text)


def _start(
    pipeline: Pipeline,
    frame: Frame,
    boxes: list[Box],
    points: list[tuple[float, float]],
    pictures: list[Path],
) -> None:
    """Each is tried on the first frame now, since a refusal must come before any output is replaced."""
    trial, ids = pipeline.spec.create(), map(str, itertools.count(1))
    for box in boxes:
        trial.init(frame, box)
        pipeline.start(next(ids), box)
    for point in points:
        trial.init_at(frame, point)
        pipeline.start_at(next(ids), point)
    for path in pictures:
        picture = read_frame(path)
        try:
            pipeline.start_from(next(ids), picture)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def run(args: argparse.Namespace) -> None:
    given = args.box or args.point or args.picture
    if given and args.select:
        raise ValueError("--select is not allowed with --box, --point or --picture")
    source = open_source(args.source, args.topic, args.start)
    outputs = list({path and os.path.realpath(path): path for path in args.output or [None]}.values())
    for path in filter(None, outputs):
        arguments.check_output(path, [*source.files, *args.picture], ("", *SUFFIXES))
    if (first := next(source.shots, None)) is None:
        raise ValueError(f"{args.source} has no frame {args.start}")
    spec = TrackerSpec(args.tracker, args.preset, tuple(args.option))
    detects = not (given or args.select) and bool(spec.create().class_id)
    if not (given or detects):
        chosen = choose_target(first.frame.bgr)
        (args.box if isinstance(chosen, Box) else args.point).append(chosen)
    timeout = _DETECTED_TARGET_TIMEOUT if detects else 0
    options = PipelineOptions(
        theta=args.theta, auto_detect=detects, lost_timeout=timeout, threads=args.threads
    )
    pipeline = Pipeline(spec, options)
    _start(pipeline, first.frame, args.box, args.point, args.picture)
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
