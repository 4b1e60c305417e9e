"""A mixture of HOG root filters, and its file: see docs/models.md."""

from __future__ import annotations

import dataclasses
import functools
import io
import math
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats

VERSION = 1
MAX_BYTES = 8 << 20
MAX_ROOTS, MAX_SIDE, MAX_WEIGHT = 16, 40, 100.0
CELL_SIZES = (4, 6, 8, 10, 12, 16)
_CHANNELS = 32
_FORMAT = "fit_tracking root filters"
_MIRRORED_CHANNELS = [*range(9, -1, -1), *range(17, 9, -1), 18, *range(26, 18, -1), 29, 30, 27, 28, 31]


class Root(NamedTuple):
    weights: Floats
    """Rows × columns × 32."""
    bias: float

    def mirrored(self) -> Root:
        """The same root, flipped left to right."""
        return Root(mirror(self.weights), self.bias)


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    class_id: str
    cell: int
    """Pixels a side."""
    context: int
    """Cells of each root that lie outside the object's box, on every side."""
    threshold: float
    """Above this score an object is confidently seen."""
    roots: tuple[Root, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.class_id) <= 64 or not self.class_id.isprintable():
            raise ValueError("its class name must be 1 to 64 printable characters")
        if self.cell not in CELL_SIZES or not 0 <= self.context <= 4:
            raise ValueError(f"its cell size must be one of {CELL_SIZES}, and its context from 0 to 4")
        if not 0 < len(self.roots) <= MAX_ROOTS:
            raise ValueError(f"it has {len(self.roots)} roots, and must have 1 to {MAX_ROOTS}")
        for weights, bias in self.roots:
            *sides, channels = weights.shape
            if (
                len(sides) != 2
                or channels != _CHANNELS
                or not 2 * self.context < min(sides) <= max(sides) <= MAX_SIDE
            ):
                raise ValueError(
                    f"a root's shape is {weights.shape}, not rows × columns × 32, up to {MAX_SIDE} a side"
                )
            if not (np.abs(weights).max() <= MAX_WEIGHT and math.isfinite(bias + self.threshold)):
                raise ValueError(f"its numbers must be finite, and its weights within ±{MAX_WEIGHT:g}")

    def object_cells(self, root: int) -> tuple[int, int]:
        """The rows and columns of a root that the object's box covers."""
        rows, columns, _ = self.roots[root].weights.shape
        return rows - 2 * self.context, columns - 2 * self.context

    def save(self, path: Path) -> None:
        """The file is whole or, after any failure, as it was."""
        content, unfinished = io.BytesIO(), path.with_name(f".{path.name}.{os.getpid()}")
        roots: dict[str, Any] = {
            f"root_{index}": root.weights.astype(np.float32) for index, root in enumerate(self.roots)
        }
        np.savez_compressed(
            content, format=_FORMAT, version=VERSION, class_id=self.class_id, cell=self.cell,
            context=self.context, threshold=self.threshold, biases=[root.bias for root in self.roots],
            **roots,
        )  # fmt: skip
        try:
            unfinished.write_bytes(content.getvalue())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def mirror(cells: Floats) -> Floats:
    """A root, or features of rows × columns × 32, as a mirror would show them."""
    return np.ascontiguousarray(cells[..., ::-1, :][..., _MIRRORED_CHANNELS])


def shipped(name: str) -> Path:
    """The path of the package's model of this name."""
    return Path(__file__).with_name(f"{name}.npz")


def load_model(path: Path) -> Model:
    """Raises a ValueError that names the file and the reason."""
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MB")
        return _parse(path.read_bytes())
    except (ValueError, OSError) as error:
        raise ValueError(f"model {path} cannot be used: {error}") from None


@functools.lru_cache(maxsize=4)
def _parse(content: bytes) -> Model:
    if not content.startswith(b"PK"):
        raise ValueError("it is not a fit_tracking model; `fit-tracking import` converts .mat and .xml files")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"unpacked, it is over the limit of {MAX_BYTES >> 20} MB")
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            if str(file.get("format")) != _FORMAT:
                raise ValueError("it is not a fit_tracking model")
            if (version := int(file["version"])) != VERSION:
                raise ValueError(
                    f"its format is version {version}, and this release reads {VERSION}: upgrade"
                )
            biases = file["biases"][: MAX_ROOTS + 1]
            roots = tuple(
                Root(file[f"root_{i}"].astype(np.float32, order="C"), float(b)) for i, b in enumerate(biases)
            )
            return Model(
                str(file["class_id"]),
                int(file["cell"]),
                int(file["context"]),
                float(file["threshold"]),
                roots,
            )
    except ValueError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each have their own errors for damaged bytes.
        raise ValueError(f"it is truncated or damaged ({error})") from None
