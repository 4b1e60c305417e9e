"""Arguments that several commands share, checked while they are parsed."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from fit_tracking.box import Box, checked_point
from fit_tracking.options import checked_number
from fit_tracking.tracking.registry import PRESETS, TRACKERS

Value = TypeVar("Value")

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def _explained(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """argparse shows the message of no other exception than its own."""

    @functools.wraps(parse)
    def explained(text: str) -> Value:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return explained


def _typed(text: str) -> bool | float | str:
    with contextlib.suppress(ValueError):
        return float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


@_explained
def box(text: str) -> Box:
    return Box.checked(_values(text))


@_explained
def point(text: str) -> tuple[float, float]:
    return checked_point(_values(text))


def _values(text: str) -> list[str]:
    return re.split(r"\s*[,;]\s*|\s+", text.strip("()[] "))


def number(low: float = 0.0, high: float = float("inf")) -> Callable[[str], float]:
    return _explained(lambda text: checked_number("the value", _typed(text), low, high))


def whole_number(low: int, high: float = float("inf")) -> Callable[[str], int]:
    def parse(text: str) -> int:
        value = number(low, high)(text)
        if not value.is_integer():
            raise ValueError(f"the value must be a whole number, not {text}")
        return int(value)

    return _explained(parse)


def one_of(names: Collection[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in names:
            raise ValueError(f"{text!r} is not one of {', '.join(names)}")
        return text

    return _explained(parse)


def list_of(parse: Callable[[str], Value]) -> Callable[[str], list[Value]]:
    """Values separated by commas, each kept once."""
    return lambda text: list(dict.fromkeys(parse(part.strip()) for part in text.split(",")))


@_explained
def _option(text: str) -> tuple[str, bool | float | str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"an option is NAME=VALUE, not {text!r}")
    if name in ("name", "theta", "preset"):
        raise ValueError(f"{name} is set with --{'tracker' if name == 'name' else name}")
    return name, _typed(value)


def add_source(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", help="a video, a folder of images, a ROS bag, or a webcam's number")
    add("--topic", help="the image topic, if a bag has several")
    add(
        "--start",
        type=whole_number(0, 1e12),
        default=0,
        metavar="N",
        help="the first frame, from 0 (default: 0)",
    )
    add("--frames", type=whole_number(1, 1e12), metavar="N", help="stop after this many frames")


def add_tracker(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tracker", choices=TRACKERS, default="fit_spot", help="default: fit_spot")
    parser.add_argument(
        "--preset", choices=PRESETS, default="default", help="paper is the method as published"
    )
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--option",
        type=_option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="one of the tracker's own options, such as model=FILE; may be repeated",
    )


def add_clock(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clock", choices=CLOCKS, default="wall", help="cpu is steadier on a busy machine (default: wall)"
    )


def add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weights", type=Path, metavar="FOLDER", help="where the ONNX files of nanotrack and vittrack are"
    )


def check_output(output: Path, inputs: Iterable[Path] = (), suffixes: Collection[str] = ()) -> None:
    """Refuse, before any work is done, a file that cannot be written, or that is an input or labels."""
    from fit_tracking.frames.files import IMAGE_SUFFIXES
    from fit_tracking.offline.scoring.labels import holds_labels

    for each in filter(Path.exists, inputs):
        if output.exists() and output.samefile(each):
            raise ValueError(f"{output} is an input: choose another output")
        if (
            output.suffix.lower() in IMAGE_SUFFIXES
            and output.parent.is_dir()
            and output.parent.samefile(each)
        ):
            raise ValueError(f"{output} would be among the input's images: choose another folder")
    if output.is_file() and holds_labels(output):
        raise ValueError(f"{output} holds labels: choose another output, or delete it first")
    if suffixes and output.suffix.lower() not in suffixes:
        raise ValueError(
            f"cannot write {output}: its name must end in one of {', '.join(filter(None, suffixes))}"
        )
    if output.is_dir():
        raise ValueError(f"cannot write {output}: it is a folder")
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise ValueError(f"cannot write {output}: permission denied")


@contextlib.contextmanager
def naming_failures(output: Path | str) -> Iterator[None]:
    """The error of a failed write, unlike that of a failed open, does not say which file it was."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(output)
        raise


def with_negative_values_attached(argv: Sequence[str]) -> list[str]:
    """argparse would take the value of `--box -5,0,40,40` for an option."""
    words: list[str] = []
    for word in argv:
        if words and re.match(r"-\.?\d", word) and re.fullmatch(r"--[\w-]+", words[-1]):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words
