"""The node, driven by the real `ros2` command."""

import importlib.util
import subprocess

import pytest

pytestmark = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("ros2param", "ros2service"))),
    reason="needs ros2param and ros2service, which only an installed ROS 2 has",
)


def ros2(*words):
    done = subprocess.run(["ros2", *words], capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


def test_bad_calls_are_answered_and_harm_no_target(start, namespace, clip):
    node, (x, y), (_, _, w, h) = start(), clip[0][1].center, clip[0][1]

    def call(service, kind, request):
        return ros2("service", "call", f"{namespace}/{service}", kind, request)

    def set_parameter(name, text):
        return ros2("param", "set", "--no-daemon", "--spin-time", "4", node.tracker_name, name, text)

    box = f"{{bbox: {{center: {{position: {{x: {x}, y: {y}}}}}, size_x: {w}, size_y: {h}}}}}"
    assert "success=True" in call("init_target", "fit_tracking/srv/InitTarget", box)
    assert "success=False" in call("init_target", "fit_tracking/srv/InitTarget", "{}")
    assert "success=False" in call(
        "tracker/change_state", "lifecycle_msgs/srv/ChangeState", "transition: {id: 3}"
    )
    assert "successful" in set_parameter("theta", "2")
    assert node.follows(0, 1)
    assert "successful" in set_parameter("tracker", "fit_mbt_car")
    assert "failed: " in set_parameter("model", "~models/car.npz")
    assert node.show(2).keys() == {""}
