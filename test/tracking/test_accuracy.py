"""Floors on real video, a little under the figures in docs/benchmarks.md."""

import json

import pytest

from fit_tracking.offline.cli import main


@pytest.mark.parametrize(
    ("suite", "arguments", "measure", "floor"),
    [
        ("otb", ["--tracker=fit_spot"], "auc", 0.65),
        ("otb", ["--tracker=fct"], "auc", 0.45),
        ("otb", ["--tracker=sfct"], "auc", 0.48),
        (
            "otb",
            ["--tracker=fit_mbt_pedestrian", "--only=Crossing,Human7,Subway,Woman", "--variant=loose"],
            "auc",
            0.62,
        ),
        ("otb", ["--tracker=fit_mbt_car", "--only=BlurCar2,Car4,CarScale", "--variant=loose"], "auc", 0.66),
        ("otb", ["--tracker=fit_mbt_pedestrian", "--only=Crossing", "--preset=paper"], "cdr", 0.93),
        ("mil", ["--tracker=fit_spot", "--preset=paper"], "cdr", 0.907),
    ],
)
def test_accuracy_on_real_video(shared, tmp_path, suite, arguments, measure, floor):
    scores = tmp_path / "scores.json"
    assert main(["eval", str(shared / "data/sequences" / suite), *arguments, f"--json={scores}"]) == 0
    assert json.loads(scores.read_text())["results"][0]["mean"][measure] >= floor
