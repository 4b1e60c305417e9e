import importlib.util
import itertools
import os

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
_numbers = itertools.count()


class NeedsRos(pytest.Module):
    def collect(self):
        pytest.skip("needs ROS 2 and the built package: use scripts/test")


def pytest_pycollect_makemodule(module_path, parent):
    if not (importlib.util.find_spec("rclpy") and importlib.util.find_spec("fit_tracking.srv")):
        return NeedsRos.from_parent(parent, path=module_path)
    return None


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
