"""The five trackers: each one's options, presets and parts."""

from __future__ import annotations

import dataclasses
from functools import partial

from fit_tracking.appearance.base import Refiner
from fit_tracking.appearance.class_only import ClassAppearance
from fit_tracking.appearance.class_refiner import ClassRefiner
from fit_tracking.appearance.compressive import CompressiveAppearance, CompressiveOptions
from fit_tracking.appearance.learned import LearnedAppearance, Teaming
from fit_tracking.appearance.scale import ScaleRefiner
from fit_tracking.appearance.spot import SpotAppearance, SpotOptions
from fit_tracking.box import Box
from fit_tracking.class_models.model import load_model, shipped
from fit_tracking.class_models.scan import Scanner
from fit_tracking.frames.arrays import Image
from fit_tracking.network.forward import Network
from fit_tracking.options import option
from fit_tracking.text import user_path
from fit_tracking.tracking.track import Parts
from fit_tracking.tracking.tracker import Tracker, TrackerOptions

_SPOT_SCALE_STEP = 1.045  # Between the sizes tried: it moves a default box's edge by about a quarter cell.
_SPOT_SCALE_CATCH_UP = 0.15  # Steps further for each nominal frame since the size was last tried.
_LEARNED_RADIUS = 0.6  # Of `search_radius`. The camera's motion, the course and the network do the rest.
_SFCT_SCALE_STEP = 1.08  # Between the sizes tried: it moves a default box's edge by about a resampled pixel.


@dataclasses.dataclass(frozen=True)
class FitSpotOptions(SpotOptions, TrackerOptions):
    pass


@dataclasses.dataclass(frozen=True)
class FitMbtOptions(FitSpotOptions):
    model: str = option("", "a file from `fit-tracking train` or `import`; empty is the shipped model")
    instance: bool = option(True, "learn the one object online; without it, the class model tracks alone")


@dataclasses.dataclass(frozen=True)
class FctOptions(CompressiveOptions, TrackerOptions):
    pass


@dataclasses.dataclass(frozen=True)
class SfctOptions(FctOptions):
    scale_rate: float = option(0.12, "how fast the box follows the target's size; 0 fixes it", 0, 1)
    scale_interval: int = option(1, "frames between searches of two more scales", 1, 100)
    scale_radius: int = option(1, "pixels that those searches cover each way", 0, 12)


_PAPER = vars(TrackerOptions(feature_step=0.1, published_rule=True, detect_loss=False, learned=False))
_PAPER_SPOT = FitSpotOptions(
    **_PAPER, cells=196, search_radius=8, prior_variance=160.0, prior_limit=8.0, colour_weight=0.0,
    scale_rate=0.0, sub_cell=False, coarse_cells=True, memory=False,
)  # fmt: skip
_PAPER_MBT = FitMbtOptions(**_PAPER, instance=False, search_radius=24, prior_variance=5.0)
_PAPER_FCT = FctOptions(
    **_PAPER, side=0, box_sets=100, all_planes=False, largest_box=0.7, ratio_limit=50.0, coarse_radius=25,
    coarse_step=4, fine_radius=10, motion_prior=0.0, learning_rate=0.15,
)  # fmt: skip
_PAPER_SFCT = SfctOptions(**vars(_PAPER_FCT), scale_rate=0.12, scale_interval=5, scale_radius=10)


def _spot_parts(options: FitSpotOptions, network: Network | None, *refiners: Refiner) -> Parts:
    """The network sizes the box, and undoes drift. Without it, a search of sizes and a second model do."""
    if network:
        radius = max(round(_LEARNED_RADIUS * options.search_radius), 2)
        online = partial(SpotAppearance, dataclasses.replace(options, memory=False, search_radius=radius))
        teaming = Teaming(network, resizes=options.scale_rate > 0)
        return Parts(partial(LearnedAppearance, online, teaming), refiners, judged=True)
    if options.scale_rate:
        refiners += (ScaleRefiner(_SPOT_SCALE_STEP, options.scale_rate, catch_up=_SPOT_SCALE_CATCH_UP),)
    return Parts(partial(SpotAppearance, options), refiners)


def _light_parts(
    online: partial[CompressiveAppearance], network: Network | None, *refiners: Refiner
) -> Parts:
    """The network checks the box now and then, and sizes it if a refiner does."""
    if network:
        teaming = Teaming(network, resizes=bool(refiners), light=True)
        return Parts(partial(LearnedAppearance, online, teaming), refiners, judged=True, light=True)
    return Parts(online, refiners, light=True)


class FitSpot(Tracker[FitSpotOptions]):
    """FIT-SPOT*: any object, by a HOG filter that is learned online."""

    presets = {"default": FitSpotOptions(), "paper": _PAPER_SPOT}

    def parts(self) -> Parts:
        """The filter, and the network."""
        return _spot_parts(self.options, self.network)


class FitMbt(Tracker[FitMbtOptions]):
    """FIT-MBT: an object of a known class."""

    presets = {"default": FitMbtOptions(), "paper": _PAPER_MBT}
    _shipped_model: str

    def __init__(self, options: FitMbtOptions, theta: float = 1.0) -> None:
        super().__init__(options, theta)
        self._model = load_model(user_path(options.model) if options.model else shipped(self._shipped_model))
        self.class_id = self._model.class_id
        self._scanner: Scanner | None = None

    def parts(self) -> Parts:
        """FIT-SPOT* with the class model as a refiner, or the class model alone."""
        options = self.options
        if options.instance:
            return _spot_parts(options, self.network, ClassRefiner(self._model, pulls=not self.network))
        return Parts(partial(ClassAppearance, self._model, options.search_radius, options.prior_variance))

    def detect(self, image: Image, least: float = 0.0) -> list[tuple[Box, float]]:
        """The objects of `class_id` that score over `least`, best first. 0 is the model's threshold."""
        self._scanner = self._scanner or Scanner(self._model)
        hits = self._scanner.detect(self._read_aside(image), self._pace.rule, self._model.threshold + least)
        return [(hit.box, hit.score - self._model.threshold) for hit in hits]


class FitMbtPedestrian(FitMbt):
    """FIT-MBT with the shipped model of upright people."""

    _shipped_model = "pedestrian"


class FitMbtCar(FitMbt):
    """FIT-MBT with the shipped model of cars."""

    _shipped_model = "car"


class Fct(Tracker[FctOptions]):
    """Fast Compressive Tracking: any object, at a fixed size."""

    presets = {"default": FctOptions(), "paper": _PAPER_FCT}

    def parts(self) -> Parts:
        """The classifier, and the network."""
        return _light_parts(partial(CompressiveAppearance, self.options), self.network)


class Sfct(Tracker[SfctOptions]):
    """Fast Compressive Tracking that follows scale."""

    presets = {"default": SfctOptions(learning_rate=0.03), "paper": _PAPER_SFCT}

    def parts(self) -> Parts:
        """The classifier, and a search of sizes."""
        options = self.options
        scale = ScaleRefiner(_SFCT_SCALE_STEP, options.scale_rate, options.scale_interval)
        online = partial(CompressiveAppearance, options, score_radius=options.scale_radius)
        return _light_parts(online, self.network, *[scale] * (options.scale_rate > 0))
