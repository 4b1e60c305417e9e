import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

TRACK = """
import numpy as np
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
patch = Patch(4, 4)
patch.sample(Frame(np.full((9, 9, 1), 7, np.uint8)), 4.0, 4.0, 1.0, 1.0)
print(patch.planes[0, 0, 0])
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


def test_it_runs_with_nowhere_to_cache():
    out, said = start(NUMBA_CACHE_DIR="", XDG_CACHE_HOME="", HOME="/proc/nowhere").communicate()
    assert out == "7.0\n"
    assert said.count("not being cached") == len(said.splitlines()) == 1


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
