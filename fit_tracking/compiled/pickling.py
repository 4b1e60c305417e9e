"""Pickles objects whose arrays are views of each other, which `pickle` alone would make separate copies."""

from __future__ import annotations

import io
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.compiled.arrays import CACHE_LINE, aligned_zeros


def dumps(value: object) -> bytes:
    """For `pickle.loads`. Arrays come back sharing the same memory, and aligned as they were."""
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """An array that owns its memory is saved once, and each view as a place in it."""
        if type(value) is not np.ndarray or not value.size:
            return NotImplemented
        owner = value
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        layout = value.shape, value.dtype, value.strides, value.flags.writeable
        if owner is value:
            return _new_owner, (value.ravel("K").tobytes(), value.ctypes.data % CACHE_LINE, *layout)
        return _view, (owner, value.ctypes.data - owner.ctypes.data, *layout)


def _new_owner(content: bytes, misalignment: int, *layout: Any) -> NDArray[Any]:
    memory = aligned_zeros(misalignment + len(content), np.uint8)[misalignment:]
    memory[:] = np.frombuffer(content, np.uint8)
    return _view(memory, 0, *layout)


def _view(
    owner: NDArray[Any],
    offset: int,
    shape: tuple[int, ...],
    dtype: Any,
    strides: tuple[int, ...],
    writeable: bool,
) -> NDArray[Any]:
    view: NDArray[Any] = np.ndarray(shape, dtype, owner.ravel("K"), offset, strides)
    view.flags.writeable = writeable
    return view
