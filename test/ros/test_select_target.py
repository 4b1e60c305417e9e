import os
import shutil
import subprocess

import pytest
from rig import boxes

from fit_tracking.ros.testing import executable


def select(node, *words, display=""):
    command = [executable("select_target"), *words, "--ros-args", "-r", f"__ns:={node.node.get_namespace()}"]
    return subprocess.Popen(command, env=os.environ | {"DISPLAY": display}, stdout=-1, stderr=-2, text=True)


def test_with_no_display_it_asks_for_a_box_and_takes_one(start, clip):
    node = start()
    refused = select(node)
    assert (refused.communicate()[0].count("no display"), refused.returncode) == (1, 1)
    assert select(node, "--box", "-5,20,30,40", "--id", "a").wait() == 0
    assert node.show(0) == {"a": (-5, 20, 30, 40)}


@pytest.fixture
def display():
    pytest.importorskip("tkinter", reason="needs Tk")
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "800x600x24"], stdout=-1, text=True
    ) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_a_box_is_dragged_in_a_real_window(start, display):
    node = start()
    window = select(node, display=display)
    drag = "search --sync --onlyvisible --name ^Drag sleep 0.5 mousemove --window %1 220 180 mousedown 1"
    drag += " mousemove --window %1 120 100 sleep 0.2 mouseup 1"
    mouse = subprocess.Popen(["xdotool", *drag.split()], env=os.environ | {"DISPLAY": display})
    try:
        node.stream_until(lambda: window.poll() is not None)
    finally:
        mouse.kill()
        window.kill()
    assert "started on the frame stamped" in window.stdout.read()
    node.stream_until(lambda: node.answers[-1].detections)
    assert boxes(node.answers[-1])[""] == pytest.approx((120, 100, 100, 80), abs=1)
