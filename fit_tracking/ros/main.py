"""The tracker's process. The main thread only waits for a signal, so it can end the node at any moment."""

from __future__ import annotations

import os
import signal
import sys
import threading
import traceback
from contextlib import ExitStack
from typing import NoReturn

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
CLEANUP_SECONDS = 1.5


def main() -> NoReturn:
    # Threads inherit the mask, so no signal, first or second, interrupts anything.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Numba loads SciPy wherever it is installed, for nothing that we use, at a cost of 30 MB.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]

    process = _Process()
    threading.Thread(target=process.run, name="services", daemon=True).start()
    signal.sigwait(STOP_SIGNALS)
    process.stopping = True
    cleanup = threading.Thread(target=process.cleanup.close, daemon=True)
    cleanup.start()
    cleanup.join(CLEANUP_SECONDS)
    # A compilation cannot be interrupted, and must not meet the interpreter's own shutdown.
    os._exit(process.status)


class _Process:
    def __init__(self) -> None:
        self.cleanup = ExitStack()
        self.stopping = False
        self.status = 0

    def run(self) -> None:
        threading.excepthook = lambda failure: self._fail(failure.exc_value)
        import cv2
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        from fit_tracking.compiled.cache import progress
        from fit_tracking.ros.compiler import start_compilers
        from fit_tracking.ros.guard import surviving
        from fit_tracking.ros.node import TrackerNode

        progress.on_start = start_compilers
        cv2.setNumThreads(1)
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # A parameter file, remapping or argument that ROS cannot parse.
            raise ValueError(str(error).partition(", at /")[0].strip()) from None
        self.cleanup.callback(rclpy.try_shutdown)
        node = TrackerNode()
        self.cleanup.callback(node.destroy_node)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        self.cleanup.callback(executor.shutdown)
        while not self.stopping:
            with surviving(node.diagnostics.failure):
                executor.spin_once()

    def _fail(self, error: BaseException | None) -> None:
        """An error that ends a thread ends the process: half a node must not look alive."""
        if self.stopping:
            return
        if isinstance(error, ValueError | ImportError):
            print(f"tracker: {error}", file=sys.stderr, flush=True)
        else:
            traceback.print_exception(error)
        self.status = 1
        os.kill(os.getpid(), signal.SIGTERM)
