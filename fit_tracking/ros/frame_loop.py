"""The thread that takes the node's inputs and tracks them.

It waits on the images alone. An executor would rebuild its list of every service and timer for each frame,
which takes as long as tracking does.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.frames.messages import MessageReader, stamp_ns
from fit_tracking.ros.diagnostics import Diagnostics
from fit_tracking.ros.inputs import Input
from fit_tracking.ros.messages import detections_of
from fit_tracking.ros.options import NodeOptions
from fit_tracking.ros.outputs import Outputs
from fit_tracking.ros.rclpy_private import Received, WaitSet
from fit_tracking.ros.silence import TRANSPORT_REMEDY, explain_silence
from fit_tracking.targets.pipeline import Pipeline

_FEWEST_QUEUED = 10
"""Frames that will be dropped are still received, so that a late box can start on one."""
_WAIT_SECONDS = 0.1
_CHECK_SECONDS = 0.5
_SILENCE_SECONDS = 2.0
_TOLERATED_LOSS = 0.2


class FrameLoop:
    """Runs from construction until `stop`. It holds `lock` while it uses the pipeline."""

    def __init__(
        self,
        node: Node,
        options: NodeOptions,
        pipeline: Pipeline,
        lock: threading.Lock,
        outputs: Outputs,
        diagnostics: Diagnostics,
    ) -> None:
        self._pipeline, self._lock, self._outputs, self._diagnostics = pipeline, lock, outputs, diagnostics
        self._queue_depth, self._wait_set = options.queue_depth, WaitSet(node.context, 1)
        kind, topic = Image, "image"
        if options.image_transport == "compressed":
            # Either name may have been remapped.
            kind, topic = CompressedImage, "image/compressed"
            if node.resolve_topic_name(topic) == node.resolve_topic_name(topic, only_expand=True):
                topic = f"{node.resolve_topic_name('image')}/compressed"
        self.images = Input(node, kind, topic, max(options.queue_depth, _FEWEST_QUEUED), options.reliability)
        self._depth = Input(node, Image, "depth", 4)
        self._info = Input(node, CameraInfo, "camera_info", 1, latched=True)
        self._external = Input(node, Detection2DArray, "external_detections", 10)
        self._inputs = self.images, self._depth, self._info, self._external
        self._reader = MessageReader()
        self._waiting: deque[Received] = deque()
        self._last_frame = self._last_check = time.monotonic()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="frames", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._thread.join()
        for each in self._inputs:
            each.close()

    def _run(self) -> None:
        diagnostics, notices = self._diagnostics, self._pipeline.targets.notices
        while not self._stopping:
            if time.monotonic() - self._last_check > _CHECK_SECONDS:
                self._check()
            self._wait_set.wait([self.images.subscription], 0 if self._waiting else _WAIT_SECONDS)
            arrived = self.images.take(_FEWEST_QUEUED if len(self._waiting) < _FEWEST_QUEUED else 0)
            self._waiting += arrived
            with self._lock:
                diagnostics.tally.received += len(arrived)
                for each in self._depth.take():
                    self._pipeline.depth.add(each.message, time.monotonic())
                for each in self._info.take():
                    self._pipeline.depth.info = each.message
                while self._waiting:
                    self._last_frame = time.monotonic()
                    diagnostics.solved("silence")
                    dropped = len(self._waiting) > self._queue_depth
                    try:
                        (self._drop if dropped else self._process)(self._waiting.popleft())
                    except ValueError as error:
                        diagnostics.tally.skipped += 1
                        diagnostics.problem("frame", f"frames are skipped: {error}")
                    if not dropped:
                        break
                for each in self._external.take():
                    self._add_detections(each.message)
                while notices:
                    diagnostics.notice(notices.popleft())

    def _add_detections(self, message: Any) -> None:
        headers = message.header, *(each.header for each in message.detections[:1])
        self._pipeline.add_detections(detections_of(message), next(filter(None, map(stamp_ns, headers)), 0))

    def _drop(self, received: Received) -> None:
        message = received.message
        self._pipeline.drop(self._reader.read_lazily(message), stamp_ns(message.header), len(message.data))
        self._diagnostics.tally.dropped += 1

    def _process(self, received: Received) -> None:
        message, header, history = received.message, received.message.header, self._pipeline.history
        frame = self._reader.read_lazily(message)
        report = self._pipeline.process(frame, stamp_ns(header), len(message.data), header.frame_id)
        self._outputs.publish(header, report.sightings)
        self._diagnostics.tally.add(report, max(time.time_ns() - received.sent_ns, 0) / 1e6)
        if report.depth_problem:
            self._diagnostics.problem("depth", f"no 3D position: {report.depth_problem}")
        if latest := history.latest:
            self._outputs.publish_debug(header, lambda: history.frame(latest), report.sightings, report.theta)

    def _check(self) -> None:
        self._last_check = now = time.monotonic()
        for each in self._inputs:
            each.follow()
        images, diagnostics = self.images, self._diagnostics
        silence = explain_silence(images) if now - self._last_frame > _SILENCE_SECONDS else ""
        taken, overflowed, lost = images.counts()
        with self._lock:
            diagnostics.tally.received += overflowed
            diagnostics.tally.dropped += overflowed
            if silence:
                diagnostics.problem("silence", silence, error=True)
            if lost > max(_TOLERATED_LOSS * (taken + lost), 2):
                diagnostics.problem(
                    "transport", f"frames on {images.topic} are lost in transport: {TRANSPORT_REMEDY}"
                )
