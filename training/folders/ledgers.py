"""What is kept of each part of a folder, so that it is read only once: hashes and numbers, and no texts."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import orjson
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

if TYPE_CHECKING:
    from training.cluster.parts import Part

# Raise it when a ledger, or a rule of reading, changes. Folders are then read again.
FORMAT = 1
NO_HOUR = np.iinfo(np.int32).min
CERTAIN = 255  # a model's chances are kept as whole numbers up to this, so that their sums are exact
BUCKET_ROWS = 400_000
_RANGE_BITS = 12
_RANGE_STARTS = np.arange(-(1 << _RANGE_BITS - 1), 1 << _RANGE_BITS - 1) << 64 - _RANGE_BITS
_SIZE_BYTES, _EDGE_BYTES = 8, 4
_EDGES_BYTES = _EDGE_BYTES * (len(_RANGE_STARTS) + 1)


@cache
def row_type(n_labels: int) -> np.dtype[Any]:
    """A row for each post and target. Of a name, only its `code` is kept."""
    return np.dtype(
        [
            ("text", "i8"),  # the fingerprint that copies share
            ("post", "i8"),  # the hash that the same post has in any file
            ("author", "i8"),
            ("row", "u4"),  # in the part
            ("hour", "i4"),  # in the project's time zone
            ("region", "u4"),
            ("target", "u4"),
            ("opening", "u4"),  # by which a cut retweet finds it
            ("guess", "i1"),
            ("chances", "u1", (n_labels,)),
        ]
    )


def code(name: str) -> int:
    return xxh32_intdigest(name.encode()) if name else 0


def as_times(hours: np.ndarray) -> np.ndarray:
    return np.where(hours == NO_HOUR, np.datetime64("NaT", "h"), hours.astype("datetime64[h]"))


def key_of(*values: Any) -> str:
    return xxh3_64_hexdigest(orjson.dumps([FORMAT, *values], option=orjson.OPT_SORT_KEYS))


def to_bytes(rows: np.ndarray, facts: dict[str, Any]) -> bytes:
    rows = rows[np.argsort(rows["text"], kind="stable")]
    edges = np.append(np.searchsorted(rows["text"], _RANGE_STARTS), len(rows)).astype("<u4")
    header = orjson.dumps(facts, option=orjson.OPT_SERIALIZE_NUMPY)
    return b"".join([len(header).to_bytes(_SIZE_BYTES), header, edges.tobytes(), rows.tobytes()])


class Ledger(NamedTuple):
    """It holds nothing of its file, since a folder may have hundreds of thousands of parts."""

    path: str
    dtype: np.dtype[Any]
    start: int  # of the rows in the file

    def rows(self) -> np.ndarray:
        return np.fromfile(self.path, self.dtype, offset=self.start)

    def edges(self) -> np.ndarray:
        """The row at which each range of fingerprints starts, and then the number of rows."""
        return np.fromfile(self.path, "<u4", len(_RANGE_STARTS) + 1, offset=self.start - _EDGES_BYTES)

    def between(self, first: int, stop: int) -> bytes:
        """The rows of these ranges."""
        handle, edges = os.open(self.path, os.O_RDONLY), self.start - _EDGES_BYTES
        try:
            at, end = (
                int.from_bytes(os.pread(handle, _EDGE_BYTES, edges + _EDGE_BYTES * each), "little")
                for each in (first, stop)
            )
            return os.pread(handle, (end - at) * self.dtype.itemsize, self.start + at * self.dtype.itemsize)
        finally:
            os.close(handle)


@dataclass(frozen=True)
class Shelf:
    """A folder of files that can be made again. Their names say what they were made from."""

    folder: Path
    rules: str
    model: str
    n_labels: int

    def path(self, part: Part, kind: str = "ledger") -> Path:
        own = key_of(part.file.name, part.file.signature, part.start, part.stop, self.rules)
        return self.folder / (f"{own}.{self.model}.ledger" if kind == "ledger" else f"{own}.{kind}")

    def put(self, part: Part, content: bytes, kind: str = "ledger") -> None:
        write_whole(self.path(part, kind), content)

    def note(self, part: Part, kind: str, otherwise: Any) -> Any:
        try:
            return orjson.loads(self.path(part, kind).read_bytes())
        except (FileNotFoundError, orjson.JSONDecodeError):
            return otherwise

    def open(self, part: Part) -> tuple[Ledger, dict[str, Any]] | None:
        """The ledger and its facts. None if it is missing or was cut short."""
        path, dtype = self.path(part), row_type(self.n_labels)
        try:
            with path.open("rb") as file:
                size = path.stat().st_size
                facts = orjson.loads(file.read(min(int.from_bytes(file.read(_SIZE_BYTES)), size)))
                start = file.seek(_EDGES_BYTES - _EDGE_BYTES, os.SEEK_CUR) + _EDGE_BYTES
                n_rows = int.from_bytes(file.read(_EDGE_BYTES), "little")
        except (FileNotFoundError, ValueError):
            return None
        return (Ledger(str(path), dtype, start), facts) if size == start + n_rows * dtype.itemsize else None

    def keep_only(self, parts: Collection[Part]) -> None:
        names = {self.path(part).name for part in parts}
        stems = {name.partition(".")[0] for name in names}
        for path in self.folder.iterdir():
            if path.name.partition(".")[0] not in stems or (
                path.suffix == ".ledger" and path.name not in names
            ):
                path.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """A kill leaves all of the file, or none."""
    partial = path.with_name(f"partial.{path.name}")
    partial.write_bytes(content)
    partial.replace(path)


class Bucket(NamedTuple):
    """All rows of a range of fingerprints, in the order of their parts."""

    rows: np.ndarray
    sizes: np.ndarray  # how many each part gave

    def first_sightings(self) -> np.ndarray:
        """The places of the rows that repeat no earlier one, by fingerprint and then in the files' order."""
        pairs = self.rows["post"] + self.rows["target"]
        order = np.argsort(pairs)
        first = np.minimum.reduceat(order, np.flatnonzero(starts_of(pairs[order]))) if len(order) else order
        first.sort()
        return first[np.argsort(self.rows["text"][first], kind="stable")]


def starts_of(*columns: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before it in any of these columns."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


class Books:
    """The ledgers of all parts, and what their facts add up to. It is a sequence of buckets."""

    def __init__(self, shelf: Shelf, parts: Sequence[Part]) -> None:
        self.ledgers: list[Ledger] = []
        self.account, self.filters, self.reasons = Counter[str](), Counter[str](), Counter[str]()
        self.regions, self.targets = Counter[str](), dict[str, None]()
        self.notes, self.layouts, hours = dict[str, None](), dict[str, dict[str, Any]](), set[int]()
        for part in parts:
            opened = shelf.open(part)
            assert opened, "Every part has been read."
            self.ledgers.append(opened[0])
            facts = opened[1]
            for name in ("account", "filters", "reasons", "regions"):
                getattr(self, name).update(facts[name])
            self.targets |= dict.fromkeys(facts["targets"])
            self.notes |= dict.fromkeys(facts["notes"])
            if facts["columns"]:
                layout = {"name": part.file.name, "columns": facts["columns"], "assumed": facts["assumed"]}
                self.layouts.setdefault(repr((facts["columns"], facts["assumed"])), layout)
            hours.update(facts["hours"])
        self.hours = np.array(sorted(hours), np.int32)
        ends = sum((ledger.edges() for ledger in self.ledgers), np.zeros(1, np.int64))
        self.n_rows, n_ranges = int(ends[-1]), len(_RANGE_STARTS)
        self._cuts = sorted(
            {0, *np.searchsorted(ends, range(0, self.n_rows, BUCKET_ROWS)).tolist(), n_ranges}
        )

    def __len__(self) -> int:
        return len(self._cuts) - 1

    def __iter__(self) -> Iterator[Bucket]:
        return map(self._between, self._cuts, self._cuts[1:])

    def about_how_many_texts(self) -> float:
        """Fingerprints are even, so one bucket tells."""
        first = self._between(*self._cuts[:2])
        return len(np.unique(first.rows["text"])) * len(_RANGE_STARTS) / self._cuts[1]

    def _between(self, first: int, stop: int) -> Bucket:
        pieces, dtype = [each.between(first, stop) for each in self.ledgers], self.ledgers[0].dtype
        return Bucket(
            np.frombuffer(b"".join(pieces), dtype), np.array(list(map(len, pieces))) // dtype.itemsize
        )
