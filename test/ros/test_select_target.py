import os
import shutil
import subprocess

import cv2
import pytest
from rig import boxes

from fit_tracking.ros import select_target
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


def test_it_sends_a_point_or_a_picture(start, clip, tmp_path):
    node, (image, box) = start(), clip[0]
    cv2.imwrite(str(tmp_path / "grey.png"), cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
    assert select(node, "--point", "{},{}".format(*box.center), "--id", "a").wait() == 0
    assert node.show(0)["a"].iou(box) > 0.5
    sent = select(node, "--picture", tmp_path / "grey.png", "--box", ",".join(map(str, box)), "--id", "a")
    assert sent.communicate()[0] == "target 'a' is being searched for\n"
    refused = select(node, "--picture", tmp_path / "none.png")
    assert (refused.communicate()[0].count("\n"), refused.returncode) == (1, 1)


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


@pytest.mark.parametrize("drag", [True, False], ids=["drag", "click"])
def test_a_target_is_chosen_in_a_real_window(start, clip, display, drag):
    node, (x, y, w, h) = start(), map(round, clip[0][1])
    window = select(node, "--id", "a", display=display)
    (x0, y0), (x1, y1) = [(x + w, y + h), (x, y)] if drag else [(x + w // 2, y + h // 2)] * 2
    moves = f"search --sync --onlyvisible --name ^Drag sleep 0.5 mousemove --window %1 {x0} {y0} mousedown 1"
    moves += f" mousemove --window %1 {x1} {y1} sleep 0.2 mouseup 1"
    mouse = subprocess.Popen(["xdotool", *moves.split()], env=os.environ | {"DISPLAY": display})
    try:
        node.stream_until(lambda: window.poll() is not None)
    finally:
        mouse.kill()
        window.kill()
    assert "started on the frame stamped" in window.stdout.read()
    node.stream_until(lambda: node.answers[-1].detections)
    assert boxes(node.answers[-1])["a"].iou(clip[0][1]) > (0.9 if drag else 0.5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--ros-args", "-r", "__ns:=front"], "__ns:=front"), (["--id", os.fsdecode(b"caf\xe9")], "utf-8")],
    ids=["a namespace without its slash", "an id that is not UTF-8"],
)
def test_an_argument_that_ros_rejects_is_one_line(capsys, words, cause):
    assert select_target.main(["--box=1,2,30,40", *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
