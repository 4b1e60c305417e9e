"""`fit-tracking compile`"""

from __future__ import annotations

import argparse
import tempfile

from fit_tracking.tracking.registry import PRESETS, TRACKERS, create_tracker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The code goes in ~/.cache/fit_tracking/kernels, or under NUMBA_CACHE_DIR. It can be read from there "
        "on a read-only system, by any user, with the same Python, Numba and kind of processor."
    )


def run(args: argparse.Namespace) -> None:
    from fit_tracking.compiled.cache import cache_folder, progress

    folder = cache_folder()
    advice = "set NUMBA_CACHE_DIR to a writable folder"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write to {folder} ({error.strerror}): {advice}") from None
    trackers = [create_tracker(name, preset=preset) for preset in PRESETS for name in TRACKERS]
    _compile_network()
    for tracker in trackers:
        tracker.compile()
    if progress.unsaved:
        raise ValueError(f"{progress.unsaved} kernels could not be saved in {folder}: {advice}")
    print(f"The trackers are compiled, in {folder}.")


def _compile_network() -> None:
    """First, because a node that runs this beside its own first start comes to these kernels last."""
    from fit_tracking.box import Box
    from fit_tracking.frames.frame import Frame
    from fit_tracking.motion.camera import Thumbnail
    from fit_tracking.network.forward import load_network
    from fit_tracking.network.geometry import TEMPLATE
    from fit_tracking.network.matcher import Matcher
    from fit_tracking.offline.scene import Scene

    frame, box = Frame(Scene(96, 96, 32).background), Box(32.0, 32.0, 32.0, 32.0)
    Matcher(load_network(), frame, box).matches(frame, box, TEMPLATE, box.center)
    Thumbnail(frame).shift_since(Thumbnail(frame))
