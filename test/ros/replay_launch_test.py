"""Run by test_launch.py, or with `launch_test test/ros/replay_launch_test.py`."""

import os
import sys
import unittest
from pathlib import Path

import launch_testing.asserts
from ament_index_python.packages import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest

from fit_tracking.ros.testing import Probe
from launch import LaunchDescription

sys.path += map(str, Path(__file__).parents[:2])
NAMESPACE = f"/launched_{os.getpid()}"


def generate_test_description():
    share = get_package_share_path("fit_tracking")
    arguments = {
        "namespace": NAMESPACE,
        "image": "camera",
        "queue_depth": "1000",
        "params_file": str(share / "config/tracker.yaml"),
    }
    tracker = IncludeLaunchDescription(
        str(share / "launch/tracker.launch.py"), launch_arguments=arguments.items()
    )
    return LaunchDescription([tracker, ReadyToTest()])


class TestReplay(unittest.TestCase):
    def test_replay(self):
        from replay import replay_twice

        with Probe(NAMESPACE) as probe:
            probe.wait_until_ready()
            replay_twice(probe, f"{NAMESPACE}/camera")


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_clean_exit(self, proc_info, proc_output):
        launch_testing.asserts.assertExitCodes(proc_info)
        assert not any(b"Traceback" in each.text for each in proc_output)
