import contextlib
import importlib.util
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from replay import replay_twice
from rig import message, stamp

from fit_tracking.ros.testing import Probe

ROOT = Path(__file__).parents[2]
needs_launch = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("launch_ros", "launch_testing", "ros2launch"))),
    reason="needs launch_ros, launch_testing and ros2launch, which only an installed ROS 2 has",
)


def test_a_bag_gives_the_same_boxes_twice(start, namespace):
    replay_twice(start(queue_depth=1000), f"{namespace}/image")


@needs_launch
@pytest.mark.parametrize("file", ["test/ros/replay_launch_test.py", "examples/bag_launch_test.py"])
def test_the_launch_tests(file):
    done = subprocess.run(
        [sys.executable, "-m", "launch_testing.launch_test", ROOT / file], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("Ran 1 test")) == (0, 2), done.stdout + done.stderr


@contextlib.contextmanager
def launched(*words):
    with subprocess.Popen(["ros2", "launch", *map(str, words)], stdin=subprocess.DEVNULL) as launch:
        try:
            yield launch
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0


@needs_launch
def test_only_given_arguments_override_the_parameter_file(namespace, tmp_path):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {theta: 3, tracker: fct, queue_depth: 5}}")
    arguments = (
        f"namespace:={namespace}",
        f"params_file:={tmp_path / 'p.yaml'}",
        "queue_depth:=7",
        "pose_target:=007",
    )
    with (
        launched("fit_tracking", "tracker.launch.py", *arguments, "use_sim_time:=true") as launch,
        Probe(namespace) as probe,
    ):
        probe.wait_until_ready(launch)
        names = "theta", "tracker", "queue_depth", "pose_target", "use_sim_time"
        assert list(map(probe.get, names)) == [3.0, "fct", 7, "007", True]


@needs_launch
def test_the_two_camera_example(clip):
    with launched(ROOT / "examples/two_cameras.launch.py") as launch:
        for side in ("left", "right"):
            with Probe(f"/{side}") as probe:
                probe.wait_until_ready(launch)
                probe.init_target(clip[0][1], side)
                answer = probe.track(probe.publisher("image_raw"), message(clip[0][0], stamp(0)))
                assert [each.id for each in answer.detections] == [side]
