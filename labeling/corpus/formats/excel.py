"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook

from labeling.corpus import limits
from labeling.corpus.archives import ZIP_ERRORS
from labeling.corpus.formats.grid import Grid, names_a_column, to_columns
from labeling.corpus.names import USUAL_NAMES, plain_name
from labeling.corpus.rows import BATCH_ROWS, Rows, Source, Table, as_texts
from labeling.errors import InputError

_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,8})"')


def recognises(source: Source) -> bool:
    return source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def open_table(source: Source) -> Table:
    """The named sheet, or else the first that looks most like the data."""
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
    has_text = any(plain_name(name) in USUAL_NAMES["text"] for name in table.columns)
    named = names_a_column(table.columns, table.source)
    return len(table.head) > 0, has_text, named, 0 if has_text else len(table.head) * len(table.columns)


def _check_size(source: Source) -> None:
    """A sheet is loaded whole, as a rectangle: one stray cell in a far corner would fill the memory."""
    if not zipfile.is_zipfile(source.path):
        return
    with zipfile.ZipFile(source.path) as archive:
        for member in archive.infolist():
            if "worksheets/" not in member.filename and member.file_size <= limits.MAX_WORKBOOK_BYTES:
                continue
            with archive.open(member) as file:
                corner = _DIMENSION.search(file.read(4096))
            columns = (
                sum(26**power * (code - 64) for power, code in enumerate(corner[1][::-1])) if corner else 0
            )
            cells = columns * int(corner[2]) if corner else 0
            if cells > limits.MAX_SHEET_CELLS or member.file_size > limits.MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{source.name} has a sheet of more than {limits.MAX_SHEET_CELLS:,} cells or "
                    f"{limits.MAX_WORKBOOK_BYTES // limits.MEGABYTE:,} MB. Save it as CSV."
                )


@contextmanager
def _workbook(source: Source) -> Iterator[CalamineWorkbook]:
    try:
        _check_size(source)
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
    while batch := [as_texts(row) for row in islice(rows, BATCH_ROWS)]:
        read += len(batch)
        yield Grid(batch, read / (sheet.end[0] + 1))
