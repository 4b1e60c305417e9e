"""The plots of `eval` and `tune`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from fit_tracking.offline.scoring.contenders import Contender
from fit_tracking.offline.scoring.measures import DISTANCES, OVERLAPS, Scores

try:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter
except ImportError as error:
    raise ImportError(f"plots need matplotlib ({error}): pip install matplotlib") from None

SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
Means = dict[Contender, Scores]


def save_evaluation(means: Means, title: str, folder: Path, prefix: str) -> None:
    _save(_curves(means, title, "success"), folder / f"{prefix}success.png")
    _save(_curves(means, title, "precision"), folder / f"{prefix}precision.png")
    _save(_accuracy_against_speed(means, title), folder / f"{prefix}speed.png")
    if curves := {each: bins for each, scores in means.items() if (bins := scores.claims.calibration())}:
        _save(_calibration(curves, title), folder / f"{prefix}calibration.png")
    if sweeps := {family: sweep for family, sweep in _families(means).items() if len(sweep) > 1}:
        _save(_theta_sweeps(sweeps, title), folder / f"{prefix}theta.png")


def save_tuning(means: Means, accuracy: str, budget_ms: float | None, chosen: Contender, path: Path) -> None:
    figure, (top, bottom) = _figure(chosen.family, rows=2)
    places = range(len(means))
    top.plot(places, [scores.auc for scores in means.values()], "o-")
    top.set(ylabel=accuracy, ylim=(0, 1.02))
    bottom.plot(places, [1000 / scores.fps for scores in means.values()], "o-")
    bottom.set(xlabel="θ", ylabel="milliseconds a frame")
    if budget_ms:
        bottom.axhline(budget_ms, color="C3", linestyle="--", label="budget")
    bottom.set_ylim(bottom=0)
    for axes in (top, bottom):
        axes.set_xticks(places, [f"{contender.theta:g}" for contender in means])
        axes.axvline(list(means).index(chosen), color="C2", linewidth=8, alpha=0.25, label="chosen")
    bottom.legend()
    _save(figure, path)


def _curves(means: Means, title: str, kind: str) -> Figure:
    figure, (axes,) = _figure(f"{kind.capitalize()} on {title}")
    figures = {
        each: scores.auc if kind == "success" else scores.precision[20] for each, scores in means.items()
    }
    for contender in sorted(means, key=lambda each: -figures[each]):
        axes.plot(
            OVERLAPS if kind == "success" else DISTANCES,
            getattr(means[contender], kind),
            "--" if contender.is_peer else "-",
            label=f"{contender.name} [{figures[contender]:.3f}]",
        )
    limit = "IoU above" if kind == "success" else "centre error within (px)"
    axes.set(xlabel=limit, ylabel="share of frames", ylim=(0, 1))
    axes.margins(x=0)
    axes.legend(title="AUC" if kind == "success" else "within 20 px", fontsize="small")
    return figure


def _calibration(curves: dict[Contender, list[dict[str, float]]], title: str) -> Figure:
    figure, (top, bottom) = _figure(f"Calibration on {title}", rows=2)
    top.plot((0, 1), (0, 1), ":", color="0.6", label="a true probability")
    for contender, bins in curves.items():
        scores, on_target, frames = ([each[key] for each in bins] for key in ("score", "on_target", "frames"))
        style = "s--" if contender.is_peer else "o-"
        top.plot(scores, on_target, style, label=contender.name)
        bottom.plot(scores, frames, style)
    top.set(ylabel="share of boxes on the target", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    bottom.set(xlabel="score, in tenths", ylabel="frames", xlim=(-0.02, 1.02), yscale="log")
    top.legend(fontsize="small")
    return figure


def _accuracy_against_speed(means: Means, title: str) -> Figure:
    figure, (axes,) = _figure(f"Accuracy against speed on {title}")
    for family, sweep in _families(means).items():
        points = [(scores.fps, scores.auc) for scores in sweep.values()]
        if family == "still":
            axes.axhline(points[0][1], color="0.6", linestyle=":", label="a box that never moves")
        elif next(iter(sweep)).is_peer:
            axes.plot(*points[0], "s", color="0.4")
            _label(axes, family, points[0])
        else:
            axes.plot(*zip(*points, strict=True), "o-", label=family)
            _label_ends(axes, sweep, points)
    axes.set(xlabel="frames a second, one thread", ylabel="AUC")
    _logarithmic(axes)
    axes.margins(x=0.12, y=0.12)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small")
    return figure


def _theta_sweeps(sweeps: dict[str, Means], title: str) -> Figure:
    """The paper's figures 1 and 2."""
    figure, panels = _figure(f"As θ varies, on {title}", rows=3, columns=2)
    for family, sweep in sweeps.items():
        slowest = next(iter(sweep.values())).fps
        across = {
            "features evaluated (%)": [100 * scores.feature_fraction for scores in sweep.values()],
            "speed, relative to the lowest θ": [scores.fps / slowest for scores in sweep.values()],
        }
        plots = [(measure, label) for measure in ("auc", "cdr", "ale") for label in across]
        for axes, (measure, label) in zip(panels, plots, strict=True):
            values = [getattr(scores, measure) for scores in sweep.values()]
            axes.plot(across[label], values, "o-", label=family)
            _label_ends(axes, sweep, list(zip(across[label], values, strict=True)))
            axes.set(xlabel=label, ylabel="ALE (px)" if measure == "ale" else measure.upper())
            axes.margins(0.12)
            axes.update_datalim([(across[label][0], 0)])
    panels[0].legend(fontsize="small")
    return figure


def _families(means: Means) -> dict[str, Means]:
    families: dict[str, Means] = {}
    for contender in sorted(means, key=lambda each: each.theta):
        families.setdefault(contender.family, {})[contender] = means[contender]
    return families


def _figure(title: str, rows: int = 1, columns: int = 1) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(4.5 + 2.5 * columns, 2.5 + 2 * rows), layout="constrained")
    figure.suptitle(title.encode(errors="replace").decode(), parse_math=False)
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.grid(alpha=0.3)
    return figure, panels


def _logarithmic(axes: Any) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def _label(axes: Any, text: str, point: tuple[float, float]) -> None:
    axes.annotate(text, point, (0, 7), textcoords="offset points", ha="center", fontsize="small")


def _label_ends(axes: Any, sweep: Means, points: list[tuple[float, float]]) -> None:
    if len(points) > 1:
        for end in (0, -1):
            _label(axes, f"θ={list(sweep)[end].theta:g}", points[end])


def _save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=120)
