"""Reads the parts of Parquet files as posts, exactly as each whole file would be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import Any

import pandas as pd

from labeling.corpus.account import Account
from labeling.corpus.columns.usual_names import USUAL_NAMES, plain_heading
from labeling.corpus.formats import escapes, layouts, parquet
from labeling.corpus.options import Options
from labeling.corpus.posts import PostReader, as_frame
from labeling.corpus.rows import Rows, Source, Table
from training.cluster.files import File
from training.cluster.parts import Part, batches

_ROLES = ("id", "text", "context", "links", "author", "target", "time", "clock", "zone", "region")


@dataclass(frozen=True)
class Choices:
    """`usual` has, for roles that are never guessed, the headings to take where `options` name no column."""

    options: Options
    usual: dict[str, list[str]]
    zone: tzinfo = UTC

    def found_among(self, *files: list[str]) -> dict[str, Any]:
        """For each such role, the first of its headings that all the files have."""
        headings = [{plain_heading(name): name for name in columns} for columns in files]
        found = {}
        for role, names in self.usual.items():
            present = [name for name in map(plain_heading, names) if all(name in each for each in headings)]
            if present and getattr(self.options, role) is None:
                found[role] = headings[0][present[0]]
        return found


def table_of(file: File, named: Sequence[str], decode: bool | None) -> Table:
    """With the columns that its subfolders stand for. `named` are those that the user asked for."""
    file.check_unchanged()
    source = Source(file.path, file.name, expected_columns=tuple(named), decode=decode)
    table = escapes.decoded(layouts.recognise(parquet.unchecked_table(source)))
    # A folder such as date=2024-05-01 says less than the file's own times.
    times = USUAL_NAMES["time"] if set(map(plain_heading, table.columns)) & set(USUAL_NAMES["time"]) else ()
    added = {
        name: value
        for name, value in file.partitions.items()
        if name not in table.columns and (name in named or plain_heading(name) not in times)
    }
    return table.changed(
        lambda rows: replace(rows, cells=rows.cells | {name: [added[name]] * len(rows) for name in added})
    )


class FileReader:
    """Columns and escapes are found from the file's first rows, whichever part is read."""

    def __init__(self, file: File, choices: Choices) -> None:
        self.file, options = file, choices.options
        self._table = table = table_of(file, options.named_columns, options.decode)
        self.found = choices.found_among(self._table.columns)
        self._reader = PostReader(self._table, replace(options, **self.found), Account(), choices.zone)
        used = filter(None, map(self._reader.columns.get, _ROLES))
        # Other tools' layouts are mended from columns that have no role.
        self._columns = None if table.format != "Parquet" else list(dict.fromkeys(used))

    def posts(self, part: Part) -> Iterator[pd.DataFrame]:
        """With the columns of `read_posts`."""
        read = part.start
        for batch in batches(part, self._columns, partitions=False):
            rows = Rows(range(read + 1, read + len(batch) + 1), parquet.cells_of(batch))
            read += len(batch)
            for change in self._table.changes:
                rows = change(rows)
            yield as_frame(self._reader.convert(rows))
