"""What every reader produces: batches of text cells, stored by column."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import xxhash

BATCH_ROWS = 10_000
_EXACT_INTEGERS = 1e15


class Rejection(NamedTuple):
    row: int
    reason: str
    content: str


@dataclass
class Rows:
    """`numbers` are the rows' places in the file, from 1. `done` is the share of the file read so far."""

    numbers: Sequence[int]
    cells: dict[str, Sequence[str]]
    done: float = 1.0
    rejected: list[Rejection] = field(default_factory=list)
    notices: int = 0

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, name: str | None) -> Sequence[str]:
        return self.cells[name] if name in self.cells else [""] * len(self)

    def take(self, places: Sequence[int]) -> "Rows":
        cells: dict[str, Sequence[str]] = {
            name: [column[place] for place in places] for name, column in self.cells.items()
        }
        return Rows([self.numbers[place] for place in places], cells, self.done, self.rejected, self.notices)


@dataclass(frozen=True)
class Source:
    """One unpacked file, and how to read it where it leaves a choice."""

    path: Path
    name: str
    sheet: str | None = None
    header: bool = True
    expected_columns: tuple[str, ...] = ()

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @cached_property
    def start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(4096)

    @cached_property
    def digest(self) -> str:
        digest = xxhash.xxh3_64()
        with self.path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()


@dataclass
class Table:
    """A file that can be read any number of times. `roles` are the columns that its format defines."""

    source: Source
    format: str
    batches: Callable[[], Iterator[Rows]]
    roles: dict[str, str] = field(default_factory=dict)
    sheets: Sequence[str] = ()

    @cached_property
    def head(self) -> Rows:
        """The first batch that has rows."""
        last = Rows([], {})
        for last in self.batches():
            if len(last):
                break
        return last

    @property
    def columns(self) -> list[str]:
        return list(self.head.cells)


def as_text(value: Any) -> str:
    """A typed cell as a person would type it. A float too large to be exact keeps its exponent."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < _EXACT_INTEGERS else repr(value)
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list) and all(isinstance(part, str | int) for part in value):
        return " ".join(map(str, value))
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=str).decode()
    return str(value)


def as_texts(values: Iterable[Any]) -> list[str]:
    return [value if type(value) is str else as_text(value) for value in values]
