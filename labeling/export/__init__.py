"""Write tables as CSV, Excel, JSON Lines or Parquet, a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

from labeling.errors import InputError
from labeling.export.replacing import replacing

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from labeling.export.batches import Columns

    Batch: TypeAlias = Columns | pd.DataFrame | pa.Table

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}


def format_of(path: str | Path) -> str:
    """The format that a file's ending asks for."""
    return checked(Path(path).suffix.lower().removeprefix("."))


def checked(format: str) -> str:
    if format not in MEDIA_TYPES:
        raise InputError(f"The file's ending picks the format: use .{', .'.join(MEDIA_TYPES)}.")
    return format


def stream(batches: Iterable["Batch"], format: str) -> Iterator[bytes]:
    """The file's bytes. Batches share their columns; pass an empty one to get a header without rows."""
    from labeling.export import writers

    return writers.WRITERS[checked(format)](batches)


def write(batches: Iterable["Batch"], format: str, file: IO[bytes]) -> None:
    file.writelines(stream(batches, format))


def save(batches: Iterable["Batch"], path: str | Path) -> None:
    """Write to `path`, in the format of its ending."""
    save_bytes(stream(batches, format_of(path)), Path(path))


def save_bytes(blocks: Iterable[bytes], path: Path) -> None:
    """A failure halfway leaves an earlier file of that name as it was."""
    try:
        with replacing(path) as file:
            file.writelines(blocks)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
