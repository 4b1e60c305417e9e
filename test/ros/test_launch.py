import contextlib
import importlib.util
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from replay import replay_twice
from rig import message, stamp

from fit_tracking.offline.scene import Scene
from fit_tracking.ros.bag import write_scene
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
    # A shell's background jobs ignore SIGINT, and launch would inherit that.
    command = ["env", "--default-signal=INT", "ros2", "launch", *map(str, words)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as launch:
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
        f"params_file:=~/{os.path.relpath(tmp_path / 'p.yaml', Path.home().resolve())}",
        "queue_depth:=7",
        "pose_target:=123E5",
        "detection_classes:=y",
        "detect_loss:=false",
        "box_sets:=30",
    )
    with (
        launched("fit_tracking", "tracker.launch.py", *arguments, "use_sim_time:=true") as launch,
        Probe(namespace) as probe,
    ):
        probe.wait_until_ready(launch)
        names = "theta", "tracker", "queue_depth", "pose_target", "use_sim_time"
        assert list(map(probe.get, names)) == [3.0, "fct", 7, "123E5", True]
        assert list(map(probe.get, ("detection_classes", "detect_loss", "box_sets"))) == ["y", False, 30]


PARENT = """<launch>
  <arg name="model" default="robot.urdf"/>
  <arg name="params_file" default="navigation.yaml"/>
  <arg name="autostart" default="false"/>
  <arg name="use_sim_time" default="true"/>
  <include file="$(find-pkg-share fit_tracking)/launch/tracker.launch.py">
    <arg name="namespace" value="{namespace}"/>
    <arg name="theta" value="4"/>
  </include>
  <arg name="image" default="later"/>
  <executable cmd="touch {folder}/$(var image)"/>
</launch>"""


@needs_launch
def test_an_including_file_shares_only_what_it_passes(namespace, tmp_path):
    (tmp_path / "robot.launch.xml").write_text(PARENT.format(namespace=namespace, folder=tmp_path))
    with launched(tmp_path / "robot.launch.xml") as launch, Probe(namespace) as probe:
        probe.wait_until_ready(launch)
        assert list(map(probe.get, ("theta", "model", "autostart", "use_sim_time"))) == [4.0, "", True, True]
    assert (tmp_path / "later").exists()


@needs_launch
def test_the_bag_example_works_on_another_bag_as_its_comment_says(tmp_path):
    scene, code = Scene(320, 240, 40, seed=3), (ROOT / "examples/bag_launch_test.py").read_text()
    write_scene(tmp_path / "mine", "/front/image", scene, 35)
    settings = {
        "BAG": str(tmp_path / "mine"),
        "TOPIC": "/front/image",
        "FIRST_BOX": tuple(scene.box(0)),
        "LAST_BOX": tuple(scene.box(34)),
    }
    for name, value in settings.items():
        code = re.sub(rf"^{name} = .*", f"{name} = {value!r}", code, count=1, flags=re.MULTILINE)
    (tmp_path / "my_test.py").write_text(code)
    test_the_launch_tests(tmp_path / "my_test.py")


@needs_launch
def test_the_two_camera_example(clip):
    with launched(ROOT / "examples/two_cameras.launch.py") as launch:
        for side in ("left", "right"):
            with Probe(f"/{side}") as probe:
                probe.wait_until_ready(launch)
                probe.init_target(clip[0][1], side)
                answer = probe.track(probe.publisher("image_raw"), message(clip[0][0], stamp(0)))
                assert [each.id for each in answer.detections] == [side]


@needs_launch
def test_classes_may_be_a_list(namespace):
    arguments = f"namespace:={namespace}", "detection_classes:=[person, 'traffic light', 07]"
    with launched("fit_tracking", "tracker.launch.py", *arguments) as launch, Probe(namespace) as probe:
        probe.wait_until_ready(launch)
        assert probe.get("detection_classes") == "person,traffic light,07"
