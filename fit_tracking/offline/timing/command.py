"""The command line and its start-up, timed from outside."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from fit_tracking.frames.video import Video, opencv_name
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scene import Scene
from fit_tracking.offline.scoring.contenders import Contender
from fit_tracking.offline.tables import print_table

_COMMAND = sys.executable, "-m", "fit_tracking.offline"
_DECODE = "import cv2, sys\nvideo = cv2.VideoCapture(sys.argv[1])\nwhile video.read()[0]: pass"
_REPEATS = 3


def time_command(contenders: list[Contender], video: Path | None, box: str | None) -> None:
    """On the given video and box, or on a rendered 720p scene."""
    with tempfile.TemporaryDirectory() as folder:
        if video is None:
            video, box = _render(Path(folder, "scene.mp4"))
        frames = sum(1 for _ in Video(video))
        with opencv_name(video) as name:
            decoding = _seconds(sys.executable, "-c", _DECODE, name)
        decoding -= _seconds(sys.executable, "-c", "import cv2")
        rows = []
        for each in progress([each for each in contenders if not each.is_peer], unit="tracker"):
            track: tuple[str, ...] = (
                *_COMMAND,
                "track",
                str(video),
                f"--box={box}",
                "--tracker",
                each.tracker,
                "--preset",
                each.preset,
            )
            track = (
                *track,
                f"--theta={each.theta}",
                *(f"--option={name}={value}" for name, value in each.options),
            )
            cold = _seconds(*track, "--frames=2", repeats=1, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))
            warm = _seconds(*track, "--frames=2")
            running = _seconds(*track) - warm
            rows.append(
                {
                    "tracker": each.name,
                    "first result, cold cache": f"{cold:.1f} s",
                    "warm cache": f"{warm:.2f} s",
                    "ms a frame": f"{1000 * running / frames:.2f}",
                    "× decoding alone": f"{running / decoding:.2f}",
                }
            )
    print_table(f"fit-tracking track on {video.name}, {frames:.0f} frames", rows)
    starts = {
        "fit-tracking --help": (*_COMMAND, "--help"),
        "import fit_tracking": (sys.executable, "-c", "import fit_tracking"),
    }
    print_table(
        "Start-up", [{"what": name, "seconds": f"{_seconds(*words):.2f}"} for name, words in starts.items()]
    )


def _render(path: Path, frames: int = 960) -> tuple[Path, str]:
    scene = Scene(1280, 720, 96)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (scene.width, scene.height))
    for image, _ in scene.frames(frames):
        writer.write(image)
    writer.release()
    return path, ",".join(map(str, scene.box(0)))


def _seconds(*command: str, repeats: int = _REPEATS, **variables: str) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        times.append(time.perf_counter() - started)
        if done.returncode:
            raise ChildProcessError(done.stderr.strip())
    return min(times)
