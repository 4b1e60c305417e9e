"""MCAP files, whole or not. The libraries' readers give up at the first fault, or without a summary."""

from __future__ import annotations

import contextlib
import functools
import io
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import lz4.frame

from fit_tracking.offline.bags.storage import IMAGE_TYPES, Entry, warn_incomplete, zstd

_MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX, _CHUNK_INDEX = range(3, 9)
_RECORD_HEAD = struct.Struct("<BQ")
"""Opcode and length."""
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")
"""Channel and log time."""
_FOOTER = struct.Struct("<BQQ12x8s")
"""Opcode, length, the summary's offset, and the magic."""
_DECOMPRESSORS = {"zstd": zstd.ZstdDecompressor, "lz4": lz4.frame.LZ4FrameDecompressor}
_NO_CHUNK = 0
_FAULTS = (ValueError, struct.error, zstd.ZstdError, RuntimeError)  # The last is lz4's.


def read_mcap(path: Path, stack: contextlib.ExitStack) -> list[Entry]:
    reader = _Reader(stack.enter_context(path.open("rb")))
    if reader.incomplete:
        warn_incomplete(path)
    return reader.entries()


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError("it does not begin as an MCAP file does")
        self._file, self._size = file, file.seek(0, io.SEEK_END)
        self._types: dict[int, str] = {}
        self._channels: dict[int, tuple[str, int, str]] = {}
        """Topic, schema and encoding."""
        self._messages: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        """Channel, log time and offset, by the offset of their chunk."""
        self._open_chunk = _NO_CHUNK, file
        self.incomplete = False

        # The summary says where each chunk starts, so a fault in one does not hide the next.
        starts = sorted({len(_MAGIC), *self._read_summary()})
        last = self._size if self.incomplete else self._size - len(_MAGIC)
        for start, end in zip(starts, [*starts[1:], last], strict=True):
            self._scan(file, start, end, _NO_CHUNK)
        for chunk, indexed in list(self._messages.items()):
            known = indexed and all(channel in self._channels for channel, _, _ in indexed)
            if chunk != _NO_CHUNK and (self.incomplete or not known):
                self._scan_chunk(chunk)

    def entries(self) -> list[Entry]:
        cameras = {
            channel: functools.partial(Entry, topic, self._types[schema], is_ros1=encoding == "ros1")
            for channel, (topic, schema, encoding) in self._channels.items()
            if self._types.get(schema) in IMAGE_TYPES
        }
        return [
            cameras[channel](time, functools.partial(self._read_message, chunk, offset))
            for chunk, messages in self._messages.items()
            for channel, time, offset in messages
            if channel in cameras
        ]

    def _read_summary(self) -> list[int]:
        self._file.seek(max(self._size - _FOOTER.size, 0))
        _, _, start, magic = _FOOTER.unpack(self._file.read().rjust(_FOOTER.size))
        self.incomplete = magic != _MAGIC
        chunks: list[int] = []
        if 0 < start < self._size and not self.incomplete:
            with contextlib.suppress(*_FAULTS):
                for opcode, _, _ in _records(self._file, start, self._size - len(_MAGIC)):
                    if opcode == _CHUNK_INDEX:
                        chunks += _unpack("<16xQ", self._file)
            return [start, *(chunk for chunk in chunks if chunk < start)]
        return []

    def _scan(self, file: BinaryIO, start: int, end: int, chunk: int) -> None:
        """Note the records of the file, or of the inside of a chunk."""
        last_chunk = _NO_CHUNK
        try:
            for opcode, offset, length in _records(file, start, end):
                if opcode == _SCHEMA:
                    (schema,) = _unpack("<H", file)
                    # A bag that was converted from ROS 1 keeps that one's names.
                    self._types[schema] = re.sub("/(msg/)?", "/msg/", _string(file), count=1)
                elif opcode == _CHANNEL:
                    channel, schema = _unpack("<HH", file)
                    self._channels[channel] = _string(file), schema, _string(file)
                elif opcode == _MESSAGE and offset + _RECORD_HEAD.size + length <= end:
                    channel, time = _unpack(_MESSAGE_HEAD.format, file)
                    self._messages[chunk].append((channel, time, offset))
                elif opcode == _CHUNK and chunk == _NO_CHUNK:
                    last_chunk, self._messages[offset] = offset, []
                elif opcode == _MESSAGE_INDEX and last_chunk:
                    channel, size = _unpack("<HI", file)
                    pairs = struct.iter_unpack("<QQ", file.read(size))
                    self._messages[last_chunk] += [(channel, time, place) for time, place in pairs]
        except _FAULTS:
            self.incomplete = True

    def _scan_chunk(self, chunk: int) -> None:
        try:
            records = self._chunk(chunk)
        except _FAULTS:
            self.incomplete = True  # Its index, if it has one, still tells which frames are lost.
            return
        indexed, self._messages[chunk] = self._messages[chunk], []
        self._scan(records, 0, records.seek(0, io.SEEK_END), chunk)
        self._messages[chunk] = sorted({*indexed, *self._messages[chunk]}, key=lambda message: message[2])

    def _chunk(self, offset: int) -> BinaryIO:
        """The records inside a chunk, as far as the file goes."""
        if offset == _NO_CHUNK:
            return self._file
        if offset != self._open_chunk[0]:
            self._file.seek(offset + _RECORD_HEAD.size)
            size, checksum = _unpack("<16xQI", self._file)
            compression, (length,) = _string(self._file), _unpack("<Q", self._file)
            data = self._file.read(min(length, self._size))
            if compression and compression not in _DECOMPRESSORS:
                raise ValueError(f"its compression is {compression[:20]!r}, not zstd or lz4")
            if compression:
                data = _DECOMPRESSORS[compression]().decompress(data)
            if checksum and len(data) == size and zlib.crc32(data) != checksum:
                raise ValueError("its chunk's checksum is wrong")
            self._open_chunk = offset, io.BytesIO(data)
        return self._open_chunk[1]

    def _read_message(self, chunk: int, offset: int) -> bytes:
        file = self._chunk(chunk)
        end = file.seek(0, io.SEEK_END)
        file.seek(offset)
        opcode, length = _unpack(_RECORD_HEAD.format, file)
        if opcode != _MESSAGE or not _MESSAGE_HEAD.size <= length <= end:
            raise ValueError("its record is missing")
        file.seek(_MESSAGE_HEAD.size, io.SEEK_CUR)
        return file.read(length - _MESSAGE_HEAD.size)


def _records(file: BinaryIO, offset: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Each record's opcode, offset and length, with the file at its content. The last may be cut short."""
    while offset < end:
        file.seek(offset)
        opcode, length = _unpack(_RECORD_HEAD.format, file)
        if not opcode:
            raise ValueError("zeros where a record should be")
        yield opcode, offset, length
        offset += _RECORD_HEAD.size + length
    if offset > end:
        raise ValueError("a record is cut short")


def _unpack(layout: str, file: BinaryIO) -> tuple[int, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _string(file: BinaryIO) -> str:
    return file.read(_unpack("<I", file)[0]).decode()
