"""The kernels' disk cache, which is never stale and never fatal. It adapts private parts of Numba's own.

Numba's needs a writable folder even to read, and goes by each source file's path and date, which change when
a package is installed or put in an image. This one goes by the source's text alone.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fit_tracking.compiled.install import explain_numba_failure

try:
    import numba
    from numba.core.caching import CompileResultCacheImpl, FunctionCache
except (ImportError, AttributeError) as error:
    raise ImportError(explain_numba_failure(error)) from None

_PACKAGE = Path(__file__).parent.parent
_PROGRESS_SECONDS = 3.0
_log = logging.getLogger("fit_tracking")


@functools.cache
def cache_folder() -> Path:
    """It may not exist, or be writable."""
    try:
        root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    except RuntimeError:  # The user has no home.
        root = os.devnull
    return Path(root, "fit_tracking", "kernels")


class Progress:
    """Tells the user that this process compiles, and how far it has come."""

    def __init__(self) -> None:
        self.kernels = self.compiled = self.unsaved = 0
        self.on_start: Callable[[], object] = lambda: None
        """Called before the first kernel is compiled."""
        self._said_at: float | None = None

    def missed(self) -> None:
        """A kernel is not in the cache."""
        now = time.monotonic()
        if self._said_at is None:
            _log.warning("Compiling for this computer. This happens once: see `fit-tracking compile --help`.")
            self._said_at = now
            self.on_start()
        elif now - self._said_at > _PROGRESS_SECONDS:
            _log.warning(f"Compiling kernel {self.compiled + 1} of about {self.kernels}.")
            self._said_at = now

    def finished(self, saved: bool) -> None:
        """A kernel has been compiled."""
        if not saved and not self.unsaved:
            _log.warning("Compiled code is not being cached: set NUMBA_CACHE_DIR to a writable folder.")
        self.compiled, self.unsaved = self.compiled + 1, self.unsaved + (not saved)


progress = Progress()


class _Locator:
    """Where Numba keeps a function, and under what name."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file, self._line = file, function.__code__.co_firstlineno
        self._folder = cache_folder() / _digest(Path(file))

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> _Locator:
        return cls(function, file)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return str(self._line)


class _Storage(CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class KernelCache(FunctionCache):
    """A damaged or unwritable entry costs a compilation, not the process."""

    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        progress.kernels += 1

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The compiled kernel, or None."""
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                Path(self._cache_file._index_path).unlink()
            loaded = None
        if loaded is None:
            progress.missed()
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep a kernel that has just been compiled, if that can be done."""
        try:
            super().save_overload(sig, data)
        except Exception:  # A damaged index that could not be removed is read again.
            progress.finished(saved=False)
        else:
            progress.finished(saved=True)


@functools.cache
def _digest(file: Path) -> str:
    """Of a kernel's file, and of all that it imports from the package."""
    files, waiting = set(), [file]
    while waiting:
        if (path := waiting.pop()) not in files:
            files.add(path)
            waiting += _imports(path)
    text = "".join(sorted(map(_source, files))) + f"{numba.__version__} {numba.config.BOUNDSCHECK}"
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@functools.cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@functools.cache
def _imports(path: Path) -> list[Path]:
    imported = re.findall(r"^from fit_tracking\.([\w.]+) import (\w*)", _source(path), re.MULTILINE)
    modules = [dotted for module, name in imported for dotted in (module, f"{module}.{name}")]
    return [file for dotted in modules if (file := _PACKAGE / f"{dotted.replace('.', '/')}.py").is_file()]
