"""A folder with a file of results for each file of another folder.

Each result says in its own footer what it was made from. So there is no list that a kill could leave wrong,
and a file without that record is someone else's, and is never replaced or removed.
"""

import fcntl
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_hexdigest

from labeling.errors import InputError
from training.cluster.files import File

_RECORD = b"tagvote"
_PARTIAL = ".tagvote.partial"


class Results:
    """`stamp` stands for all that a result depends on besides its input."""

    def __init__(self, folder: Path, inputs: Path, stamp: str, schema: pa.Schema) -> None:
        self._folder, self._schema = folder, schema
        self._made = {"inputs": xxh3_64_hexdigest(bytes(inputs.resolve())), "stamp": stamp}
        paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
        self._records = {path: record for path in paths if (record := self._record_in(path))}
        if any(record["inputs"] != self._made["inputs"] for record in self._records.values()):
            raise InputError(f"{folder} holds the results of another folder. Choose a new one (-o).")

    def wanting(self, files: Sequence[File]) -> list[File]:
        """The files whose results are missing or out of date."""
        paths, own = list(map(self._path, files)), self._folder.resolve()
        if linked := next((file for file in files if file.path.resolve().is_relative_to(own)), None):
            raise InputError(f"The input {linked.name} is a link into {self._folder}. Keep them apart (-o).")
        for path, times in Counter(paths).items():
            if times > 1:
                raise InputError(f"Two files would have their results in {path}. Rename one of them.")
            if path not in self._records and os.path.lexists(path) and not self._record_in(path):
                raise InputError(
                    f"{path} is not a result of Tagvote's, and would be overwritten. Move it away."
                )
        return [
            file
            for file, path in zip(files, paths, strict=True)
            if (self._records.get(path) or self._record_in(path)) != self._record_of(file)
        ]

    def write(self, file: File, tables: Iterable[pa.Table]) -> None:
        """The earlier result stays until this one is whole."""
        path, partial = self._path(file), self._folder / _PARTIAL
        schema = self._schema.with_metadata({_RECORD: json.dumps(self._record_of(file))})
        try:
            with partial.open("wb") as sink:
                with pq.ParquetWriter(sink, schema) as writer:
                    for table in tables:
                        writer.write_table(table.cast(schema))
                sink.flush()
                os.fsync(sink.fileno())
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def keep_only(self, files: Sequence[File]) -> int:
        """Removes the results of other files, and says how many."""
        gone = self._records.keys() - set(map(self._path, files))
        for path in gone:
            path.unlink(missing_ok=True)
            with suppress(OSError):  # It ends at the first folder that is not empty.
                for parent in path.relative_to(self._folder).parents[:-1]:
                    (self._folder / parent).rmdir()
        return len(gone)

    def _name(self, file: File) -> str:
        """Readers refuse a subfolder such as region=north above files with a column of that name."""
        *folders, name = PurePosixPath(file.name).parts
        clashing = tuple(f"{column}=" for column in self._schema.names)
        folders = ["input_" * each.lower().startswith(clashing) + each for each in folders]
        return "/".join([*folders, name.removesuffix(".parquet") + ".parquet"])

    def _path(self, file: File) -> Path:
        return self._folder / self._name(file)

    def _record_of(self, file: File) -> dict[str, str]:
        return self._made | {"name": self._name(file), "signature": file.signature}

    def _record_in(self, path: Path) -> dict[str, str] | None:
        """A result that someone copied or renamed is theirs."""
        if path.suffix == ".parquet" and path.is_file() and not path.is_symlink():
            with suppress(pa.ArrowException, OSError, LookupError, TypeError, ValueError):
                record = json.loads(pq.read_metadata(path).metadata[_RECORD])
                return record if self._folder / record["name"] == path else None
        return None


@contextmanager
def held(folder: Path, inputs: Path) -> Iterator[None]:
    """Makes the folder of results, and keeps a second run out of it."""
    if folder.resolve().is_relative_to(inputs.resolve()) or inputs.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{folder} and {inputs} lie one inside the other. Keep the results apart (-o).")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The results of a folder go into a folder (-o).")
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {folder}. Wait for it to end.") from None
        except OSError:  # Some network file systems lock no folders.
            pass
        (folder / _PARTIAL).unlink(missing_ok=True)
        yield
    finally:
        os.close(handle)
