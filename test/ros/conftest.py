import importlib.util
import itertools
import os

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
_numbers = itertools.count()


def pytest_collectstart(collector):
    # Of the hooks that could skip a module, only this one is the same from Humble's pytest 6 on.
    has_ros = importlib.util.find_spec("rclpy") and importlib.util.find_spec("fit_tracking.srv")
    if isinstance(collector, pytest.Module) and not has_ros:
        collector.collect = lambda: pytest.skip("needs ROS 2 and the built package: use scripts/test")


@pytest.fixture
def namespace():
    return f"/test_{os.getpid()}_{next(_numbers)}"


@pytest.fixture
def start(namespace, clip):
    """Starts a node with these parameters, and checks at the end that it exits cleanly."""
    from rig import Rig

    rigs = []

    def start(*ros_args, **parameters):
        rigs.append(Rig(namespace + "/second" * len(rigs), clip, *ros_args, **parameters))
        rigs[-1].wait_until_ready(rigs[-1].process)
        return rigs[-1]

    yield start
    for rig in rigs:
        rig.close()
    for rig in rigs:
        assert (rig.process.returncode, "Traceback" in rig.process.log) == (0, False), rig.process.log
