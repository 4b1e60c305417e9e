"""The root filters of published deformable part models: voc-release 4 and 5, and OpenCV's XML."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fit_tracking.class_models.model import Model, Root

_MAX_BYTES = 64 << 20
_CLEAR_RESPONSE = 0.7, 0.35
"""A root's response to a clear object is about the first times its norm, plus the second."""


def import_model(path: Path, class_id: str = "") -> Model:
    """The published biases and threshold count on parts, so each root is rescaled to score as ours do."""
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {_MAX_BYTES >> 20} MB")
    with path.open("rb") as file:
        read = _read_mat if file.read(6) == b"MATLAB" else _read_xml
    try:
        name, cell, roots = read(path)
    except ImportError as error:
        raise ImportError(f".mat files need SciPy ({error}): pip install scipy") from None
    except Exception as error:  # Any field may be missing or of another type.
        raise ValueError(
            f"{path} is damaged, or is neither a voc-release 4 or 5 .mat nor an OpenCV DPM .xml ({error!r})"
        ) from None
    try:
        return Model(class_id or name, cell, 0, 0.0, tuple(_calibrated(weights) for weights in roots))
    except ValueError as error:
        raise ValueError(f"{path} cannot be used: {error}") from None


def _calibrated(weights: Any) -> Root:
    weights = np.asarray(weights, np.float32)
    clear = _CLEAR_RESPONSE[0] * float(np.linalg.norm(weights)) + _CLEAR_RESPONSE[1]
    return Root(weights / np.float32(clear), -1.0)


def _read_mat(path: Path) -> tuple[str, int, list[Any]]:
    from scipy.io import loadmat

    model = loadmat(path, squeeze_me=True, struct_as_record=False)["model"]
    roots = []
    for component in np.atleast_1d(_item(model.rules, model.start)):
        placement = _item(model.rules, np.atleast_1d(component.rhs)[0])
        root = _item(model.filters, _item(model.symbols, placement.rhs).filter)
        if hasattr(model, "blocks"):  # Release 5, where a root and its mirror share a block.
            block = _item(model.blocks, root.blocklabel)
            weights = block.w.reshape(block.shape.astype(int), order="F")
            roots.append(Root(weights, 0).mirrored().weights if root.flip else weights)
        else:
            roots.append(root.w)
    return str(getattr(model, "class")), int(model.sbin), roots


def _item(items: Any, one_based: Any) -> Any:
    return np.atleast_1d(items)[int(one_based) - 1]


def _read_xml(path: Path) -> tuple[str, int, list[Any]]:
    storage: Any = ElementTree.parse(path).getroot()
    roots = [
        np.array(matrix.findtext("data").split(), float).reshape(int(matrix.findtext("rows")), -1, 32)
        for matrix in storage.find("RootFilters")
    ]
    return path.stem, int(storage.findtext("SBin")), roots
