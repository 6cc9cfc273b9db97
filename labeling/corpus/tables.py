"""Open any supported file, messy or clean, as a table of text cells."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from labeling.corpus.archives import Unpacker
from labeling.corpus.formats import (
    delimited,
    escapes,
    excel,
    json_records,
    layouts,
    lines,
    parquet,
    refusals,
    tass,
    text,
)
from labeling.corpus.options import Options
from labeling.corpus.rows import SEPARATORS, Rejection, Rows, Source, Table, codec_name
from labeling.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

File = str | Path | tuple[Path, str]
"""A path, or a path and the name that the user knows it by."""

_BINARY_FORMATS = (parquet, excel)
_TEXT_FORMATS = (json_records, delimited)


@contextmanager
def unpacked(
    files: Iterable[File],
    sheet: str | None = None,
    header: bool = True,
    expected: Sequence[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decode: bool | None = None,
) -> Iterator[list[Source]]:
    """The data files in `files`, with archives unpacked until the block ends.

    `expected` are names that mark a row as the header, beside the usual ones of tweets.
    """
    choices = (sheet, header, tuple(expected), codec_name(encoding) if encoding else None, separator, decode)
    with TemporaryDirectory(prefix="tagvote-") as scratch:
        unpacker = Unpacker(Path(scratch))
        named = [file if isinstance(file, tuple) else (Path(file), Path(file).name) for file in files]
        members = [member for path, name in named for member in unpacker.unpack(path, name)]
        sources = [Source(path, name, *choices) for path, name in members]
        yield json_records.together(lines.with_label_files(sources))


def sources_of(files: Iterable[File], options: Options) -> AbstractContextManager[list[Source]]:
    """`unpacked`, with the choices of an import."""
    choices = (options.encoding, SEPARATORS.get(options.separator or ""), options.decode)
    return unpacked(files, options.sheet, options.header, options.named_columns, *choices)


def open_table(source: Source) -> Table:
    if tass.recognises(source):
        return escapes.decoded(tass.open_table(source))
    refusals.check(source)
    reader = next((each for each in _BINARY_FORMATS if each.recognises(source)), None)
    return escapes.decoded(layouts.recognise(reader.open_table(source) if reader else _text_table(source)))


def _text_table(given: Source) -> Table:
    source = replace(given, encoding=given.encoding or text.detect_encoding(given))
    text.check_is_text(source, is_detected=not given.encoding)
    table = next(each for each in _TEXT_FORMATS if each.recognises(source)).open_table(source)
    said = [] if given.encoding else [f"The encoding was taken to be {source.encoding} (--encoding)."]
    return table.changed(partial(text.reject_unreadable, source=source), assumed=said + table.assumed)


def read_rows(
    path: str | Path,
    *,
    name: str | None = None,
    most_cells: float = math.inf,
    keep_going: bool = False,
    **choices: Any,
) -> Rows:
    """The whole file as trimmed text cells, with what was `assumed`. It does not load pandas.

    An unreadable row is an error, or with `keep_going` one of `rejected`. `choices` are those of `unpacked`.
    """
    name = name or Path(path).name
    with unpacked([(Path(path), name)], **choices) as sources:
        return all_rows(map(open_table, sources), name, most_cells, keep_going)


def all_rows(tables: Iterable[Table], name: str, most_cells: float, keep_going: bool) -> Rows:
    numbers: list[int] = []
    cells: dict[str, list[str]] = {}
    rejected: list[Rejection] = []
    assumed: dict[str, None] = {}
    for table in tables:
        for rows in table.batches():
            for row, reason, _ in () if keep_going else rows.rejected:
                raise InputError(f"Row {row} of {table.source.name} cannot be read. {reason}")
            rejected += rows.rejected
            assumed |= dict.fromkeys(table.assumed + rows.assumed)
            cells |= {column: [""] * len(numbers) for column in rows.cells if column not in cells}
            numbers += rows.numbers
            if (len(numbers) + len(rejected)) * len(cells) > most_cells:
                raise InputError(f"{name} has more than {most_cells:,} cells. Is it a file of posts?")
            for column, so_far in cells.items():
                so_far += map(_trimmed, rows.column(column))
    if not cells:
        raise InputError(f"{name} is empty.")
    return Rows(numbers, dict(cells), rejected=rejected, assumed=list(assumed))


def _trimmed(cell: str) -> str:
    """A clean cell stays the same object, so that one which was a list still knows its parts."""
    return cell if (trimmed := cell.replace("\0", "").strip()) == cell else trimmed


def read_table(path: str | Path, *, name: str | None = None, **choices: Any) -> "pd.DataFrame":
    """The whole file as trimmed text cells; an empty cell is "".

    `name` stands in for the path in messages. Without a header, columns are `column 1` and so on.
    """
    import pandas as pd

    rows = read_rows(path, name=name, **choices)
    return pd.DataFrame(rows.cells, index=pd.Index(rows.numbers, name="row"), dtype="str")
