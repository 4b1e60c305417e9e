"""The decorators for Numba kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from fit_tracking.compiled.cache import KernelCache, numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, or load from the cache. Indices are not checked: callers validate."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A piece of a kernel, which only kernels call and which is compiled into them."""
    compiler = numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
    return cast(Function, compiler(function))


def callable_from_kernels(function: Function) -> Function:
    """Plain Python to Python callers, and compiled into the kernels that call it."""
    return cast(Function, numba.extending.register_jitable(function))
