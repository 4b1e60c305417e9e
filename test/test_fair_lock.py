import time
from concurrent.futures import ThreadPoolExecutor

from fit_tracking.ros.fair_lock import FairLock


def test_a_request_waits_for_one_frame_however_many_are_queued():
    lock, order = FairLock(), []

    def request():
        order.append("asked")
        with lock:
            order.append("answered")

    with ThreadPoolExecutor() as pool:
        for _ in range(5):
            with lock:
                order.append("frame")
                pool.submit(request)
                while order[-1] != "asked":
                    time.sleep(0.01)
                time.sleep(0.2)
    assert order == ["frame", "asked", "answered"] * 5
