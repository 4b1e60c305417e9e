"""The command line and its start-up, timed from outside."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import cv2
import numpy as np

from fit_tracking.frames.video import Video, opencv_name
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scene import Scene
from fit_tracking.offline.scoring.contenders import Contender
from fit_tracking.offline.tables import cell, print_table

_COMMAND = sys.executable, "-m", "fit_tracking.offline"
_DECODE = """
import cv2, sys
video = cv2.VideoCapture(sys.argv[1])
print("a header, as the command has")
while video.read()[0]:
    print("a frame", flush=True)
"""
_REPEATS = 3


def time_command(contenders: list[Contender], video: Path | None, box: str | None) -> None:
    """On the given video and box, or on a rendered 720p scene. Only the first is timed on a cold cache."""
    with tempfile.TemporaryDirectory() as folder:
        if video is None:
            video, box = _render(Path(folder, "scene.mp4"))
        Video(video)  # It says what is wrong with a file.
        tracks = {each.name: _track(each, video, box) for each in contenders if not each.is_peer}
        cold = {
            name: _run(*tracks[name], "--frames=2", NUMBA_CACHE_DIR=folder)[0] for name in list(tracks)[:1]
        }
        with opencv_name(video) as opened:
            commands = {"decoding alone": (sys.executable, "-c", _DECODE, opened), **tracks}
            rounds = progress(range(_REPEATS), unit="round")
            times = np.min([[_run(*each) for each in commands.values()] for _ in rounds], axis=0)
    rows = [
        {
            "tracker": name,
            "ms a frame": f"{1000 * frame:.2f}",
            "above decoding": f"{1000 * (frame - times[0, 1]):.2f}" if name in tracks else "-",
            "first result": f"{first:.2f} s",
            "on a cold cache": cell(cold.get(name), ".1f", " s"),
        }
        for name, (first, frame) in zip(commands, times, strict=True)
    ]
    print_table(f"fit-tracking track on {video.name}", rows)
    starts = {
        "fit-tracking --help": (*_COMMAND, "--help"),
        "import fit_tracking": (sys.executable, "-c", "import fit_tracking"),
    }
    print_table(
        "Start-up", [{"what": name, "seconds": f"{_seconds(words):.2f}"} for name, words in starts.items()]
    )


def _track(contender: Contender, video: Path, box: str | None) -> tuple[str, ...]:
    return (
        *_COMMAND, "track", str(video), f"--box={box}",
        f"--tracker={contender.tracker}", f"--preset={contender.preset}", f"--theta={contender.theta}",
        *(f"--option={name}={value}" for name, value in contender.options),
    )  # fmt: skip


def _render(path: Path, frames: int = 480) -> tuple[Path, str]:
    scene = Scene(1280, 720, 96)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (scene.width, scene.height))
    for image, _ in scene.frames(frames):
        writer.write(image)
    writer.release()
    return path, ",".join(map(str, scene.box(0)))


def _run(*command: str, **variables: str) -> tuple[float, float]:
    """Seconds to the first line after the header, and from each line to the next."""
    started = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        moments = [time.perf_counter() for _ in process.stdout or ()][1:]
        if process.wait() or len(moments) < 2:
            errors.seek(0)
            raise ChildProcessError(errors.read().strip() or "the video needs at least two frames")
    return moments[0] - started, (moments[-1] - moments[0]) / (len(moments) - 1)


def _seconds(command: tuple[str, ...]) -> float:
    """The shortest of several runs."""
    return min(
        timeit.repeat(
            lambda: subprocess.run(command, capture_output=True, check=True), number=1, repeat=_REPEATS
        )
    )
