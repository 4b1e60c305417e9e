"""The tracker node: its lifecycle, services and status. Frames are `FrameLoop`'s."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from fit_tracking.frames.messages import stamp_ns
from fit_tracking.ros.diagnostics import Diagnostics
from fit_tracking.ros.frame_loop import FrameLoop
from fit_tracking.ros.messages import box_of
from fit_tracking.ros.options import NodeOptions
from fit_tracking.ros.outputs import Outputs
from fit_tracking.ros.parameters import Parameters, Settings
from fit_tracking.srv import InitTarget, RemoveTarget
from fit_tracking.targets.history import SECOND, seconds
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.target_set import named
from fit_tracking.tracking.registry import TRACKERS, create_tracker

_NAMED_TARGETS = 3


class TrackerNode(LifecycleNode):
    def __init__(self) -> None:
        """Raises a ValueError that names a bad parameter."""
        # Before the node shows in the graph, so that no request or change of tracker waits for a compiler.
        for name in TRACKERS:
            create_tracker(name).compile()
        super().__init__("tracker")
        self.lock = threading.Lock()
        self.pipeline, self.options = Pipeline(), NodeOptions()
        self._frames: FrameLoop | None = None
        self.diagnostics = Diagnostics(self)
        self.outputs = Outputs(self, self.diagnostics)
        self._parameters_in_force = Parameters(self, self._apply)
        # Simulated time may stand still, and the status must not.
        self.create_timer(1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))
        if self.options.autostart:
            self.trigger_configure()
            self.trigger_activate()
        self.create_service(InitTarget, "init_target", self._init_target)
        self.create_service(RemoveTarget, "remove_target", self._remove_target)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self._start_frames()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self._stop_frames()
        self.pipeline.history.clear()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self._stop_frames()
        self.pipeline.history.clear()
        self.pipeline.targets.clear()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def destroy_node(self) -> None:
        self._stop_frames()
        super().destroy_node()

    def _start_frames(self) -> None:
        self._frames = FrameLoop(self, self.options, self.pipeline, self.lock, self.outputs, self.diagnostics)
        self.get_logger().info(f"ready: {self.pipeline.spec.tracker} on {self._frames.images.topic}")

    def _stop_frames(self) -> None:
        frames, self._frames = self._frames, None
        if frames:
            frames.stop()

    def _apply(self, settings: Settings) -> None:
        before, after = (
            (each.queue_depth, each.image_transport, each.reliability)
            for each in (self.options, settings.node)
        )
        with self.lock:
            self.pipeline.configure(settings.spec, settings.pipeline)
            self.options, self.outputs.pose_target = settings.node, settings.node.pose_target
        if self._frames and before != after:
            self._stop_frames()
            self._start_frames()

    def _init_target(self, request: Any, response: Any) -> Any:
        box, stamp = box_of(request.bbox), stamp_ns(request.header)
        return self._answer(response, lambda: self.pipeline.start(request.id, box, stamp, request.class_id))

    def _remove_target(self, request: Any, response: Any) -> Any:
        return self._answer(response, lambda: self.pipeline.targets.remove(request.id))

    def _answer(self, response: Any, act: Callable[[], str]) -> Any:
        try:
            with self.lock:
                response.success, response.message = True, act()
            self.get_logger().info(response.message, throttle_duration_sec=0.2)
        except ValueError as error:
            response.success, response.message = False, str(error)
            self.get_logger().warning(f"refused: {error}", throttle_duration_sec=1.0)
        return response

    def _report(self) -> None:
        with self.lock:
            pipeline, diagnostics, latest = self.pipeline, self.diagnostics, self.pipeline.history.latest
            lost = [id for id, target in pipeline.targets.active.items() if not target.result.found]
            if lost and self._frames:
                more = f" and {len(lost) - _NAMED_TARGETS} more" if len(lost) > _NAMED_TARGETS else ""
                diagnostics.problem("lost", f"lost: {', '.join(map(named, lost[:_NAMED_TARGETS]))}{more}")
            else:
                diagnostics.solved("lost")
            for id, waiting in pipeline.targets.waiting.items():
                if latest and waiting.stamp > latest.stamp + SECOND:
                    diagnostics.problem(
                        "waiting",
                        f"{named(id)} waits for stamp {seconds(waiting.stamp)}, and the frames are at "
                        f"{seconds(latest.stamp)}: to start it now, send a zero stamp",
                    )
            if pipeline.scheduler.budget.unmet and self._frames:
                diagnostics.problem(
                    "budget", f"budget_ms {pipeline.options.budget_ms:g} cannot be met at any theta"
                )
            count = len(pipeline.targets.active)
            summary = (
                f"tracking {count} target{'s' * (count != 1)}" if count else "no target: call init_target"
            )
            figures = {"theta": pipeline.theta, "targets": count, "lost_targets": len(lost)}
            camera = self._frames.images.topic if self._frames else ""
            diagnostics.report(summary if self._frames else "inactive", figures, camera)
