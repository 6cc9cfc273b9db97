"""The Parquet files of a folder, as Spark, Hive, DuckDB and pandas lay them out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from labeling.errors import InputError

_ENDINGS = (".parquet", ".parq", ".pq")
_UNFINISHED = (".tmp", ".part", ".partial", ".inprogress", ".crdownload")
_TABLE_LOGS = ("_delta_log", ".hoodie")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """`name` is its path within the folder. `signature` changes whenever the file is written."""

    path: Path
    name: str
    signature: str

    @property
    def partitions(self) -> dict[str, str]:
        """The columns that subfolders such as day=2024-05-01 stand for."""
        pairs = (each.split("=", 1) for each in PurePosixPath(self.name).parent.parts if "=" in each[1:])
        return {unquote(key): "" if value == _NO_VALUE else unquote(value) for key, value in pairs}

    def check_unchanged(self) -> None:
        if not self.path.exists() or _signature(self.path) != self.signature:
            raise InputError(f"{self.name} was changed or removed while it was being read. Try again.")


def parquet_files(folder: Path) -> list[File]:
    """In the order of their names, without opening those that are named as Parquet. There may be none."""
    folder = folder.resolve()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    try:
        return [
            File(path, _spelled(path).relative_to(folder).as_posix(), _signature(path))
            for path in _visible(folder, set())
            if _is_parquet(path)
        ]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error


def _visible(folder: Path, seen: set[tuple[int, int]]) -> Iterator[Path]:
    """Links are followed, and what two of them lead to is listed once."""
    paths = sorted(folder.iterdir())
    if any(path.name in _TABLE_LOGS for path in paths) or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{folder} is a Delta, Hudi or Iceberg table, whose files also hold rows that were deleted. "
            "Write its rows to a plain folder of Parquet files."
        )
    for path in paths:
        is_hidden = path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name)
        # By its name alone, since its writer may rename it at any moment.
        if is_hidden or path.suffix.lower() in _UNFINISHED:
            continue
        status = path.stat()
        if (identity := (status.st_dev, status.st_ino)) not in seen:
            seen.add(identity)
            if path.is_dir():
                yield from _visible(path, seen) if not folder.resolve().is_relative_to(path.resolve()) else ()
            elif path.is_file():
                yield path


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in _ENDINGS:
        return True
    with path.open("rb") as file:  # Hive and Athena give their files no ending.
        return file.read(4) == b"PAR1"


def _spelled(path: Path) -> Path:
    """Arrow opens no other path, and no database keeps one."""
    if (shown := bytes(path).decode(errors="replace")) != str(path):
        raise InputError(f"The name of {shown} is not in UTF-8. Rename it.")
    return path


def _signature(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}-{status.st_mtime_ns}"
