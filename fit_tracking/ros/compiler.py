"""A process that fills the kernels' cache beside a node's first start. A thread would hold up tracking."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading

_LOWEST_PRIORITY = 19


def start_compiler() -> None:
    """It ends when this process does, however that ends, because its input is then closed."""
    nowhere, command = subprocess.DEVNULL, [sys.executable, "-m", __name__, "compile"]
    compiler = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)
    os.setpriority(os.PRIO_PROCESS, compiler.pid, _LOWEST_PRIORITY)
    threading.Thread(target=compiler.wait, daemon=True).start()


def _end_with_the_node() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    from fit_tracking.offline.cli import main

    signal.pthread_sigmask(signal.SIG_SETMASK, ())  # The node's mask would make this deaf to `kill`.
    threading.Thread(target=_end_with_the_node, daemon=True).start()
    main()
