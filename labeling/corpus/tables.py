"""Open any supported file, messy or clean, as a table of text cells."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from labeling.corpus import layouts
from labeling.corpus.archives import Unpacker
from labeling.corpus.formats import delimited, excel, json_records, parquet
from labeling.corpus.rows import Rows, Source, Table
from labeling.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

File = str | Path | tuple[Path, str]
"""A path, or a path and the name that the user knows it by."""

_FORMATS = (parquet, excel, json_records, delimited)
_OTHER_FILES = {
    (b"%PDF",): "a PDF document",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "a picture",
    (b"SQLite format",): "a database",
    (
        b"7z\xbc\xaf",
        b"Rar!\x1a",
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
    ): "an archive other than zip or gzip",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML",
    (b"{\\rtf",): "a word-processor document",
    (b"\x80\x04\x95", b"\x80\x05\x95"): "a Python pickle",
    (b"\x7fELF", b"MZ\x90"): "a program",
    (b"version https://git-lfs",): "a Git LFS pointer to the real file",
}


@contextmanager
def unpacked(
    files: Iterable[File], sheet: str | None = None, header: bool = True, expected: Sequence[str] = ()
) -> Iterator[list[Source]]:
    """The data files in `files`, with archives unpacked until the block ends."""
    with TemporaryDirectory(prefix="tagvote-") as scratch:
        unpacker = Unpacker(Path(scratch))
        named = [file if isinstance(file, tuple) else (Path(file), Path(file).name) for file in files]
        members = [member for path, name in named for member in unpacker.unpack(path, name)]
        yield [Source(path, name, sheet, header, tuple(expected)) for path, name in members]


def open_table(source: Source) -> Table:
    for starts, kind in _OTHER_FILES.items():
        if source.start.startswith(starts):
            raise InputError(f"{source.name} is {kind}. Tagvote reads CSV, Excel, Parquet, JSON and text.")
    if not source.start:
        raise InputError(f"{source.name} is empty.")
    reader = next(each for each in _FORMATS if each.recognises(source))
    return layouts.recognise(reader.open_table(source))


def read_rows(
    path: str | Path,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    most_cells: float = math.inf,
) -> Rows:
    """The whole file as trimmed text cells, without loading pandas. An unreadable row is an error."""
    name = name or Path(path).name
    numbers: list[int] = []
    cells: dict[str, list[str]] = {}
    with unpacked([(Path(path), name)], sheet, header) as sources:
        for source in sources:
            for rows in open_table(source).batches():
                for row, reason, _ in rows.rejected:
                    raise InputError(f"Row {row} of {source.name} cannot be read. {reason}")
                cells |= {column: [""] * len(numbers) for column in rows.cells if column not in cells}
                numbers += rows.numbers
                if len(numbers) * len(cells) > most_cells:
                    raise InputError(f"{name} has more than {most_cells:,} cells. Is it a file of posts?")
                for column, so_far in cells.items():
                    so_far += [cell.replace("\0", "").strip() for cell in rows.column(column)]
    if not cells:
        raise InputError(f"{name} is empty.")
    return Rows(numbers, dict(cells))


def read_table(
    path: str | Path, *, name: str | None = None, sheet: str | None = None, header: bool = True
) -> "pd.DataFrame":
    """The whole file as trimmed text cells; an empty cell is "".

    `name` stands in for the path in messages. Without a header, columns are `column 1` and so on.
    """
    import pandas as pd

    rows = read_rows(path, name=name, sheet=sheet, header=header)
    return pd.DataFrame(rows.cells, index=pd.Index(rows.numbers, name="row"), dtype="str")
