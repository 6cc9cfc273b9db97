"""Cut what is new in a file into pieces of whole records.

A file is known by its content, not its name, so it may be renamed, copied or gzipped between two visits.
"""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson
from xxhash import xxh3_64_hexdigest

from labeling.corpus import limits
from labeling.errors import InputError

PIECE_BYTES = 2 * limits.MEGABYTE
_HEAD_BYTES, _TAIL_BYTES = 1 << 15, 1 << 12
_NOT_LINES = re.compile(rb"\s*[\[<{]|PAR1|PK\x03\x04")
_OLD_MAC_LINES = re.compile(rb"(?=[^\n]*\Z)[^\r]*\r.")
_JSON_LINES = re.compile(rb"\s*+(?:\{[^\n]*\}\s*(?:\n|\Z)|\{[^\n]*\Z|[^\n]*[^\[{,\s]\s*\n\{[^\n]*\}\s*\n)")
# A notice in front makes the reader take a piece for lines even if its first one is damaged.
_NOTICE = b'{"info": 0}\n'


class Bookmark(NamedTuple):
    """How far a file was read, and digests by which to know it again."""

    length: int = 0
    head: str = ""
    tail: str = ""
    posts: int = 0
    open_bytes: int = 0
    """The last bytes of `length`, if they were read although no line break ends them."""
    unsure: Sequence[str] = ()
    """The posts in those bytes, which are replaced if the file grows."""


class Piece(NamedTuple):
    head: bytes
    """Goes before the body. A table's first rows give every piece the same header, separator and encoding."""
    body: bytes
    is_whole: bool


class Content:
    """A file's bytes, unpacked if it is gzip. An unfinished gzip file ends where it has got to."""

    def __init__(self, path: Path, name: str, file: io.BufferedReader, separator: str | None) -> None:
        self.path, self.name, self._file, self.is_cut_short = path, name, file, False
        self._is_packed = file.peek(2).startswith(b"\x1f\x8b")
        self._stream = self._rewound()
        self._start, self._before = self._read(0, _HEAD_BYTES), b""
        text = self._start.removeprefix(b"\xef\xbb\xbf")
        can_be_cut = b"\0" not in text and not _OLD_MAC_LINES.match(text)
        self.is_json_lines = can_be_cut and bool(_JSON_LINES.match(text))
        self.has_lines = self.is_json_lines or (can_be_cut and not _NOT_LINES.match(text))
        top = b"".join(re.sub(rb'"[^"]*"', b"", text).splitlines()[:5])
        self._separator = separator or max("\t,;|", key=lambda each: top.count(each.encode()))

    def _rewound(self) -> io.BufferedIOBase:
        self._file.seek(0)
        return gzip.GzipFile(fileobj=self._file) if self._is_packed else self._file

    def _read(self, offset: int, size: int) -> bytes:
        parts = []
        try:
            self._stream.seek(offset)
            while size and (part := self._stream.read1(size)):
                parts.append(part)
                size -= len(part)
        except EOFError:
            self.is_cut_short, self._stream = True, self._rewound()
        return b"".join(parts)

    def _bookmark(self, end: int, tail: bytes) -> Bookmark:
        if len(self._start) < min(end, _HEAD_BYTES):  # The file has grown meanwhile.
            self._start = self._read(0, _HEAD_BYTES)
        return Bookmark(end, xxh3_64_hexdigest(self._start[:end]), xxh3_64_hexdigest(tail[-_TAIL_BYTES:]))

    def _tail(self, end: int) -> bytes:
        return self._read(max(end - _TAIL_BYTES, 0), min(end, _TAIL_BYTES))

    def find(self, bookmarks: Sequence[Bookmark]) -> tuple[Bookmark, bool]:
        """The furthest bookmark that fits, and whether the file may be an unfinished copy of a longer one."""
        best = Bookmark()
        alike = [each for each in bookmarks if each.head == xxh3_64_hexdigest(self._start[: each.length])]
        for bookmark in sorted(alike, key=lambda each: each.length):
            tail = self._tail(bookmark.length)
            if xxh3_64_hexdigest(tail) == bookmark.tail:
                best, self._before = bookmark, tail
            elif len(tail) < min(bookmark.length, _TAIL_BYTES):
                return best, not best.length
        return best, False

    def at_end(self) -> Bookmark:
        """For a file that can only be read whole."""
        end = self._stream.seek(0, io.SEEK_END)
        return self._bookmark(end, self._tail(end))

    def pieces(self, found: Bookmark) -> Iterator[tuple[Piece, Bookmark]]:
        """From the bookmark that `find` gave. The last piece may be a row with no line break after it."""
        offset, buffer, is_last = found.length - found.open_bytes, b"", False
        before = self._tail(offset) if found.open_bytes else self._before
        while not is_last:
            more = self._read(offset + len(buffer), size := max(PIECE_BYTES, len(buffer)))
            buffer, is_last = buffer + more, len(more) < size
            if end := self._whole_records(buffer):
                piece = Piece(self._first_rows(offset), buffer[:end], True)
                offset, before, buffer = offset + end, before[-_TAIL_BYTES:] + piece.body, buffer[end:]
                yield piece, self._bookmark(offset, before)
            elif len(buffer) > limits.MAX_RECORD_LENGTH:
                megabytes = limits.MAX_RECORD_LENGTH // limits.MEGABYTE
                raise InputError(f"{self.name} has a line of over {megabytes} MB. Save one post a line.")
        is_new = buffer.strip() and offset + len(buffer) > found.length
        # Half a line of JSON is usual in a stream, but should not pass in silence if it is all there is.
        if is_new and not (self.is_json_lines and offset) and not self.is_cut_short:
            reached = self._bookmark(offset + len(buffer), before + buffer)
            yield Piece(self._first_rows(offset), buffer, False), reached._replace(open_bytes=len(buffer))

    def _first_rows(self, offset: int) -> bytes:
        start = self._start[:offset]
        return _NOTICE if self.is_json_lines else start[: self._whole_records(start)]

    def _whole_records(self, data: bytes) -> int:
        """How many of these bytes they take."""
        end = data.rfind(b"\n") + 1
        if not self.is_json_lines:
            return _whole_rows(data[:end], self._separator) if b'"' in data else end
        with suppress(orjson.JSONDecodeError):
            if type(orjson.loads(data[end:].removeprefix(b"\xef\xbb\xbf"))) is dict:
                return len(data)
        return end


def _whole_rows(data: bytes, separator: str) -> int:
    """A line break inside quotes ends no row."""
    taken, whole = 0, 0

    def lines() -> Iterator[str]:
        nonlocal taken
        for line in io.BytesIO(data):
            taken += len(line)
            yield line.removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r", "")
        taken = whole

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    while True:
        # A quote that stays open beyond the longest cell is a stray one, which the table's reader rejects.
        with suppress(csv.Error):
            if next(reader, None) is None:
                return whole
        whole = taken
