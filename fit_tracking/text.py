"""Users' text files and paths."""

import os
from pathlib import Path


def user_path(text: str) -> Path:
    """A shell leaves the ~ of NAME=~/file as it is. Path.expanduser would raise if it names no user."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8") from None
