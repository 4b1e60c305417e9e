"""What `bench --through node` counts. Its times are not tested."""

from fit_tracking.offline.scoring.contenders import line_up
from fit_tracking.offline.timing.cases import Case
from fit_tracking.ros.tools import bench


def test_each_node_answers_and_each_case_has_its_own_targets(monkeypatch, capsys):
    for name, value in bench.LARGE_IMAGES.items():  # So that they are put back.
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(bench, "_SECONDS", 1)
    monkeypatch.setattr(bench, "_CASES", [(Case(320, 240, 32, 2), 10), (Case(lost=True), 10)])
    bench.main(line_up(["fit_spot", "still"], ["default"], [1, 10]))
    rows = [[cell.strip() for cell in line.split("|")] for line in capsys.readouterr().out.splitlines()]
    assert [(row[2], row[4]) for row in rows[4:-1]] == [
        ("bare node", "-"),
        ("fit_spot θ=1", "2.0"),
        ("fit_spot θ=10", "2.0"),
        ("still", "-"),
        ("bare node", "-"),
        ("fit_spot θ=1", "0.0"),
    ]
