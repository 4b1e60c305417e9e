"""The lock that frames and requests share."""

import threading


class FairLock:
    """A thread that waits comes before one that lets go and asks again.

    The frame loop does that while frames are queued, and would win a plain lock every time.
    """

    def __init__(self) -> None:
        self._next_in_line, self._held = threading.Lock(), threading.Lock()

    def __enter__(self) -> None:
        with self._next_in_line:
            self._held.acquire()

    def __exit__(self, *error: object) -> None:
        self._held.release()
