"""The `fit-tracking` command. Only the chosen command's module is loaded, so that help is instant."""

from __future__ import annotations

import argparse
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from fit_tracking.offline.arguments import with_negative_values_attached
from fit_tracking.text import user_path

COMMANDS = {
    "track": ("track", "follow boxes through a video, an image folder, a webcam or a ROS bag"),
    "eval": ("evaluate", "score trackers on labelled sequences, beside OpenCV's"),
    "bench": ("bench", "time the trackers on rendered scenes, beside OpenCV's"),
    "tune": ("tune", "choose θ for your own clip and this machine"),
    "compile": (
        "precompile",
        "compile the trackers for this computer now, so that their first start is quick",
    ),
    "train": ("train", "learn a class model from labelled images"),
    "train-network": ("train_network", "learn the network's weights from labelled videos and stills"),
    "import": ("convert", "convert a published deformable part model"),
}


class _Store(argparse.Action):
    """Given again, a list grows and a second file or box is refused, where argparse would drop the first."""

    def __call__(self, parser: Any, args: argparse.Namespace, value: Any, option: str | None = None) -> None:
        given = vars(args).setdefault("given", set())
        if self.dest in given and (earlier := getattr(args, self.dest)) != value:
            if isinstance(value, list):
                value = list(dict.fromkeys(earlier + value))
            elif not (self.choices or isinstance(value, int | float)):
                parser.error(f"{option} is given twice, and takes one value")
        given.add(self.dest)
        setattr(args, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Store)
        self.register("type", Path, user_path)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    # Failures are reported here, in one line, so the decoders' own logs only add noise.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    logging.basicConfig(format="fit-tracking: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For names that are not UTF-8, and θ in ASCII.
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        args.run(args)
        sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except BrokenPipeError:
        # Whoever read the output has finished, as `head` does. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, ImportError) as error:
        print(f"fit-tracking: {_one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fit-tracking: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="fit-tracking", description="Track objects in videos, image folders and ROS bags.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argv and argv[0] == name:
            module = importlib.import_module(f"fit_tracking.offline.commands.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(with_negative_values_attached(argv))


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines())
