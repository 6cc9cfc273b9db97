"""One generator of bytes for each format."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from labeling.errors import InputError
from labeling.export.formulas import NUMBER, RISKY

EXCEL_ROWS = 1_048_576
_EXCEL_CELL_LENGTH = 32_767
_ALWAYS_TEXT = ("id", "text", "context", "annotator", "target")
_SMALL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,8}")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # Without it, Excel misreads accents.


def as_tables(batches: Iterable[Any]) -> Iterator[pa.Table]:
    for batch in batches:
        table = batch if isinstance(batch, pa.Table) else pa.Table.from_pandas(batch, preserve_index=False)
        yield pa.table([_plain(column) for column in table.columns], names=table.column_names)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """One type for text, so that batches agree even where a column is still empty."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    is_text = pa.types.is_null(column.type) or pa.types.is_large_string(column.type)
    return column.cast(pa.string()) if is_text else column


def _times_as_text(table: pa.Table) -> pa.Table:
    for place, column in enumerate(table.columns):
        if pa.types.is_timestamp(column.type):
            # Several times faster than strftime.
            text = column.cast(pa.timestamp("s"), safe=False).cast(pa.string())
            text = pc.binary_replace_slice(text, 10, 11, "T")
            text = pc.binary_join_element_wise(text, "Z" if column.type.tz else "", "")
            table = table.set_column(place, table.column_names[place], text)
    return table


def _guarded(column: Any) -> Any:
    if not pa.types.is_string(column.type):
        return column
    risky = pc.match_substring_regex(column, RISKY)
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)


def _csv(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for place, table in enumerate(map(_times_as_text, tables)):
        names = _guarded(pa.array(table.column_names, pa.string())).to_pylist()
        buffer = io.BytesIO()
        buffer.write(b"" if place else _BYTE_ORDER_MARK)
        options = pyarrow.csv.WriteOptions(include_header=not place)
        pyarrow.csv.write_csv(pa.table(list(map(_guarded, table.columns)), names=names), buffer, options)
        yield buffer.getvalue()


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in _times_as_text(table).columns), strict=True)


def _jsonl(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for table in tables:
        names = table.column_names
        rows = (dict(zip(names, row, strict=True)) for row in _rows(table))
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


def _parquet(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    tables = iter(tables)
    first = next(tables, pa.table({}))
    pipe = Pipe()
    with pq.ParquetWriter(pipe, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            yield pipe.drain()
            writer.write_table(table.cast(first.schema))
    yield pipe.drain()


def _xlsx(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    import xlsxwriter

    with TemporaryDirectory() as scratch, TemporaryFile() as file:
        with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book:
            sheet, written = book.add_worksheet(), 0
            for table in tables:
                names = table.column_names
                if not written:
                    _write_header(sheet, names, book.add_format({"bold": True}))
                    written = 1
                if written + len(table) > EXCEL_ROWS:
                    raise InputError(f"An Excel sheet holds {EXCEL_ROWS:,} rows. Export as CSV or Parquet.")
                for row in _rows(table):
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


WRITERS: dict[str, Callable[[Iterable[pa.Table]], Iterator[bytes]]] = {
    "csv": _csv,
    "xlsx": _xlsx,
    "jsonl": _jsonl,
    "parquet": _parquet,
}
