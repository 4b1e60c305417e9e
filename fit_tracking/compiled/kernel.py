"""The decorators for Numba kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from fit_tracking.compiled.cache import KernelCache, numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}

variable: Any = np.intp
"""Hides an integer constant. An `inline` piece is compiled again for each, even a variable's first value."""


def kernel(function: Function) -> Function:
    """Compile on first call, or load from the cache. Indices are not checked: callers validate."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes and returns no array. It counts no references, so it compiles and starts sooner."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A piece of a kernel, which only kernels call and which is compiled into them."""
    compiler = numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
    return cast(Function, compiler(function))


def callable_from_kernels(function: Function) -> Function:
    """Plain Python to Python callers, and compiled into the kernels that call it."""
    return cast(Function, numba.extending.register_jitable(function))
