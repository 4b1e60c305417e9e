"""Short forms of the long runs. For the full ones: scripts/test --long -s test/ros/test_endurance.py"""

import array
import functools
import math
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import psutil
import pytest
from cameras import ENCODINGS
from diagnostic_msgs.msg import DiagnosticStatus
from rig import boxes, message, stamp
from sensor_msgs.msg import Image

from fit_tracking.ros.messages import header_at
from fit_tracking.ros.testing import LARGE_IMAGES, TrackerProcess

MB = 1e6


@pytest.fixture
def start(start, monkeypatch):
    """The camera has the profile for large images, and the node has stock settings."""
    stock = dict(os.environ)
    for name, value in LARGE_IMAGES.items():
        monkeypatch.setenv(name, value)
    return functools.partial(start, env=stock)


def test_memory_is_flat_as_targets_come_and_go(start, scene, clip, long):
    node = start(lost_timeout=0.3)
    process = psutil.Process(node.process.pid)
    process.rlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    pictures = [message(image, 0) for image, _ in clip] + [message(scene.background, 0)] * 40
    sizes = []
    for index in range(100_000 if long else 900):
        step, image = index % 100, pictures[index % 100]
        image.header = header_at(stamp(index))
        found = boxes(node.track(node.camera, image))
        if step in (0, 10, 20):
            node.init_target(clip[step][1].grown(1 + index % 7 / 20), f"{index}")
        elif step == 40:
            assert node.remove_target(f"{index - 30}").success
        elif step == 59:
            assert len(found) == 2
        elif step == 99:
            assert found == {}
            sizes.append(process.memory_info().rss)
            node.answers.clear()
    print(
        "resident MB after warm-up, at the end and at most:", sizes[4] / MB, sizes[-1] / MB, max(sizes) / MB
    )
    assert sizes[-1] - sizes[4] < 5 * MB
    assert max(sizes) < 300 * MB


def test_bad_input_never_costs_a_target(start, clip, long):
    node, rng = start(queue_depth=100), random.Random(0)
    node.init_target(clip[0][1])
    node.show(0)
    numbers = [math.nan, math.inf, -math.inf, -1.0, -1e300]
    names = "theta budget_ms lost_timeout queue_depth tracker preset reliability"
    names += " image_transport search_radius model side"

    def bad_image():
        sides = [rng.choice([0, 1, 7, 640, 20000, 2**32 - 1]) for _ in range(3)]
        encoding = rng.choice([*ENCODINGS, "", "é" * 99, "8UC2"])
        node.camera.publish(
            Image(
                encoding=encoding,
                width=sides[0],
                height=max(sides[1], 2) * bool(sides[1]),
                step=sides[2],
                data=array.array("B", rng.randbytes(rng.randrange(2))),
            )
        )
        node.get("theta")
        return False, "is logged"

    def bad_request():
        box, request = [100.0, 100.0, 50.0, 50.0], {}
        if rng.random() < 0.7:
            place = rng.randrange(4)
            box[place] = rng.choice([*numbers[:3], -1e300, 1e300, -1e4])
        else:
            request = rng.choice(
                [{"id": "x" * 300}, {"class_id": "é" * 9999}, {"stamp": 1}, {"stamp": 2**60}, {"stamp": -5}]
            )
        reply = (
            node.init_target(box, **request) if rng.random() < 0.9 else node.remove_target(str(rng.random()))
        )
        return reply.success, reply.message

    def bad_parameter():
        result = node.set(
            **{rng.choice(names.split()): rng.choice([*numbers, -7, "nonsense", [1, 2], True, None])}
        )
        return result.successful, result.reason

    for count in range(10_000 if long else 600):
        accepted, reason = rng.choice([bad_image, bad_request, bad_parameter])()
        assert (accepted, len(reason) > 8) == (False, True), reason
        if count % 100 == 99:
            assert node.follows(0)
    assert "frames are skipped" in node.process.log


def test_a_deep_queue_is_limited_in_bytes(start, clip):
    node = start(queue_depth=10000, theta=0, cells=400, search_radius=24, coarse_cells=True, learned=False)
    for number in range(64):
        node.init_target(clip[0][1], str(number))
    image = message(cv2.resize(clip[0][0], (1920, 1080)), 0)
    status = node.says("fill 512 MiB, which is the limit", lambda: node.camera.publish(image))
    assert status.level == DiagnosticStatus.WARN
    # DDS also holds what arrives while one frame is tracked, which takes seconds on a busy machine.
    assert psutil.Process(node.process.pid).memory_info().rss < 2000 * MB


CAMERA = """
import sys, time
sys.path[:0] = sys.argv[1:]
from rig import boxes, message
from fit_tracking.offline.scene import Scene
from fit_tracking.ros.testing import Probe

scene = Scene(160, 120, 30, trunk=0)
with Probe("/robot") as probe:
    probe.wait_until_ready()
    camera = probe.publisher()
    probe.init_target(scene.box(0))
    for index in range(10**4):
        camera.publish(message(scene.image(index % 2), time.time_ns()))
        probe.spin_until(time.monotonic() + 0.05)
        while probe.answers:
            if boxes(probe.answers.pop()):
                print(time.time(), flush=True)
"""


@pytest.fixture
def hosts():
    """Two network namespaces, joined by a cable and to nothing else."""
    names = [f"fit_{side}_{os.getpid()}" for side in "ab"]
    if (
        not (shutil.which("ip") and shutil.which("nft"))
        or subprocess.run(["ip", "netns", "add", names[0]]).returncode
    ):
        pytest.skip("needs root, iproute2 and nftables")
    commands = [
        f"netns add {names[1]}",
        f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}",
    ]
    for number, name in enumerate(names, 1):
        steps = (
            f"address add 192.0.2.{number}/24 dev cable",
            "link set lo up",
            "link set cable up",
            "route add default dev cable",
        )
        commands += [f"-n {name} {step}" for step in steps]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        # Each host has shared memory of its own, as a real one does.
        yield [
            ["ip", "netns", "exec", name, "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"]
            for name in names
        ]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def test_tracking_between_hosts_survives_loss_and_a_cut_link(hosts, tmp_path, long):
    env = os.environ | LARGE_IMAGES | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_LOCALHOST_ONLY": "0"}
    folders, answers = Path(__file__).parents[:2], tmp_path / "answers"

    def firewall(rule):
        table = f"table ip cable {{ chain in {{ type filter hook input priority 0; {rule}; }}; }}"
        subprocess.run([*hosts[0], "nft", f"flush ruleset; {table}"], check=True)

    def answers_come():
        deadline, before = time.monotonic() + 90, answers.read_text().count("\n")
        while answers.read_text().count("\n") < before + 20 and time.monotonic() < deadline:
            time.sleep(0.1)
        return time.monotonic() < deadline

    with TrackerProcess("/robot", prefix=hosts[0], env=env) as node, answers.open("w") as out:
        camera = subprocess.Popen([*hosts[1], sys.executable, "-c", CAMERA, *folders], env=env, stdout=out)
        try:
            assert answers_come()
            firewall("numgen random mod 100 < 5 drop")
            assert answers_come()
            firewall("drop")
            time.sleep(10 if long else 4)
            assert "no frames arrive" in node.log
            firewall("accept")
            assert answers_come()
        finally:
            camera.kill()
    assert node.returncode == 0
