"""examples/follow_target.py turns a simulated camera, whose pictures go through the node."""

import collections
import math
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from fit_tracking.msg import Track, TrackArray
from geometry_msgs.msg import Twist, TwistStamped
from rig import message, stamp
from sensor_msgs.msg import CameraInfo

from fit_tracking.frames.messages import stamp_ns
from fit_tracking.offline.scene import CROSSING, Scene
from fit_tracking.ros.messages import box_of, set_box
from fit_tracking.ros.testing import Probe

WIDTH, HEIGHT, FOCAL = 320, 240, 250.0
FIRST = CROSSING
"""From this frame of the scene, the target goes to the left and recedes."""
LATE_FRAMES = 3
"""From a command to the base's turn."""
Step = collections.namedtuple("Step", "on_target off_centre speed turn")


@pytest.fixture
def follower(namespace):
    started = []

    def follower(*ros_args):
        example = Path(__file__).parents[2] / "examples/follow_target.py"
        words = [sys.executable, example, "--ros-args", "-r", f"__ns:={namespace}", *ros_args]
        started.append(subprocess.Popen(words))
        return started[-1]

    yield follower
    for process in started:
        process.terminate()
        assert process.wait() == 0


class Robot:
    """A camera that pans over a wide scene as `cmd_vel` says. Its time waits for each frame's command."""

    def __init__(self, node):
        self.node, self.scene, self.frames = node, Scene(1600, HEIGHT, 56, trunk=0), 0
        self.left = self.scene.box(FIRST).center[0] - WIDTH / 2
        self.turns = collections.deque([0.0] * LATE_FRAMES)
        self.tracks, self.commands = node.listen(TrackArray, "tracks"), node.listen(TwistStamped, "cmd_vel")
        k = [FOCAL, 0.0, WIDTH / 2 - 0.5, 0.0, FOCAL, HEIGHT / 2 - 0.5, 0.0, 0.0, 1.0]
        info = node.publisher("camera_info", CameraInfo)
        node.init_target(self.scene.box(FIRST).moved(-self.left, 0))
        node.stream_until(
            lambda: self.commands and self.tracks and self.tracks[-1].tracks[0].bearing.z,
            lambda: (info.publish(CameraInfo(width=WIDTH, height=HEIGHT, k=k)), self._show(FIRST, 0.0)),
        )

    def step(self, index, jerk=0.0):
        """One frame with the target as in the scene's `index`, or without it. `jerk` is in degrees."""
        pan = FOCAL * (math.radians(jerk) - self.turns.popleft() / 30)
        self.left += pan
        sent = self.node.node.get_clock().now().nanoseconds
        header = self._show(index, pan).header
        self.node.wait_for(lambda: self.tracks[-1].header == header, "the frame's tracks")
        self.node.wait_for(lambda: stamp_ns(self.commands[-1].header) > sent, "a command")
        (track,), twist = self.tracks[-1].tracks, self.commands[-1].twist
        self.turns.append(twist.angular.z)
        truth = self.scene.box(index or 0).moved(-self.left, 0)
        on_target = track.state == Track.TRACKING and box_of(track.bbox).iou(truth) > 0.5
        off_centre = abs(math.degrees(math.atan2(truth.center[0] - WIDTH / 2, FOCAL)))
        return Step(on_target, off_centre, twist.linear.x, twist.angular.z)

    def _show(self, index, pan):
        world = self.scene.background if index is None else self.scene.image(index)
        shift = np.array([[1, 0, -self.left], [0, 1, 0]], float)
        view = cv2.warpAffine(world, shift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        blurred = cv2.blur(view, (1 + 2 * round(abs(pan) / 2), 1))  # The shutter is open all the time.
        self.frames += 1
        return self.node.track(self.node.camera, message(blurred, stamp(self.frames)))


@pytest.fixture
def robot(start, follower):
    node = start()
    follower("-p", "stamped:=true", "-p", "timeout:=600")  # The simulation may run slower than the clock.
    return Robot(node)


def test_it_keeps_the_target_in_the_middle_through_blurred_jerks(robot):
    jerks = {
        start + frame: way * 5.0
        for start, way in ((30, 1), (75, -1), (120, -1), (165, 1))
        for frame in range(3)
    }
    steps = [robot.step(FIRST + index, jerks.get(index, 0.0)) for index in range(240)]
    print("on the target:", np.mean([each.on_target for each in steps]))
    assert np.mean([each.on_target for each in steps]) >= 0.95
    assert np.median([each.off_centre for each in steps]) < 6


def test_it_stops_when_the_target_goes_and_follows_when_it_is_back(robot):
    assert [robot.step(FIRST + index) for index in range(100)][-1].speed > 0.05
    gone = [robot.step(None) for _ in range(90)]
    print("frames to stop:", [each.speed for each in gone].index(0))
    assert not any(each.speed for each in gone[15:])
    assert not any(each.turn for each in gone[75:])
    back = [robot.step(FIRST + index) for index in range(115, 175)]
    print("frames to find it again:", [each.on_target for each in back].index(True))
    assert all(each.on_target and each.speed > 0 for each in back[30:])
    assert back[-1].off_centre < 6


def test_it_turns_after_a_target_that_outruns_it(robot):
    dash = [robot.step(FIRST + index) for index in range(0, 240, 20)]
    assert (dash[-1].on_target, dash[-1].speed, dash[-1].turn > 0) == (False, 0, True)
    last = [robot.step(FIRST + 240) for _ in range(90)][-1]
    assert (last.on_target, last.off_centre < 3) == (True, True)


def test_it_keeps_its_distance_and_stops_without_tracks_or_on_a_signal(namespace, follower):
    process = follower("-p", "target:=7")
    track = Track(id="7", state=Track.TRACKING, has_position=True)
    set_box(track.bbox, (0, 0, 50, 50))
    track.bearing.z, track.position.z = 1.0, 2.0
    with Probe(namespace) as probe:
        commands, tracks = probe.listen(Twist, "cmd_vel"), probe.publisher("tracks", TrackArray)

        def drives_at(speed):
            commands.clear()
            tracks.publish(TrackArray(tracks=[Track(state=Track.TRACKING), track]))
            probe.spin_until(time.monotonic() + 0.05)
            return commands and commands[-1].linear.x == pytest.approx(speed)

        probe.wait_for(lambda: drives_at(0.4), "a drive towards a target 2 m away")
        probe.wait_for(lambda: commands[-1] == Twist(), "a stop")
        track.has_position, track.bbox.size_x, track.bbox.size_y = False, 60.0, 60.0
        probe.wait_for(lambda: drives_at(0.8 * (2 * 50 / 60 - 1.5)), "a drive by the box's size")
        track.bbox.size_x = 10.0
        probe.wait_for(lambda: drives_at(0), "a halt before a new target at an unknown distance")
        track.has_position = True
        probe.wait_for(lambda: drives_at(0.4), "a drive")
        process.send_signal(signal.SIGINT)
        process.wait()
        probe.wait_for(lambda: commands[-1] == Twist(), "a last stop")
