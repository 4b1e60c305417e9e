"""The thread that takes the node's inputs and tracks them.

It waits on the images alone. An executor would rebuild its list of every service and timer for each frame,
which takes as long as tracking does.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.frames.messages import MessageReader, stamp_ns
from fit_tracking.ros.inputs import Input, Received
from fit_tracking.ros.messages import detections_of
from fit_tracking.ros.silence import TRANSPORT_REMEDY, explain_silence
from fit_tracking.targets.handoff import Handoff

if TYPE_CHECKING:
    from fit_tracking.ros.node import TrackerNode

_FEWEST_QUEUED = 10
"""Frames that will be dropped are still received, so that a late box can start on one."""
_WAIT_NS = 100_000_000
_CHECK_SECONDS = 0.5
_SILENCE_SECONDS = 2.0
_TOLERATED_LOSS = 0.2


class FrameLoop:
    """Runs from construction until `stop`. It holds the node's lock while it uses the node's state."""

    def __init__(self, node: TrackerNode) -> None:
        self._node, options = node, node.options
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
        self._reader, self._handoff = MessageReader(), Handoff(node.stream)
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
        node = self._node
        wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        while not self._stopping:
            if time.monotonic() - self._last_check > _CHECK_SECONDS:
                self._check()
            wait_set.clear_entities()
            wait_set.add_subscription(self.images.subscription.handle)
            wait_set.wait(0 if self._waiting else _WAIT_NS)
            arrived = self.images.take(_FEWEST_QUEUED if len(self._waiting) < _FEWEST_QUEUED else 0)
            self._waiting += arrived
            with node.lock:
                node.diagnostics.tally.received += len(arrived)
                self._take_the_rest()
                if self._waiting:
                    self._last_frame = time.monotonic()
                    node.diagnostics.solved("silence")
                    while len(self._waiting) > node.options.queue_depth:
                        node.diagnostics.tally.dropped += self._add(self._waiting.popleft().message)
                    self._process(self._waiting.popleft())
                self._handoff.apply()
                while node.stream.notices:
                    node.diagnostics.notice(node.stream.notices.popleft())

    def _take_the_rest(self) -> None:
        depth = self._node.outputs.depth
        for message, _ in self._depth.take():
            depth.add(message, time.monotonic())
        for message, _ in self._info.take():
            depth.info = message
        for message, _ in self._external.take():
            headers = message.header, *(each.header for each in message.detections[:1])
            self._handoff.offer(next(filter(None, map(stamp_ns, headers)), 0), detections_of(message))

    def _add(self, message: Any) -> bool:
        try:
            self._node.stream.add(self._reader.read(message), stamp_ns(message.header), len(message.data))
        except ValueError as error:
            self._node.diagnostics.tally.skipped += 1
            self._node.diagnostics.problem("frame", f"frames are skipped: {error}")
            return False
        return True

    def _process(self, received: Received) -> None:
        node, (message, sent_ns) = self._node, received
        if not self._add(message):
            return
        stream, tally = node.stream, node.diagnostics.tally
        assert stream.history.latest
        frame, sightings = stream.history.latest.frame, stream.track()
        node.outputs.publish(message.header, frame, sightings, node.options.pose_target)
        tally.latency_ms += max(time.time_ns() - sent_ns, 0) / 1e6
        tally.processed += 1
        tally.tracking_ms += stream.tracking_ms
        fractions = [each.result.feature_fraction for each in sightings if each.result.feature_fraction]
        tally.sightings, tally.feature_fractions = (
            tally.sightings + len(fractions),
            tally.feature_fractions + sum(fractions),
        )
        node.outputs.publish_debug(message.header, frame, sightings, stream.theta)
        stream.catch_up()

    def _check(self) -> None:
        self._last_check = now = time.monotonic()
        for each in self._inputs:
            each.follow()
        images, diagnostics = self.images, self._node.diagnostics
        silence = explain_silence(self._node, images) if now - self._last_frame > _SILENCE_SECONDS else ""
        taken, overflowed, lost = images.counts()
        with self._node.lock:
            diagnostics.tally.received += overflowed
            diagnostics.tally.dropped += overflowed
            if silence:
                diagnostics.problem("silence", silence, error=True)
            if lost > max(_TOLERATED_LOSS * (taken + lost), 2):
                diagnostics.problem(
                    "transport", f"frames on {images.topic} are lost in transport: {TRANSPORT_REMEDY}"
                )
