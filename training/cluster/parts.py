"""Files cut into parts of a bounded size, and reading a part in bounded memory."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise

import pyarrow as pa
import pyarrow.parquet as pq

from labeling.errors import InputError
from training.cluster.files import File

PART_ROWS = 100_000
BATCH_ROWS = 20_000
_PART_BYTES = 64 << 20
_BUFFER_BYTES = 1 << 20

_left_off = threading.local()


@dataclass(frozen=True)
class Part:
    """The rows of a file from `start` up to `stop`, counted from 0."""

    file: File
    start: int
    stop: int
    is_last: bool

    @property
    def rows(self) -> int:
        return self.stop - self.start


def parts_of(files: Iterable[File], most_rows: int = PART_ROWS) -> list[Part]:
    """Small row groups go together, and large ones are cut. A file without rows has one empty part."""
    parts = []
    for file in files:
        with opened(file) as parquet:
            groups = list(map(parquet.metadata.row_group, range(parquet.num_row_groups)))
        edges, at, filled = [0], 0, 0.0
        for group in (group for group in groups if group.num_rows):
            size = max(group.num_rows / most_rows, group.total_byte_size / _PART_BYTES)
            if filled and filled + size > 1:
                edges, filled = [*edges, at], 0
            pieces = min(math.ceil(size), group.num_rows)
            edges += [at + group.num_rows * piece // pieces for piece in range(1, pieces)]
            at, filled = at + group.num_rows, filled + size / pieces
        parts += [Part(file, start, stop, stop == at) for start, stop in pairwise([*edges, at])]
    return parts


@contextmanager
def opened(file: File) -> Iterator[pq.ParquetFile]:
    with _reading(file), _open(file) as parquet:
        yield parquet


def batches(
    part: Part, columns: Sequence[str] | None = None, rows: int = BATCH_ROWS, partitions: bool = True
) -> Iterator[pa.RecordBatch]:
    """The part's rows, with the columns that its subfolders stand for. A column that it lacks is left out.

    Parquet can only be entered where a row group starts. So a thread keeps its place, and for a later part of
    the same row group it reads on, or else the time for one huge group would grow with its square.
    """
    wanted = (part.file, None if columns is None else tuple(columns), rows)
    reader, _left_off.reader = getattr(_left_off, "reader", None), None
    part.file.check_unchanged()
    with _reading(part.file):
        if not (reader and reader.wanted == wanted and reader.is_on_the_way_to(part.start)):
            reader = _Reader(wanted, part.start)
        for batch in reader.between(part.start, part.stop):
            for name, value in part.file.partitions.items() if partitions else ():
                if name not in batch.schema.names and (columns is None or name in columns):
                    batch = batch.append_column(name, pa.repeat(value, len(batch)))
            yield batch
    part.file.check_unchanged()
    if part.stop not in reader.edges:
        _left_off.reader = reader


class _Reader:
    def __init__(self, wanted: tuple[File, tuple[str, ...] | None, int], start: int) -> None:
        self.wanted = file, columns, rows = wanted
        parquet = _open(file)
        groups = list(map(parquet.metadata.row_group, range(parquet.num_row_groups)))
        self.edges = [0, *accumulate(group.num_rows for group in groups)]
        first = sum(edge <= start for edge in self.edges) - 1
        widest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
        rows = max(min(rows, _PART_BYTES // 4 // max(widest, 1)), 1)
        self._batches = parquet.iter_batches(rows, range(first, len(groups)), columns, use_threads=False)
        self._at, self._rest = self.edges[first], None
        # Spark's and Impala's times are in UTC, without saying so.
        self._in_utc = {column.path for column in parquet.schema if column.physical_type == "INT96"}

    def is_on_the_way_to(self, row: int) -> bool:
        return self._at <= row and not any(self._at < edge <= row for edge in self.edges)

    def between(self, start: int, stop: int) -> Iterator[pa.RecordBatch]:
        while self._at < stop:
            if (batch := self._rest or next(self._batches, None)) is None:
                raise OSError("it has fewer rows than it says")
            at, used = self._at, min(len(batch), stop - self._at)
            self._at, self._rest = at + used, batch.slice(used)
            if self._at > start:
                batch = batch[max(start - at, 0) : used]
                for place, name in enumerate(batch.schema.names):
                    if name in self._in_utc:
                        batch = batch.set_column(place, name, batch[place].cast(pa.timestamp("us", "UTC")))
                yield batch


def _open(file: File) -> pq.ParquetFile:
    # Without a buffer, Arrow reads a row group's whole column at once.
    return pq.ParquetFile(
        file.path, pre_buffer=False, buffer_size=_BUFFER_BYTES, coerce_int96_timestamp_unit="us"
    )


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{file.name} cannot be opened ({error}).") from error
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file.name} is a damaged or incomplete Parquet file ({error}).") from error
