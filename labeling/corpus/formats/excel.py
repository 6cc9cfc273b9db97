"""Excel and OpenDocument workbooks."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook

from labeling.corpus import limits
from labeling.corpus.archives import ZIP_ERRORS
from labeling.corpus.column_names import USUAL_NAMES, plain_heading
from labeling.corpus.formats import workbook_trial
from labeling.corpus.formats.grid import Grid, names_a_column, to_columns
from labeling.corpus.rows import BATCH_ROWS, Rows, Source, Table, as_texts
from labeling.errors import InputError


def recognises(source: Source) -> bool:
    return source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def open_table(source: Source) -> Table:
    """The named sheet, or else the first that looks most like the data."""
    _check_size(source)
    with _workbook(source) as workbook:
        sheets = workbook.sheet_names
    if source.sheet is None:
        wanted = sheets
    else:
        wanted = [sheet for sheet in sheets if sheet.strip().casefold() == source.sheet.strip().casefold()]
    if not wanted:
        raise InputError(f'{source.name} has no sheet "{source.sheet}". It has: {", ".join(sheets)}.')
    tables = [
        Table(source, f"Excel, sheet {sheet}", partial(_batches, source, sheet), sheets=sheets)
        for sheet in wanted
    ]
    return max(tables, key=_likeness) if len(tables) > 1 else tables[0]


def _likeness(table: Table) -> tuple[bool, bool, bool, int]:
    has_text = any(plain_heading(name) in USUAL_NAMES["text"] for name in table.columns)
    named = names_a_column(table.columns, table.source)
    return len(table.head) > 0, has_text, named, 0 if has_text else len(table.head) * len(table.columns)


def _check_size(source: Source) -> None:
    allowed = limits.unpacked_bytes(source.path.stat().st_size)
    allowed = min(max(allowed, limits.LEAST_SHEET_BYTES), limits.MAX_SHEET_BYTES)
    sheet = [] if source.sheet is None else [source.sheet.replace("\0", "").strip().casefold()[:200]]
    command = [sys.executable, "-P", workbook_trial.__file__, str(source.path), str(allowed), *sheet]
    ending = subprocess.run(command, capture_output=True, check=False).returncode
    # Any other failure is met again, and explained, on reading.
    if ending < 0 or ending == workbook_trial.OUT_OF_MEMORY:
        raise InputError(
            f"{source.name} has a sheet that takes more than {allowed // limits.MEGABYTE:,} MB to load, the "
            "limit for a workbook of its size. A stray cell in a far corner can do that. Save it as CSV."
        )


@contextmanager
def _workbook(source: Source) -> Iterator[CalamineWorkbook]:
    try:
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            yield workbook
    except (CalamineError, OSError, *ZIP_ERRORS) as error:
        raise InputError(
            f"{source.name} is not a readable workbook: it may be damaged or have a password ({error})."
        ) from error


def _batches(source: Source, name: str) -> Iterator[Rows]:
    return to_columns(_grids(source, name), source)


def _grids(source: Source, name: str) -> Iterator[Grid]:
    with _workbook(source) as workbook:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.end is None:
        return
    rows, read = sheet.iter_rows(), 0
    while batch := [tuple(as_texts(row)) for row in islice(rows, BATCH_ROWS)]:
        read += len(batch)
        yield Grid(batch, read / (sheet.end[0] + 1))
