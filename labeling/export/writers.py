"""One generator of bytes for each format."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np
import orjson

from labeling.errors import InputError
from labeling.export.batches import Column, Columns, as_arrow, as_columns
from labeling.export.formulas import guard

EXCEL_ROWS = 1_048_576
_EXCEL_CELL_LENGTH = 32_767
_ALWAYS_TEXT = ("id", "text", "context", "annotator", "target")
_SMALL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,8}")
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel misreads accents.


def _cells(column: Column) -> Sequence[Any]:
    """Values for the formats that have no type for times."""
    if column.kind != "time":
        return column.values
    seconds = np.array(column.values, float)
    texts = np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC").tolist()
    return [None if text == "NaT" else text for text in texts]


def _csv_cells(column: Column) -> list[str]:
    if column.kind == "text":
        quoted = {
            cell: '"' + guard(cell).replace('"', '""') + '"' if cell else ""
            for cell in dict.fromkeys(column.values)
        }
        return list(map(quoted.__getitem__, column.values))
    if column.kind == "boolean":
        return ["" if value is None else "true" if value else "false" for value in column.values]
    return ["" if value is None or value != value else str(value) for value in _cells(column)]


def _csv(batches: Iterable[Any]) -> Iterator[bytes]:
    """A column at a time, which is several times faster than the csv module and lets every text be quoted."""
    for place, columns in enumerate(map(as_columns, batches)):
        header = [] if place else [_BYTE_ORDER_MARK + ",".join(_csv_cells(Column("text", list(columns))))]
        rows = map(",".join, zip(*map(_csv_cells, columns.values()), strict=True))
        yield "\n".join([*header, *rows, ""]).encode()


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_cells, columns.values()), strict=True)


def _jsonl(batches: Iterable[Any]) -> Iterator[bytes]:
    for columns in map(as_columns, batches):
        rows = (dict(zip(columns, row, strict=False)) for row in _rows(columns))
        block = b"".join([orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows])
        # Many readers would also end a line at these.
        for separator in "\x85\u2028\u2029":
            block = block.replace(separator.encode(), b"\\u%04x" % ord(separator))
        yield block


class Pipe(io.RawIOBase):
    """A file that hands on what a library writes to it."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, block: Any) -> int:
        self._blocks.append(bytes(block))
        return len(self._blocks[-1])

    def drain(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)


def _parquet(batches: Iterable[Any]) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = map(as_arrow, batches)
    first = next(tables, pa.table({}))
    pipe = Pipe()
    with pq.ParquetWriter(pipe, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            yield pipe.drain()
            writer.write_table(table.cast(first.schema))
    yield pipe.drain()


def _xlsx(batches: Iterable[Any]) -> Iterator[bytes]:
    import xlsxwriter

    with TemporaryDirectory() as scratch, TemporaryFile() as file:
        with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book:
            sheet, written = book.add_worksheet(), 0
            for columns in map(as_columns, batches):
                names = list(columns)
                if not written:
                    _write_header(sheet, names, book.add_format({"bold": True}))
                    written = 1
                if written + len(columns[names[0]].values) > EXCEL_ROWS:
                    raise InputError(f"An Excel sheet holds {EXCEL_ROWS:,} rows. Export as CSV or Parquet.")
                for row in _rows(columns):
                    _write_row(sheet, written, names, row)
                    written += 1
        file.seek(0)
        while block := file.read(1 << 20):
            yield block


def _write_header(sheet: Any, names: list[str], bold: Any) -> None:
    sheet.freeze_panes(1, 0)
    for place, name in enumerate(names):
        sheet.set_column(place, place, {"text": 80, "context": 40, "id": 22, "time": 21}.get(name, 14))
        sheet.write_string(0, place, name, bold)


def _write_row(sheet: Any, row: int, names: list[str], values: tuple[Any, ...]) -> None:
    """Cells are typed, so text is never a formula and needs no guard."""
    for place, value in enumerate(values):
        if value is None or value == "" or value != value:
            continue
        if type(value) is bool:
            sheet.write_boolean(row, place, value)
        elif type(value) in (int, float) and abs(value) < 1e15:
            sheet.write_number(row, place, value)
        elif type(value) is str and names[place] not in _ALWAYS_TEXT and _SMALL_INTEGER.fullmatch(value):
            sheet.write_number(row, place, int(value))
        elif (text := str(value)).startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and write it unescaped.
            sheet.write_rich_string(row, place, text[0], text[1], text[2:_EXCEL_CELL_LENGTH])
        else:
            sheet.write_string(row, place, text[:_EXCEL_CELL_LENGTH])


WRITERS: dict[str, Callable[[Iterable[Any]], Iterator[bytes]]] = {
    "csv": _csv,
    "xlsx": _xlsx,
    "jsonl": _jsonl,
    "parquet": _parquet,
}
