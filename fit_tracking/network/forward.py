"""The network's layers, in order, and the one call that runs them on a crop."""

from __future__ import annotations

import functools
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats, Shorts, aligned_zeros
from fit_tracking.network.attention import Cells, Table, Tables, attend
from fit_tracking.network.convolution import Filters, Map, convolve, layer, pack_biases
from fit_tracking.network.geometry import TEMPLATE
from fit_tracking.network.inputs import PLANES, Palette, fill_inputs
from fit_tracking.network.judge import Judge
from fit_tracking.network.products import cells_in_fives, pack_weights
from fit_tracking.network.weights import SHIPPED, parse_weights, read_bytes
from fit_tracking.network.winograd import transform_weights


class _Layer(NamedTuple):
    name: str
    source: str
    stride: int
    """Of its output, in the crop's pixels."""
    shortcut: str = ""
    relu: bool = True
    winograd: bool = False
    """For 3×3 filters that keep the map's size, which must be even."""


_TRUNK = (
    _Layer("stem", "inputs", 4),
    _Layer("fine", "stem", 4, shortcut="stem", winograd=True),
    _Layer("down", "fine", 8),
    _Layer("trunk", "down", 8, shortcut="down", winograd=True),
    _Layer("embed", "trunk", 8, relu=False),
)
_VALUES = (_Layer("values", "trunk", 8, relu=False),)
_HEAD = (
    _Layer("widen", "attention", 8),
    _Layer("narrow", "widen", 8, shortcut="attention", relu=False),
    _Layer("mix", "narrow", 8, winograd=True),
    _Layer("coarse_down", "mix", 16),
    _Layer("coarse", "coarse_down", 16, shortcut="coarse_down"),
    _Layer("coarse_widen", "coarse", 16),
    _Layer("coarse_narrow", "coarse_widen", 16, shortcut="coarse"),
    _Layer("coarse_up", "coarse_narrow", 8, shortcut="mix"),
    _Layer("head", "coarse_up", 8, shortcut="coarse_up", winograd=True),
    _Layer("out", "head", 8, relu=False),
)
_LAYERS = (*_TRUNK, *_VALUES, *_HEAD)


class Template(NamedTuple):
    """What the network keeps of a target."""

    palette: Palette
    table: Table


class Network:
    """One set of weights, which any number of targets and threads share."""

    def __init__(self, content: bytes) -> None:
        """From the bytes of a weights file."""
        self._content, self._floats = content, parse_weights(content)
        self.judge, self._tables = Judge(self._floats), Tables(self._floats)
        self._filters: dict[str, Filters] = {}
        weights, biases = np.zeros(0, np.int16), np.zeros(0, np.int32)
        for name, *_, winograd in _LAYERS:
            own = self._floats.pop(f"{name}.weight")
            if winograd:
                own = transform_weights(own)
            self._filters[name] = Filters(len(weights), len(biases), own.shape[2], len(own))
            weights = np.append(weights, pack_weights(own))
            biases = np.append(biases, pack_biases(self._floats[f"{name}.bias"]))
        self._weights, self._biases = aligned_zeros(len(weights), np.int16), biases
        self._weights[:] = weights
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return _network_of, (self._content,)

    def template(self, planes: Floats) -> Template:
        """From a crop of `TEMPLATE` pixels a side, as `planes[channel, y, x]`."""
        palette = Palette.of(planes)
        return Template(palette, self._tables.first(*self._template_maps(planes, palette)))

    def with_recent(self, first: Template, planes: Floats) -> Template:
        """What `template` gave, together with a later crop of the same target."""
        palette = first.palette.blended_with(planes)
        return Template(
            palette, self._tables.with_recent(first.table, *self._template_maps(planes, palette)[1:])
        )

    @functools.cached_property
    def blank_table(self) -> Table:
        """In a `Template`, it asks for whatever object the middle of the crop is roughly on."""
        return self.template(np.zeros((3, TEMPLATE + 1, TEMPLATE), np.float32)).table

    def run(self, planes: Floats, height: int, width: int, template: Template) -> Shorts:
        """[row, column, output] in `UNIT`s, until this thread's next call. The sides are multiples of 16."""
        work = self._run_trunk(planes, height, width, template.palette)
        attend(*template.table, *work.cells, work.memory)
        convolve(work.head, self._weights, self._biases, work.memory)
        return work.outputs

    def _template_maps(self, planes: Floats, palette: Palette) -> list[Shorts]:
        work = self._run_trunk(planes, TEMPLATE, TEMPLATE, palette)
        convolve(work.values, self._weights, self._biases, work.memory)
        return [work.maps[name].inner(work.memory) for name in ("trunk", "embed", "values")]

    def _run_trunk(self, planes: Floats, height: int, width: int, palette: Palette) -> _Work:
        made = vars(self._local)
        if (key := f"{height}x{width}") not in made:
            made[key] = _Work(self._filters, height, width)
        work: _Work = made[key]
        fill_inputs(planes, *palette, work.inputs, 1)
        convolve(work.trunk, self._weights, self._biases, work.memory)
        return work


class _Work:
    """The maps of a crop of one size, and the programs that fill them."""

    def __init__(self, filters: dict[str, Filters], height: int, width: int) -> None:
        shapes = {"inputs": (1, PLANES), "attention": (8, filters["trunk"].channels)}
        shapes |= {each.name: (each.stride, filters[each.name].channels) for each in _LAYERS}
        self.maps: dict[str, Map] = {}
        end = 0
        for name, (stride, channels) in shapes.items():
            self.maps[name] = Map(end + -end % 32, height // stride, width // stride, channels)
            end = self.maps[name].end
        self.memory = aligned_zeros(end, np.int16)
        self.trunk, self.values, self.head = (
            np.concatenate([self._layer(filters[each.name], each) for each in part], dtype=np.int32)
            for part in (_TRUNK, _VALUES, _HEAD)
        )
        places = cells_in_fives(*self.maps["trunk"][1:3])
        self.cells = Cells(*(self.maps[name].positions(*places) for name in ("trunk", "embed", "attention")))
        self.inputs, self.outputs = (
            self.maps["inputs"].padded(self.memory),
            self.maps["out"].inner(self.memory),
        )

    def _layer(self, filters: Filters, each: _Layer) -> list[int]:
        return layer(
            filters, self.maps[each.source], self.maps[each.name], self.maps.get(each.shortcut), each.relu
        )


def load_network(path: Path = SHIPPED) -> Network:
    """Raises a ValueError that names the file and the reason."""
    try:
        return _network_of(read_bytes(path))
    except (ValueError, OSError) as error:
        raise ValueError(f"network {path} cannot be used: {error}") from None


@functools.lru_cache(maxsize=4)
def _network_of(content: bytes) -> Network:
    return Network(content)
