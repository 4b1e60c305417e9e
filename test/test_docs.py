"""The manual's examples run, and its parameter reference is the node's."""

import dataclasses
import re
import shlex
from pathlib import Path

import cv2
import pytest
import yaml

from fit_tracking import TRACKERS, create_tracker
from fit_tracking.offline.cli import main
from fit_tracking.ros.options import NODE_OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
NODE_DEFAULTS = {field.name: field.default for kind in NODE_OPTIONS for field in dataclasses.fields(kind)}


def blocks(language):
    return [
        block for text in PAGES.values() for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    ]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code[:20])
def test_python_examples(code):
    names = {}
    exec(code, names)
    assert names["ok"] if "ok" in names else names["result"].found


@pytest.mark.parametrize("line", re.findall(r"^fit-tracking (.*)", "".join(blocks("bash")), re.MULTILINE))
def test_command_examples(line, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sequences/a").mkdir(parents=True)
    writer = cv2.VideoWriter("video.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for image, _ in scene.frames(12):
        writer.write(image)
    writer.release()
    cv2.imwrite("balloon.png", scene.image(0)[190:290, 54:138])
    Path("sequences/a/video.mp4").symlink_to(tmp_path / "video.mp4")
    Path("sequences/a/groundtruth.txt").write_text("64,200,64,80\n" * 12)
    assert main(shlex.split(line)) == 0


def test_the_parameter_reference():
    section = PAGES[ROOT / "docs/ros.md"].partition("## Parameters")[2].partition("## With a detector")[0]
    documented = {
        name: yaml.safe_load(value) for name, value in re.findall(r"^\| `(\w+)` \| `(.*?)`", section, re.M)
    }
    options = {
        name: value
        for each in reversed(TRACKERS)
        for name, value in vars(create_tracker(each).options).items()
    }
    assert documented == NODE_DEFAULTS | options


def test_the_shipped_parameter_file_has_the_defaults():
    shipped = yaml.safe_load((ROOT / "config/tracker.yaml").read_text())["/**"]["ros__parameters"]
    assert shipped == NODE_DEFAULTS | {"model": ""}


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\(([^)#]+)", text):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
