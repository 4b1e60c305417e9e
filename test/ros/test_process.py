import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from ament_index_python.packages import get_package_share_path

from fit_tracking.ros import compiler
from fit_tracking.ros.testing import PATIENCE, START_PATIENCE, TrackerProcess

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGINT] * 2, [signal.SIGTERM]])
def test_a_signal_ends_a_tracking_node_cleanly(start, clip, signals):
    node = start()
    node.init_target(clip[0][1])
    node.init_target(clip[0][1], "waiting", 101 * 10**9)
    assert node.follows(0, 1)
    for each in signals:
        node.process.send_signal(each)
        time.sleep(0.05)
    assert node.process.wait(PATIENCE) == 0


def test_a_signal_ends_a_compiling_node_cleanly(namespace, tmp_path):
    with TrackerProcess(namespace, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) as node:
        deadline = time.monotonic() + PATIENCE
        while "Compiling" not in node.log and time.monotonic() < deadline:
            time.sleep(0.05)
    assert node.returncode == 0
    assert {line.split()[0] for line in node.log.splitlines()} == {"Compiling"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_the_compiler_ends_with_the_node_however_that_ends(namespace, tmp_path, ending):
    with TrackerProcess(namespace, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) as node:
        deadline = time.monotonic() + PATIENCE
        while not (compilers := psutil.Process(node.pid).children()) and time.monotonic() < deadline:
            time.sleep(0.01)
        node.send_signal(ending)
        node.wait(PATIENCE)
    # One that went on would save kernels, for far longer than it takes to see that the node has gone.
    while any(map(is_running, compilers)) and len(list(tmp_path.rglob("*.nbi"))) < 3:
        time.sleep(0.05)
    orphans = list(filter(is_running, compilers))
    for each in orphans:
        each.kill()
    assert compilers
    assert not orphans


def test_the_compilers_parts_make_only_kernels_that_a_tracker_uses():
    """Their errors go unseen, and arguments of other types would compile in vain."""
    code = f"""
import gc
from numba.extending import is_jitted
from {compiler.__name__} import PARTS
from fit_tracking import create_tracker
create_tracker().compile()
versions = lambda: sum(len(each.signatures) for each in gc.get_objects() if is_jitted(each))
before = versions()
for part in PARTS:
    part()
assert versions() == before > 0
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def processor_seconds(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(process.cpu_times()[:2])
    return 0.0


def test_a_first_start_serves_its_own_tracker_first_and_leaves_no_process(start, clip, tmp_path):
    node = start(tracker="fct", preset="paper", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    compilers = psutil.Process(node.process.pid).children()
    assert {(each.cmdline()[2], each.nice()) for each in compilers} == {(compiler.__name__, 19)}
    node.init_target(clip[0][1])
    assert node.follows(0, 1)
    node.process.terminate()
    node.process.wait()
    # On a busy computer they seldom get a turn, so their three seconds are of processor time.
    limits = {each: processor_seconds(each) + 3 for each in compilers}
    node.wait_for(
        lambda: not any(is_running(each) and processor_seconds(each) < limits[each] for each in compilers),
        "the compilers to end",
        START_PATIENCE,
    )
    assert not any(map(is_running, compilers))


@pytest.mark.parametrize("parameter", [{"theta": -1}, {"theta": "abc"}, {"model": "a.npz"}])
def test_a_bad_parameter_at_the_start_is_one_line(namespace, parameter):
    with TrackerProcess(namespace, **parameter) as node:
        assert node.wait(START_PATIENCE) == 1
    assert node.log.splitlines()[-1].startswith(f"tracker: {next(iter(parameter))} ")
    assert "Traceback" not in node.log


@pytest.mark.parametrize("words", [("--params-file", __file__), ("-r", "image:=two words"), ("--nonsense",)])
def test_an_argument_that_ros_cannot_parse_is_named_without_a_traceback(namespace, words):
    with TrackerProcess(namespace, *words) as node:
        assert node.wait(START_PATIENCE) == 1
    assert words[-1] in node.log.partition("tracker: ")[2]
    assert "Traceback" not in node.log


def test_two_nodes_share_the_shipped_parameter_file(start, clip, tmp_path):
    shipped = get_package_share_path("fit_tracking") / "config" / "tracker.yaml"
    (tmp_path / "p.yaml").write_text(shipped.read_text().replace("theta: 1.0", "theta: 3"))
    left, right = (start("--params-file", str(tmp_path / "p.yaml")) for _ in range(2))
    left.init_target(clip[0][1])
    assert (left.follows(0, 1), right.show(0), left.get("theta"), right.get("theta")) == (True, {}, 3.0, 3.0)
    assert left.status().name != right.status().name


def test_vision_msgs_is_upstreams():
    description = get_package_share_path("vision_msgs") / "msg" / "Detection2DArray.json"
    if not description.exists():
        pytest.skip("needs type hashes, which came after Humble")
    hashes = {
        each["type_name"]: each["hash_string"] for each in json.loads(description.read_text())["type_hashes"]
    }
    assert hashes["vision_msgs/msg/Detection2DArray"].startswith("RIHS01_214274120007f4a683866481336b7031")


def test_the_demo(tmp_path):
    demo = subprocess.run(
        [sys.executable, "-m", "fit_tracking.ros.tools.demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert demo.returncode == 0, demo.stderr
    overlaps = dict(re.findall(r"^\| (\d+) +\| ([\d.]+)", demo.stdout, re.MULTILINE))
    assert list(overlaps) == ["0", "1", "10"]
    assert overlaps["0"] == overlaps["1"]
    assert (tmp_path / "demo.mp4").stat().st_size > 10**5


def test_the_example_client(start, namespace, clip):
    node = start()
    words = [
        sys.executable,
        ROOT / "examples/start_target.py",
        "100",
        "200",
        "60",
        "80",
        "--ros-args",
        "-r",
        f"__ns:={namespace}",
    ]
    client = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
    node.stream_until(lambda: client.poll() is not None)
    assert client.stdout.read().endswith("at 130, 240\n")


def test_the_installed_package_has_our_init():
    prefix = get_package_share_path("fit_tracking").parents[1]
    (installed,) = prefix.glob("**/*-packages/fit_tracking/__init__.py")
    assert "create_tracker" in installed.read_text()


def test_the_profile_for_large_images_opens_no_network_transport():
    """Humble keeps to ROS_LOCALHOST_ONLY by adding a loopback transport to those that a profile names."""
    profile = ElementTree.parse(ROOT / "config/large_images.xml")
    assert [each.text for each in profile.findall(".//{*}type")] == ["SHM"]
    assert profile.find(".//{*}useBuiltinTransports") is None
