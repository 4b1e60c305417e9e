"""rosbag2's SQLite files."""

from __future__ import annotations

import contextlib
import functools
import shutil
import sqlite3
import tempfile
from pathlib import Path

from fit_tracking.offline.bags.storage import IMAGE_TYPES, Entry, warn_incomplete


def read_sqlite(path: Path, stack: contextlib.ExitStack) -> list[Entry]:
    database = stack.enter_context(contextlib.closing(sqlite3.connect(_address(path, stack), uri=True)))
    database.execute("PRAGMA writable_schema = ON")  # Else a file shorter than its header says is refused.
    topics = database.execute("SELECT id, name, type FROM topics")
    cameras = {id: (name, type) for id, name, type in topics if type in IMAGE_TYPES}

    def read(id: int) -> bytes:
        return bytes(database.execute("SELECT data FROM messages WHERE id = ?", (id,)).fetchone()[0])

    entries = []
    try:
        for id, topic, time in database.execute("SELECT id, topic_id, timestamp FROM messages"):
            if topic in cameras:
                entries.append(Entry(*cameras[topic], time, functools.partial(read, id)))
    except sqlite3.DatabaseError:
        warn_incomplete(path)
    return entries


def _address(path: Path, stack: contextlib.ExitStack) -> str:
    """One that writes nothing beside the bag."""
    log = path.with_name(f"{path.name}-wal")
    if not (log.is_file() and log.stat().st_size):
        return f"{path.absolute().as_uri()}?immutable=1"
    # The recorder was killed, and its last messages are in a log that SQLite merges only by writing.
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    for file in (path, log):
        shutil.copyfile(file, folder / file.name)
    return (folder / path.name).as_uri()
