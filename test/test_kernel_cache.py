import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

import fit_tracking

TRACK = """
import numpy as np
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
patch = Patch(4, 4)
patch.sample(Frame(np.full((9, 9, 1), 7, np.uint8)), 4.0, 4.0, 1.0, 1.0)
print(patch.planes[0, 0, 0])
"""
EVERY_TRACKER = """
from fit_tracking import TRACKERS, create_tracker
from fit_tracking.offline.scene import Scene
scene = Scene()
for name in TRACKERS:
    tracker = create_tracker(name)
    tracker.init(scene.image(0), scene.box(0))
    for image in [scene.image(1), scene.image(2), *[scene.background] * 40, *[scene.image(50)] * 20]:
        tracker.update(image)
"""


def start(code=TRACK, **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.Popen([sys.executable, "-c", code], env=env, stdout=-1, stderr=-1, text=True)


def test_the_cache_is_shared_used_and_repaired(tmp_path):
    for process in [start(NUMBA_CACHE_DIR=tmp_path) for _ in range(2)]:
        assert process.communicate()[0] == "7.0\n"
    assert start(NUMBA_CACHE_DIR=tmp_path).communicate() == ("7.0\n", "")
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    out, said = start(NUMBA_CACHE_DIR=tmp_path).communicate()
    assert out == "7.0\n"
    assert "This happens once" in said
    assert start(NUMBA_CACHE_DIR=tmp_path).communicate() == ("7.0\n", "")


def test_a_cache_serves_another_copy_of_the_package_and_is_only_read(tmp_path):
    start(NUMBA_CACHE_DIR=tmp_path / "built").communicate()
    cache = shutil.move(tmp_path / "built", tmp_path / "cache")
    # As an installation does, this gives the files new paths and dates.
    shutil.copytree(Path(fit_tracking.__file__).parent, tmp_path / "fit_tracking", copy_function=shutil.copy)
    guard = f"""
import os, sys
sys.path.insert(0, {str(tmp_path)!r})
def refuse_writing(event, details):
    if event == "os.mkdir" or event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR):
        if str(details[0]).startswith({str(cache)!r}):
            raise PermissionError(13, "read-only")
sys.addaudithook(refuse_writing)
"""
    assert start(guard + TRACK, NUMBA_CACHE_DIR=cache).communicate() == ("7.0\n", "")


def test_the_command_leaves_nothing_to_compile():
    command = "from fit_tracking.offline.cli import main; raise SystemExit(main(['compile']))"
    assert start(command).communicate()[0].startswith("The trackers are compiled")
    assert start(EVERY_TRACKER).communicate() == ("", "")
    refused = start(command, NUMBA_CACHE_DIR="/proc/nowhere")
    assert (refused.communicate()[1].count("cannot write to /proc/nowhere"), refused.returncode) == (1, 1)


def test_it_runs_with_nowhere_to_cache():
    out, said = start(NUMBA_CACHE_DIR="", XDG_CACHE_HOME="", HOME="/proc/nowhere").communicate()
    assert out == "7.0\n"
    assert said.count("not being cached") == 1


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("ImportError('Numba needs NumPy 1.22 or greater')", f"numpy=={numpy.__version__}"),
        ("AttributeError('module coverage.types has no attribute Tracer')", 'install "coverage>=7.6.1"'),
        ("ModuleNotFoundError('No module named numba', name='numba')", "bin/activate"),
    ],
)
def test_a_broken_numba_is_explained(tmp_path, error, remedy):
    (tmp_path / "numba.py").write_text(f"raise {error}")
    command = "from fit_tracking.offline.cli import main; raise SystemExit(main(['bench']))"
    _, said = start(command, PYTHONPATH=f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}").communicate()
    assert len(said.splitlines()) == 1
    assert all(part in said for part in (error.split("'")[1], sys.executable, remedy))
    assert ("numpy==" in said) == ("NumPy" in error)


def test_no_kernel_reads_or_writes_out_of_bounds():
    tests = Path(__file__).parent
    chosen = [
        tests / "features",
        tests / "search",
        f"{tests}/tracking/test_interface.py::test_any_box_in_any_image_gives_finite_results",
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:]
