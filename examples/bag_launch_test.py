"""A launch test to copy for your own bag: `launch_test examples/bag_launch_test.py`.

Set BAG, TOPIC and the boxes, which are x, y, w, h, of the target on the bag's first and last images.
While BAG is None, it records a rendered scene to test on. docs/ros.md describes what it imports.
"""

import tempfile
import unittest
from pathlib import Path
from typing import Any

import launch_testing.asserts
from ament_index_python.packages import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest

from fit_tracking import Box
from fit_tracking.offline.scene import Scene
from fit_tracking.ros.bag import replay, write_scene
from fit_tracking.ros.messages import box_of
from fit_tracking.ros.testing import Probe
from launch import LaunchDescription

BAG = None
TOPIC = "/camera/image_raw"
FIRST_BOX = Scene().box(0)
LAST_BOX = Scene().box(59)

if BAG is None:
    folder = tempfile.TemporaryDirectory()
    BAG = Path(folder.name, "bag")
    write_scene(BAG, TOPIC, Scene(), frames=60)


def generate_test_description() -> LaunchDescription:
    topic = TOPIC.removesuffix("/compressed")
    arguments = {
        "namespace": "/bag_test",
        "image": topic,
        "image_transport": "raw" if topic == TOPIC else "compressed",
        # A deep queue tracks every frame in order, so each run gives the same boxes.
        "queue_depth": "1000",
    }
    tracker = IncludeLaunchDescription(
        str(get_package_share_path("fit_tracking") / "launch" / "tracker.launch.py"),
        launch_arguments=arguments.items(),
    )
    return LaunchDescription([tracker, ReadyToTest()])


class TestReplay(unittest.TestCase):
    def test_the_target_is_followed_to_the_end(self) -> None:
        with Probe("/bag_test") as probe:
            probe.wait_until_ready()
            self.assertTrue(probe.init_target(FIRST_BOX).success)
            answers = replay(probe, BAG, topic=TOPIC)
        self.assertTrue(answers[-1].detections, "the target is lost on the last image")
        self.assertGreater(box_of(answers[-1].detections[0].bbox).iou(Box(*LAST_BOX)), 0.5)


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_exit_is_clean(self, proc_info: Any) -> None:
        launch_testing.asserts.assertExitCodes(proc_info)
