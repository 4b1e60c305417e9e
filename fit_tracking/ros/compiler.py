"""Processes that fill the kernels' cache beside a node's first start. A thread would hold up tracking.

The node compiles `fit_spot`'s kernels as it meets them. These begin with those that it meets last.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading

import numpy as np

from fit_tracking.appearance.spot_model import SpotModel
from fit_tracking.appearance.window import Shape, Window
from fit_tracking.box import Box
from fit_tracking.compiled.cache import progress
from fit_tracking.frames.frame import Frame
from fit_tracking.motion.camera import Thumbnail
from fit_tracking.network.forward import load_network
from fit_tracking.network.matcher import outline_once
from fit_tracking.offline import cli
from fit_tracking.search.fit import Rule

_LOWEST_PRIORITY = 19
_FRAME, _SHAPE = Frame(np.zeros((32, 32, 3), np.uint8)), Shape(4, 4, colour=True, coarse=False)


def _network() -> None:
    network = load_network()
    network.blank_table  # noqa: B018  First, since the node is still compiling the kernel that crops.
    outline_once(network, _FRAME, Box(0.0, 0.0, 32.0, 32.0))


def _camera_and_colours() -> None:
    Thumbnail(_FRAME).shift_since(Thumbnail(_FRAME))
    model, window = SpotModel(_SHAPE), Window(_SHAPE, 0)
    model.familiarity(window)
    model.response(window, 0)


def _search() -> None:
    SpotModel(_SHAPE).best(Window(_SHAPE, 0), np.zeros((1, 1), np.float32), 0.0, Rule.of(0, 1))


PARTS = _network, _camera_and_colours, _search


def start_compilers() -> None:
    """One for each spare core. They end when this process does, however that ends, as their input closes."""
    nowhere, count = subprocess.DEVNULL, min(max(len(os.sched_getaffinity(0)) - 1, 1), len(PARTS))
    for number in range(count):
        command = [sys.executable, "-m", __name__, str(number), str(count)]
        compiler = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)
        os.setpriority(os.PRIO_PROCESS, compiler.pid, _LOWEST_PRIORITY)
        threading.Thread(target=compiler.wait, daemon=True).start()


def _main(number: int, count: int) -> None:
    """The first goes on to compile the other trackers."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())  # The node's mask would make this deaf to `kill`.
    threading.Thread(target=_end_with_the_node, daemon=True).start()
    for part in PARTS[number::count]:
        if not progress.unsaved:
            part()
    if number == 0:
        cli.main(["compile"])


def _end_with_the_node() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
