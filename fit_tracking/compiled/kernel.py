"""The decorator for Numba kernels, with a disk cache that is never stale and never fatal."""

from __future__ import annotations

import functools
import hashlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from fit_tracking.compiled.install import explain_numba_failure

try:
    import numba
    from numba.core.caching import FunctionCache
except (ImportError, AttributeError) as error:
    raise ImportError(explain_numba_failure(error)) from None

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
_log = logging.getLogger("fit_tracking")


def kernel(function: Function) -> Function:
    """Compile on first call, or load from the cache. Indices are not checked: callers validate."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    folder = _cache_folder()
    if folder is not None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder / _digest(function))
        try:
            dispatcher._cache = _ForgivingCache(function)
        finally:
            numba.config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A piece of a kernel, which only kernels call and which is compiled into them."""
    return cast(
        Function,
        numba.njit(
            forceinline=True,
            error_model="numpy",
            fastmath={"contract"},
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
            _nrt=False,
        )(function),
    )


def callable_from_kernels(function: Function) -> Function:
    """Plain Python to Python callers, and compiled into the kernels that call it."""
    return cast(Function, numba.extending.register_jitable(function))


class _ForgivingCache(FunctionCache):
    """A damaged or unwritable entry costs a compilation, not the process."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            Path(self._cache_file._index_path).unlink(missing_ok=True)
            loaded = None
        if loaded is None:
            _say_once("Compiling the trackers for this computer. This happens once.")
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            _say_once(_NOT_CACHED)


_NOT_CACHED = "Compiled code is not being cached: set NUMBA_CACHE_DIR to a writable folder to start faster."


@functools.cache
def _say_once(message: str) -> None:
    _log.warning(message)


@functools.cache
def _cache_folder() -> Path | None:
    try:
        root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(root) / "fit_tracking" / "kernels"
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except (OSError, RuntimeError):
        pass
    _say_once(_NOT_CACHED)
    return None


def _digest(function: Callable[..., Any]) -> str:
    """Numba notices edits to a kernel's own file only, so key on what that file imports as well."""
    files, waiting = set(), [Path(function.__code__.co_filename)]
    while waiting:
        if (path := waiting.pop()) not in files:
            files.add(path)
            waiting += _imports(path)
    text = "".join(sorted(map(_source, files))) + str(numba.config.BOUNDSCHECK)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@functools.cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@functools.cache
def _imports(path: Path) -> list[Path]:
    imported = re.findall(r"^from fit_tracking\.([\w.]+) import (\w*)", _source(path), re.MULTILINE)
    modules = [dotted for module, name in imported for dotted in (module, f"{module}.{name}")]
    return [file for dotted in modules if (file := _PACKAGE / f"{dotted.replace('.', '/')}.py").is_file()]
