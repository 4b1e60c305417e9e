"""The tracker node: its lifecycle, settings and status. Frames are `FrameLoop`'s."""

from __future__ import annotations

import contextlib
import operator
import threading
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from fit_tracking.ros.diagnostics import Diagnostics
from fit_tracking.ros.fair_lock import FairLock
from fit_tracking.ros.frame_loop import FrameLoop
from fit_tracking.ros.guard import explained, guard_services
from fit_tracking.ros.options import NodeOptions
from fit_tracking.ros.outputs import Outputs
from fit_tracking.ros.parameters import Parameters, Settings, first_settings
from fit_tracking.ros.rclpy_private import destroy_state_machine, given_parameters
from fit_tracking.ros.services import offer_services
from fit_tracking.targets.history import SECOND, seconds
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.target_set import named

_NAME = "tracker"
_NAMED_TARGETS = 3
_INPUT_OPTIONS = operator.attrgetter("queue_depth", "image_transport", "reliability", "image_geometry")


class TrackerNode(LifecycleNode):
    def __init__(self) -> None:
        """Raises a ValueError that names a bad parameter."""
        # The pipeline compiles before the node shows in the graph, so that no request waits for that.
        first = first_settings(_NAME)
        self.pipeline, self.options = Pipeline(first.spec, first.pipeline), NodeOptions()
        super().__init__(_NAME)
        self.lock, self._shut_down = FairLock(), threading.Event()
        self._frames: FrameLoop | None = None
        self._failure = ""
        self.diagnostics = Diagnostics(self)
        self.outputs = Outputs(self, self.diagnostics)
        self._parameters_in_force = Parameters(self, self._apply)
        if unknown := sorted(name for name in given_parameters(self) if not self.has_parameter(name)):
            self.get_logger().warning(f"ignored, since there is no such parameter: {', '.join(unknown)}")
        # Simulated time may stand still, and the status must not.
        self.create_timer(1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))
        if self.options.autostart:
            self.trigger_configure()
            self.trigger_activate()
        offer_services(self, self.pipeline, self.lock, self._shut_down)
        guard_services(self)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        try:
            self._start_frames(self.options)
        except Exception as error:  # rclpy would swallow it.
            self._failure = f"cannot activate: {explained(error)}"
            self.diagnostics.problem("activation", self._failure, error=True)
            return TransitionCallbackReturn.FAILURE
        self._failure = ""
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self._stop_frames()
        self.pipeline.forget_frames()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self._failure = ""
        self.pipeline.targets.clear()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self._shut_down.set()
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self._stop_frames()
        self.outputs.debug_image.close()
        super().destroy_node()
        destroy_state_machine(self)

    def _start_frames(self, options: NodeOptions) -> None:
        self._frames = FrameLoop(self, options, self.pipeline, self.lock, self.outputs, self.diagnostics)
        self.get_logger().info(f"ready: {self.pipeline.spec.tracker} on {self._frames.images.topic}")

    def _stop_frames(self) -> None:
        frames, self._frames = self._frames, None
        if frames:
            frames.stop()

    def _apply(self, settings: Settings) -> None:
        """If any part fails, the settings in force are put back."""
        if settings.spec != self.pipeline.spec:
            settings.spec.create().compile()  # Without the lock, so that tracking goes on meanwhile.
        with contextlib.ExitStack() as undo:
            if self._frames and _INPUT_OPTIONS(self.options) != _INPUT_OPTIONS(settings.node):
                self._stop_frames()
                undo.callback(self._start_frames, self.options)
                self._start_frames(settings.node)
                undo.callback(self._stop_frames)
            with self.lock:
                self.outputs.configure(settings.node)
                undo.callback(self.outputs.configure, self.options)
                self.pipeline.configure(settings.spec, settings.pipeline)
                self.options = settings.node
            undo.pop_all()

    def _report(self) -> None:
        with self.lock:
            pipeline, diagnostics, history = self.pipeline, self.diagnostics, self.pipeline.history
            lost = [id for id, target in pipeline.targets.active.items() if not target.result.found]
            if lost and self._frames:
                more = f" and {len(lost) - _NAMED_TARGETS} more" if len(lost) > _NAMED_TARGETS else ""
                diagnostics.problem("lost", f"lost: {', '.join(map(named, lost[:_NAMED_TARGETS]))}{more}")
            else:
                diagnostics.solved("lost")
            for id, waiting in pipeline.targets.waiting.items():
                if history.latest and waiting.stamp > history.present + SECOND:
                    diagnostics.problem(
                        "waiting",
                        f"{named(id)} waits for stamp {seconds(waiting.stamp)}, and the frames are at "
                        f"{seconds(history.present)}: to start it now, send a zero stamp",
                    )
            if pipeline.scheduler.budget.unmet and self._frames:
                diagnostics.problem(
                    "budget", f"budget_ms {pipeline.options.budget_ms:g} cannot be met at any theta"
                )
            if self._failure:
                diagnostics.problem("activation", self._failure, error=True)
            count = len(pipeline.targets.active)
            summary = (
                f"tracking {count} target{'s' * (count != 1)}" if count else "no target: call init_target"
            )
            figures = {"theta": pipeline.theta, "targets": count, "lost_targets": len(lost)}
            camera = self._frames.images.topic if self._frames else ""
            diagnostics.report(summary if self._frames else "inactive", figures, camera)
