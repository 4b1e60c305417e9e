"""The thread that takes the node's inputs through the pipeline.

It waits on its own subscriptions. An executor would rebuild its list of every service and timer for each
frame, which takes as long as tracking does.
"""

from __future__ import annotations

import re
import threading
import time
from collections import deque
from typing import Any

from geometry_msgs.msg import PointStamped
from rclpy.node import Node

from fit_tracking.frames.messages import MessageReader, stamp_ns
from fit_tracking.ros.diagnostics import Diagnostics
from fit_tracking.ros.fair_lock import FairLock
from fit_tracking.ros.guard import surviving
from fit_tracking.ros.messages import detections_of
from fit_tracking.ros.options import NodeOptions
from fit_tracking.ros.outputs import Outputs
from fit_tracking.ros.rclpy_private import Received, WaitSet
from fit_tracking.ros.silence import TRANSPORT_REMEDY, explain_absence, explain_silence
from fit_tracking.ros.topics import is_remapped, subscribe
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline, Report

MAX_QUEUED_BYTES = 512 << 20
_WAIT_SECONDS = 0.1
_CHECK_SECONDS = 0.5
_SILENCE_SECONDS = 2.0
_TOLERATED_LOSS = 0.2
_BUSY_DEBUG_SECONDS = 0.5
"""Between debug images, while newer frames are waiting."""
_RECTIFIED_NAME = re.compile(r"[/_](rect|undistorted)")


class FrameLoop:
    """Runs from construction until `stop`. It holds `lock` while it uses the pipeline."""

    def __init__(
        self,
        node: Node,
        options: NodeOptions,
        pipeline: Pipeline,
        lock: FairLock,
        outputs: Outputs,
        diagnostics: Diagnostics,
    ) -> None:
        """A ValueError names a topic that cannot be read."""
        self._pipeline, self._lock, self._outputs, self._diagnostics = pipeline, lock, outputs, diagnostics
        self._inputs, self._log = subscribe(node, options), node.get_logger()
        self.images, self._depth, self._info, self._external, *self._clicks = self._inputs
        optional = {
            "depth": self._depth,
            "camera_info": self._info,
            "external_detections": self._external,
            "click": self._inputs.clicks,
        }
        self._expected = {name: each for name, each in optional.items() if is_remapped(node, name)}
        named_so = bool(_RECTIFIED_NAME.search(self.images.topic))
        self._rectified = (
            named_so if options.image_geometry == "auto" else options.image_geometry == "rectified"
        )
        self._wait_set, self._reader = WaitSet(node.context, len(self._inputs)), MessageReader()
        self._queue: deque[Received] = deque()
        self._queue_depth, self._queued_bytes = options.queue_depth, 0
        self._started = self._last_frame = self._last_check = self._last_debug = time.monotonic()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="frames", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._thread.join()
        for each in self._inputs:
            each.close()

    def _run(self) -> None:
        while not self._stopping:
            with surviving(self._diagnostics.failure):
                self._turn()

    def _turn(self) -> None:
        if time.monotonic() - self._last_check > _CHECK_SECONDS:
            self._check()
        if not self._queue:
            awaited = self.images, self._external, *self._clicks
            self._wait_set.wait([each.subscription for each in awaited if each.subscription], _WAIT_SECONDS)
        with self._lock:
            for clicks in self._clicks:
                for each in clicks.take():
                    self._click(each.message)
            self._receive_images()
            for each in self._depth.take():
                self._pipeline.locator.depth.add(each.message)
            for each in self._info.take():
                self._pipeline.locator.calibrate(each.message, self._rectified)
            if self._queue:
                self._process(self._next_image())
            for each in self._external.take():
                self._add_detections(each.message)
            while notices := self._pipeline.targets.notices:
                self._diagnostics.notice(notices.popleft())

    def _receive_images(self) -> None:
        """Empty the subscription, whose own queue has no limit in bytes."""
        for received in self.images.take():
            self._queue.append(received)
            self._queued_bytes += len(received.message.data)
            self._diagnostics.tally.received += 1
            while len(self._queue) > 1 and self._queued_bytes > MAX_QUEUED_BYTES:
                self._drop(self._next_image().message)
                self._diagnostics.problem(
                    "queue",
                    f"frames are dropped: those that wait fill {MAX_QUEUED_BYTES >> 20} MiB, which is the "
                    "limit; send them more slowly, or raise theta",
                )
            if len(self._queue) > self._queue_depth:
                self._drop(self._next_image().message)

    def _next_image(self) -> Received:
        received = self._queue.popleft()
        self._queued_bytes -= len(received.message.data)
        self._last_frame = time.monotonic()
        self._diagnostics.solved("silence")
        return received

    def _drop(self, message: Any) -> None:
        try:
            self._pipeline.drop(
                self._reader.read_lazily(message), stamp_ns(message.header), len(message.data)
            )
            self._diagnostics.tally.dropped += 1
        except ValueError as error:
            self._skip(error)

    def _process(self, received: Received) -> None:
        message, header = received.message, received.message.header
        try:
            frame = self._reader.read_lazily(message)
            report = self._pipeline.process(frame, stamp_ns(header), len(message.data), header.frame_id)
        except ValueError as error:
            self._skip(error)
            return
        self._outputs.publish(header, report)
        self._diagnostics.tally.add(report, max(time.time_ns() - received.sent_ns, 0) / 1e6)
        if report.problem:
            self._diagnostics.problem("geometry", report.problem)
        if self._outputs.debug_image.watched:
            self._show(header, report)

    def _skip(self, error: ValueError) -> None:
        self._diagnostics.tally.skipped += 1
        self._diagnostics.problem("frame", f"frames are skipped: {error}")

    def _show(self, header: Any, report: Report) -> None:
        """A viewer must not hold up a live camera's next frame."""
        history, moment = self._pipeline.history, self._pipeline.history.latest
        assert moment
        self._receive_images()
        if (
            self._queue
            and self._queue_depth == 1
            and time.monotonic() < self._last_debug + _BUSY_DEBUG_SECONDS
        ):
            return
        self._last_debug = time.monotonic()
        try:
            self._outputs.debug_image.publish(header, history.frame(moment), report)
        except ImportError as error:
            self._diagnostics.problem("debug", f"no debug_image, because cv_bridge does not load: {error}")
        except ValueError as error:
            self._diagnostics.problem("debug", f"no debug_image: {error}")

    def _add_detections(self, message: Any) -> None:
        """Some detectors fill in only their detections' headers."""
        headers = message.header, *(each.header for each in message.detections[:1])
        stamp = next(filter(None, map(stamp_ns, headers)), 0)
        frame_id = next(filter(None, (each.frame_id for each in headers)), "")
        self._pipeline.add_detections(detections_of(message), stamp, frame_id)

    def _click(self, message: Any) -> None:
        """Start the default target at a PointStamped, or at a Point on the latest frame."""
        point, stamp, frame_id = message, 0, ""
        if isinstance(message, PointStamped):
            point, stamp, frame_id = message.point, stamp_ns(message.header), message.header.frame_id
        history = self._pipeline.history
        # Some viewers stamp a click by their own clock, which a bag's stamps are far behind.
        if not history.latest or stamp > max(history.latest.stamp, history.present) + SECOND:
            stamp = 0
        try:
            answer = self._pipeline.start_at("", (point.x, point.y), stamp, frame_id=frame_id)
            self._log.info(answer, throttle_duration_sec=0.2)
        except ValueError as error:
            self._diagnostics.notice(f"a click was ignored: {error}")

    def _check(self) -> None:
        self._last_check = now = time.monotonic()
        for each in self._inputs:
            each.follow()
        images, diagnostics = self.images, self._diagnostics
        silence = explain_silence(images) if now - self._last_frame > _SILENCE_SECONDS else ""
        expected = self._expected if now - self._started > _SILENCE_SECONDS else {}
        absences = {name: explain_absence(name, each) for name, each in expected.items()}
        counts = images.counts()
        with self._lock:
            for name, absence in absences.items():
                if absence:
                    diagnostics.problem(name, absence)
            diagnostics.tally.received += counts.overflowed
            diagnostics.tally.dropped += counts.overflowed
            if silence:
                diagnostics.problem("silence", silence, error=True)
            if counts.lost > max(_TOLERATED_LOSS * (counts.taken + counts.lost), 2):
                diagnostics.problem(
                    "transport", f"frames on {images.topic} are lost in transport: {TRANSPORT_REMEDY}"
                )
