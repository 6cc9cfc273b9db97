"""Parquet."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import orjson

from labeling.corpus import limits
from labeling.corpus.rows import BATCH_ROWS, Rows, Source, Table, as_texts
from labeling.errors import InputError

_CELL_BYTES = 8


def recognises(source: Source) -> bool:
    return source.start.startswith(b"PAR1")


def open_table(source: Source) -> Table:
    _check_size(source)
    return unchecked_table(source)


def unchecked_table(source: Source) -> Table:
    """Whatever it unpacks to. An upload must go through `open_table`."""
    table = Table(source, "Parquet", lambda: _batches(source))
    if source.decode is False or not (names := _label_names(source)):
        return table

    def with_names(rows: Rows) -> Rows:
        for column in names.keys() & rows.cells.keys():
            spelled = {
                cell: "|".join(names[column].get(number, number) for number in cell.split())
                for cell in set(rows.cells[column])
            }
            rows.cells[column] = list(map(spelled.__getitem__, rows.cells[column]))
        return rows

    said = [
        f'The numbers in "{column}" were replaced by their names in the file (--no-decode).'
        for column in names
    ]
    return table.changed(with_names, assumed=said)


def _label_names(source: Source) -> dict[str, dict[str, str]]:
    """Hugging Face stores a label as its place in a list of names, and a missing one as -1."""
    found = {}
    with _opened(source) as file, suppress(ValueError, LookupError, TypeError, AttributeError):
        for column, kind in orjson.loads(file.metadata.metadata[b"huggingface"])["info"]["features"].items():
            kind = kind[0] if isinstance(kind, list) else kind.get("feature", kind)
            if kind.get("_type") == "ClassLabel":
                found[column] = {str(place): str(name) for place, name in enumerate(kind["names"])} | {
                    "-1": ""
                }
    return found


@contextmanager
def _opened(source: Source, **options: Any) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(source.path, pre_buffer=False, buffer_size=limits.MEGABYTE, **options) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise InputError(f"{source.name} is a damaged or incomplete Parquet file ({error}).") from error


def _batches(source: Source) -> Iterator[Rows]:
    with _opened(source, coerce_int96_timestamp_unit="us") as file:
        read = 0
        # Spark's and Impala's times are in UTC, without saying so.
        in_utc = {column.path for column in file.schema if column.physical_type == "INT96"}
        for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
            first, read = read + 1, read + len(batch)
            yield Rows(range(first, read + 1), cells_of(batch, in_utc), read / file.metadata.num_rows)


def cells_of(batch: Any, in_utc: Container[str] = ()) -> dict[str, Sequence[str]]:
    """An Arrow batch as text. The fields of a struct are named as in user.name."""
    import pyarrow as pa

    table = pa.Table.from_batches([batch])
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return {
        name: _texts(column.cast(pa.timestamp("us", "UTC")) if name in in_utc else column)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def _texts(column: Any) -> list[str]:
    """As `as_texts` writes them. Arrow writes numbers and times many times faster."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_integer(column.type):
        return column.cast("string").fill_null("").to_pylist()
    if pa.types.is_timestamp(column.type) and column.type.tz in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # It has nanoseconds, or is far out of range.
            written = pc.replace_substring(column.cast(pa.timestamp("us")).cast("string"), ".000000", "")
            written = pc.replace_substring(written, " ", "T")
            zone = "+00:00" if column.type.tz else ""
            return pc.binary_join_element_wise(written, zone, "").fill_null("").to_pylist()
    try:
        return as_texts(column.to_pylist())
    except (OverflowError, ValueError):
        # A date past the year 9999 is one unreadable date, and no reason to refuse the file.
        return as_texts(column.cast("string").to_pylist())


def _check_size(source: Source) -> None:
    """A file keeps a repeated value once, so the sizes that it declares do not say what reading it takes."""
    with _opened(source) as file:
        batches = max(file.metadata.num_rows // BATCH_ROWS, 1)
        allowed = limits.unpacked_bytes(source.path.stat().st_size)
        allowed, size = min(allowed, batches * limits.MAX_PARQUET_BATCH_BYTES), 0
        for part in _sizes(source, file):
            if (size := size + part) > allowed:
                raise InputError(
                    f"{source.name} unpacks to more than {allowed // limits.MEGABYTE:,} MB, the limit for a "
                    "Parquet file of its size. Save it as CSV, or import it in parts."
                )


def _sizes(source: Source, file: Any) -> Iterator[int]:
    """What each column unpacks to, in parts. None is read before its declared size has been accepted."""
    for group in range(file.num_row_groups):
        for place in range(len(file.schema)):
            chunk, width = file.metadata.row_group(group).column(place), file.schema.column(place).length
            yield chunk.total_uncompressed_size + chunk.num_values * max(width, _CELL_BYTES)
            if chunk.physical_type != "BYTE_ARRAY":
                continue
            if "DELTA_BYTE_ARRAY" in chunk.encodings:
                # A value may repeat the one before it, and be as long as the whole chunk.
                rows, as_dictionary = limits.MAX_PARQUET_BATCH_BYTES // 2 // chunk.total_uncompressed_size, []
            elif chunk.has_dictionary_page:
                rows, as_dictionary = 100 * BATCH_ROWS, [chunk.path_in_schema]
            else:
                continue
            with _opened(source, metadata=file.metadata, read_dictionary=as_dictionary) as again:
                for batch in again.iter_batches(max(rows, 1), [group], [chunk.path_in_schema], False):
                    yield sum(map(_spelled_out, batch.columns))


def _spelled_out(array: Any) -> int:
    """The bytes of an array's values, with every repeat counted."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.ExtensionArray):
        return _spelled_out(array.storage)
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_spelled_out, array.flatten()))
    return _spelled_out(array.values) if pa.types.is_nested(array.type) else array.nbytes
