"""Trackers by name. Their modules load on first use, because Numba is slow to import."""

from __future__ import annotations

import dataclasses
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fit_tracking.tracking.tracker import Tracker, TrackerOptions

TRACKERS = {
    "fit_spot": "fit_tracking.tracking.methods:FitSpot",
    "fit_mbt_pedestrian": "fit_tracking.tracking.methods:FitMbtPedestrian",
    "fit_mbt_car": "fit_tracking.tracking.methods:FitMbtCar",
    "fct": "fit_tracking.tracking.methods:Fct",
    "sfct": "fit_tracking.tracking.methods:Sfct",
}
PRESETS = ("default", "paper")


def tracker_class(name: str) -> type[Tracker]:
    """The class with this name in `TRACKERS`."""
    if not isinstance(name, str) or name not in TRACKERS:
        raise ValueError(f"tracker must be one of {', '.join(TRACKERS)}, not {name!r}")
    found: type[Tracker] = pkgutil.resolve_name(TRACKERS[name])
    return found


def create_tracker(
    name: str = "fit_spot", theta: float = 1.0, preset: str = "default", **options: Any
) -> Tracker:
    """Make a tracker. `options` override the preset's values; a bad one raises ValueError."""
    return tracker_class(name)(tracker_options(name, preset, **options), theta)


def tracker_options(name: str, preset: str, /, **options: Any) -> TrackerOptions:
    """A preset's values, with these overrides checked and applied."""
    if preset not in PRESETS:
        raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    base = tracker_class(name).presets[preset]
    known = [field.name for field in dataclasses.fields(base)]
    for key in options:
        if key not in known:
            raise ValueError(f"{key} does not apply to {name}, whose options are {', '.join(known)}")
    return dataclasses.replace(base, **options)
