"""What `bench --through command` reports. Its times are not tested."""

import pytest

from fit_tracking.offline.timing import command as timing


@pytest.fixture
def short_video(tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "_REPEATS", 1)
    return timing._render(tmp_path / "scene.mp4", 3)


def test_a_tracker_is_timed_beside_decoding(command, short_video):
    video, box = short_video
    status, out, _ = command(
        "bench", "--through=command", "--tracker=fct", "--preset=paper", f"--video={video}", f"--box={box}"
    )
    assert status == 0
    assert all(part in out for part in ("| decoding alone", "| fct paper θ=1", "on a cold cache"))


def test_a_run_that_fails_is_not_timed(short_video):
    with pytest.raises(ChildProcessError, match="outside"):
        timing._run(*timing._COMMAND, "track", str(short_video[0]), "--box=5000,5000,20,20")
