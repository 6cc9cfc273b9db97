"""Parquet."""

from collections.abc import Iterator, Sequence

from labeling.corpus import limits
from labeling.corpus.rows import BATCH_ROWS, Rows, Source, Table, as_texts
from labeling.errors import InputError


def recognises(source: Source) -> bool:
    return source.start.startswith(b"PAR1")


def open_table(source: Source) -> Table:
    return Table(source, "Parquet", lambda: _batches(source))


def _batches(source: Source) -> Iterator[Rows]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(source.path, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > limits.MAX_UNPACKED_BYTES:
                megabytes = limits.MAX_UNPACKED_BYTES // limits.MEGABYTE
                raise InputError(f"{source.name} unpacks to more than {megabytes:,} MB. Import it in parts.")
            read = 0
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                table = pa.Table.from_batches([batch])
                while any(pa.types.is_struct(kind) for kind in table.schema.types):
                    table = table.flatten()
                cells: dict[str, Sequence[str]] = {
                    name: as_texts(column.to_pylist())
                    for name, column in zip(table.column_names, table.columns, strict=True)
                }
                first, read = read + 1, read + len(batch)
                yield Rows(range(first, read + 1), cells, read / file.metadata.num_rows)
    except (pa.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise InputError(f"{source.name} is a damaged or incomplete Parquet file ({error}).") from error
