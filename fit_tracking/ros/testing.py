"""Drive a running tracker from outside, as its camera and its client. The demo and the tests use this."""

from __future__ import annotations

import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from ament_index_python.packages import get_package_prefix, get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.frames.messages import stamp_ns
from fit_tracking.ros.messages import init_request
from fit_tracking.srv import InitTarget, RemoveTarget

Value = TypeVar("Value")

PATIENCE = 60.0
"""Seconds to wait for anything: long enough for a busy machine."""
START_PATIENCE = 300.0
"""The first start on a machine compiles."""
LARGE_IMAGES = {
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(get_package_share_path("fit_tracking") / "config/large_images.xml")
}
"""The environment that a camera's process needs to send large images quickly."""


def executable(name: str) -> str:
    return str(Path(get_package_prefix("fit_tracking"), "lib", "fit_tracking", name))


class TrackerProcess(subprocess.Popen[bytes]):
    """The installed node, with its output kept. Leaving a `with` block stops it."""

    def __init__(
        self,
        namespace: str,
        *ros_args: str,
        prefix: Sequence[str] = (),
        env: dict[str, str] | None = None,
        **parameters: object,
    ) -> None:
        self._log = tempfile.NamedTemporaryFile("ab", prefix="tracker_")  # noqa: SIM115
        command = [*prefix, executable("tracker"), "--ros-args", "-r", f"__ns:={namespace}", *ros_args]
        command += [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        super().__init__(command, stdout=self._log, stderr=subprocess.STDOUT, env=env)

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text(errors="replace")

    def __exit__(self, *error: object) -> None:
        self.send_signal(signal.SIGINT)
        try:
            self.wait(PATIENCE)
        finally:
            self.kill()


class Probe:
    """A node in the tracker's namespace. It handles messages only while one of its methods waits."""

    def __init__(self, namespace: str) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node(
            "probe", namespace=namespace, context=self._context, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients: dict[str, Any] = {}
        self.tracker_name = f"{namespace.rstrip('/')}/tracker"
        self.answers: list[Detection2DArray] = []
        self.answer_subscription = self.node.create_subscription(
            Detection2DArray, "detections", self.answers.append, 300
        )
        self.statuses: list[DiagnosticStatus] = []
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_status, 100)

    def __enter__(self) -> Probe:
        return self

    def __exit__(self, *error: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def wait_for(self, condition: Callable[[], Value | None], what: str, seconds: float = PATIENCE) -> Value:
        """Handle messages until `condition` gives something true, and return that."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            if time.monotonic() > deadline:
                said = f"; the tracker says: {self.statuses[-1].message}" if self.statuses else ""
                raise TimeoutError(f"waited {seconds:g} s for {what}{said}")
            self._executor.spin_once(timeout_sec=0.02)
        return value

    def spin_until(self, moment: float) -> None:
        """Handle messages until this time on the monotonic clock."""
        while (left := moment - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def wait_until_ready(self, process: subprocess.Popen[bytes] | None = None) -> None:
        """Wait for the services. A reply also proves that the tracker has found our subscriptions."""
        client = self._client(InitTarget, "init_target")
        self.wait_for(
            lambda: client.service_is_ready() or (process and process.poll() is not None),
            "the tracker to start",
            START_PATIENCE,
        )
        if process and process.returncode is not None:
            raise ChildProcessError(f"the tracker exited with status {process.returncode}")
        self.get("theta")

    def listen(self, kind: type, topic: str) -> list[Any]:
        """A list that collects the topic's messages."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, messages.append, 300)
        return messages

    def publisher(self, topic: str = "image", kind: type = Image, reliable: bool = True) -> Any:
        """A publisher that someone already subscribes to."""
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        publisher = self.node.create_publisher(kind, topic, QoSProfile(depth=100, reliability=reliability))
        self.wait_for(publisher.get_subscription_count, f"a subscriber to {publisher.topic_name}")
        return publisher

    def track(self, camera: Any, image: Any) -> Detection2DArray:
        """Publish one image and wait for the tracker's answer to it."""
        seen, stamp = len(self.answers), stamp_ns(image.header)
        camera.publish(image)
        return self.wait_for(
            lambda: next(
                (answer for answer in self.answers[seen:] if stamp_ns(answer.header) == stamp), None
            ),
            f"the detections of the image stamped {stamp} ns",
        )

    def status(self, condition: Callable[[DiagnosticStatus], object] = bool) -> DiagnosticStatus:
        """The first diagnostic status from now on that meets the condition."""
        seen = len(self.statuses)
        return self.wait_for(
            lambda: next(filter(condition, self.statuses[seen:]), None), "a diagnostic status"
        )

    def call(self, kind: Any, service: str, request: Any) -> Any:
        client = self._client(kind, service)
        self.wait_for(client.service_is_ready, f"the service {service}")
        future = client.call_async(request)
        self.wait_for(future.done, f"a reply from {service}")
        return future.result()

    def init_target(self, box: Sequence[float], id: str = "", stamp: int = 0, class_id: str = "") -> Any:
        """`box` is x, y, w, h, and `stamp` is in nanoseconds."""
        return self.call(InitTarget, "init_target", init_request(box, id, stamp, class_id))

    def remove_target(self, id: str = "") -> Any:
        return self.call(RemoveTarget, "remove_target", RemoveTarget.Request(id=id))

    def transition(self, *labels: str) -> bool:
        """Take the tracker through these lifecycle transitions, such as "deactivate"."""
        requests = (ChangeState.Request(transition=Transition(label=label)) for label in labels)
        return all(self.call(ChangeState, "tracker/change_state", request).success for request in requests)

    def set(self, **values: object) -> Any:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        return self.call(SetParametersAtomically, "tracker/set_parameters_atomically", request).result

    def get(self, name: str) -> Any:
        reply = self.call(GetParameters, "tracker/get_parameters", GetParameters.Request(names=[name]))
        return parameter_value_to_python(reply.values[0]) if reply.values else None

    def _client(self, kind: Any, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        return self._clients[service]

    def _keep_status(self, message: DiagnosticArray) -> None:
        self.statuses += [status for status in message.status if status.name == self.tracker_name]


def figures(status: DiagnosticStatus) -> dict[str, float]:
    return {pair.key: float(pair.value) for pair in status.values}
