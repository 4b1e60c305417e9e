"""The weights file: NumPy's .npz, with one 16-bit float array for each of the layers' and the judge's."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import Floats

SHIPPED = Path(__file__).with_name("weights.npz")

_FORMAT, _VERSION = "fit_tracking network", 1
_MAX_BYTES = 8 << 20


def write_weights(arrays: Mapping[str, Any], path: Path) -> None:
    """The file is whole at all times, so a tracker may load it while training goes on."""
    halves: dict[str, Any] = {name: np.ascontiguousarray(each, np.float16) for name, each in arrays.items()}
    unfinished = path.with_name(f".{path.name}.unfinished")
    with unfinished.open("wb") as file:
        np.savez_compressed(file, format=_FORMAT, version=_VERSION, **halves)
    unfinished.replace(path)


def read_bytes(path: Path) -> bytes:
    """Of a file that is small enough to be weights."""
    if not path.is_file():
        raise ValueError("there is no such file")
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it is over the limit of {_MAX_BYTES >> 20} MB")
    return path.read_bytes()


def parse_weights(content: bytes) -> dict[str, Floats]:
    """Kernels check no bounds, so each array must have the shape of the shipped one."""
    arrays = _arrays(content)
    for name, shipped in _arrays(SHIPPED.read_bytes()).items():
        if name not in arrays or arrays[name].shape != shipped.shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"its {name} must be finite numbers of shape {shipped.shape}")
    return arrays


def _arrays(content: bytes) -> dict[str, Floats]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            is_small = sum(entry.file_size for entry in archive.infolist()) <= _MAX_BYTES
        with np.load(io.BytesIO(content)) as file:
            arrays = dict(file) if is_small else {}
    except Exception as error:  # zipfile, zlib and NumPy each have their own errors for damaged bytes.
        raise ValueError(f"it is damaged, or is not from `fit-tracking train-network` ({error})") from None
    if str(arrays.pop("format", "")) != _FORMAT:
        raise ValueError("it is not from `fit-tracking train-network`")
    if (version := str(arrays.pop("version", ""))) != str(_VERSION):
        raise ValueError(f"its format is version {version}, and this release reads {_VERSION}: upgrade")
    return {name: each.astype(np.float32) for name, each in arrays.items()}
