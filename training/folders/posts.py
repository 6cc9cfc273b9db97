"""A part of a Parquet file as the importer's posts: the same columns, dates, cleaning and filters."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_hexdigest

from labeling.corpus.account import Account
from labeling.corpus.formats import parquet
from labeling.corpus.options import Options
from labeling.corpus.post_batch import Posts
from labeling.corpus.posts import PostReader
from labeling.corpus.rows import Rows, Source
from labeling.errors import InputError
from training.cluster.files import File, parquet_files
from training.cluster.parts import Part, batches, opened
from training.cluster.posts import table_of

_TAIL_BYTES = 1 << 18
# A file's first rows decide the columns and escapes for all its parts.
_table = lru_cache(maxsize=1)(table_of)


def files_in(folder: Path) -> list[File]:
    """An empty folder is more likely a disk that is not mounted than one whose posts have all gone."""
    if not (files := parquet_files(folder)):
        raise InputError(f"{folder} has no Parquet files.")
    return files


class _Source(Source):
    @cached_property
    def digest(self) -> str:
        """For the ids of posts that have none. A Parquet file ends in an index of all that it holds."""
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - _TAIL_BYTES, 0))
            return xxh3_64_hexdigest(file.read())


class PartReader:
    """With `rows`, only those of the part, counted from 0."""

    def __init__(self, part: Part, options: Options, zone: str, rows: np.ndarray | None = None) -> None:
        self._part, self._rows, self.account = part, rows, Account()
        self._wanted: list[str] | None = None
        file, whole = part.file, _table(part.file, tuple(options.named_columns), options.decode)
        self.table = replace(
            whole, source=_Source(file.path, file.name, decode=options.decode), batches=self._batches
        )
        self.table.head = whole.head
        # Labels in the folder are not read, since nothing says how their posts were chosen.
        self._reader = PostReader(self.table, replace(options, label=""), self.account, ZoneInfo(zone))
        self.columns, self.assumed = self._reader.columns, self._reader.assumed
        # Parts of one file must not come to different ends, so dates that could be read two ways are refused.
        self.columns.time_is_guessed = False

    def only_columns(self, others: Collection[str], links: bool = False) -> None:
        """Read just those that have a role, and these. A file of tweets may have eighty."""
        names = {*(name for role, name in self.columns.roles.items() if links or role != "links"), *others}
        with opened(self._part.file) as file:
            known = file.schema_arrow.names
        self._wanted = [each for each in known if any(f"{name}.".startswith(f"{each}.") for name in names)]

    def __iter__(self) -> Iterator[Posts]:
        return iter(self._reader)

    def _batches(self) -> Iterator[Rows]:
        at, time = 0, None if self.columns.get("clock") else self.columns.get("time")
        for batch in batches(self._part, self._wanted, partitions=False):
            first, at = at, at + len(batch)
            places = np.arange(first, at)
            if self._rows is not None:
                places = self._rows[(self._rows >= first) & (self._rows < at)].astype(np.int64)
                batch = batch.take(places - first)
            if time in batch.schema.names and pa.types.is_timestamp(batch[time].type):
                # Arrow spells times ten times as fast as Python makes objects of them.
                kind = batch[time].type
                spelled = batch[time].cast(pa.timestamp(kind.unit)).cast("string")  # A zone slows it.
                spelled = pc.binary_join_element_wise(spelled, "Z" if kind.tz else "", "")
                batch = batch.set_column(batch.schema.get_field_index(time), time, spelled)
            rows = Rows((places + self._part.start + 1).tolist(), parquet.cells_of(batch))
            for change in self.table.changes:
                rows = change(rows)
            yield rows
