"""What every reader produces: batches of text cells, stored by column."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
import xxhash

from labeling.errors import InputError

BATCH_ROWS = 10_000
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " ", "none": ""}
_EXACT_INTEGERS = 1e15


class Rejection(NamedTuple):
    row: int
    reason: str
    content: str


class Listed(str):
    """A cell that was a list, and remembers its parts."""

    __slots__ = ("parts",)
    parts: tuple[str, ...]

    @classmethod
    def of(cls, parts: Iterable[Any], joint: str = " ") -> Self:
        cell = cls(joint.join(texts := tuple(map(str, parts))))
        cell.parts = texts
        return cell


@dataclass
class Rows:
    """`numbers` are the rows' places in the file, from 1. `done` is the share of the file read so far.

    `assumed` are sentences on what the reader took for granted, each with the option that changes it.
    """

    numbers: Sequence[int]
    cells: dict[str, Sequence[str]]
    done: float = 1.0
    rejected: list[Rejection] = field(default_factory=list)
    notices: int = 0
    assumed: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, name: str | None) -> Sequence[str]:
        return self.cells[name] if name in self.cells else [""] * len(self)

    def take(self, places: Sequence[int]) -> "Rows":
        cells: dict[str, Sequence[str]] = {
            name: [column[place] for place in places] for name, column in self.cells.items()
        }
        return replace(self, numbers=[self.numbers[place] for place in places], cells=cells)

    def rejecting(self, reasons: Mapping[int, str]) -> "Rows":
        """With the rows at these places moved to `rejected`."""
        rejected = [
            Rejection(self.numbers[at], reason, ", ".join(cells[at] for cells in self.cells.values()))
            for at, reason in reasons.items()
        ]
        kept = self.take([at for at in range(len(self)) if at not in reasons])
        return replace(kept, rejected=sorted(self.rejected + rejected))


@dataclass
class Group:
    """The files of one import, and what each platform's records in them say about each other."""

    sources: Sequence["Source"] = ()
    hindsight: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    """One unpacked file, and how to read it where it leaves a choice."""

    path: Path
    name: str
    sheet: str | None = None
    header: bool = True
    expected_columns: tuple[str, ...] = ()
    encoding: str | None = None
    separator: str | None = None
    decode: bool | None = None
    labels: "Source | None" = None
    """A file with a label for each of this one's lines."""
    group: Group = field(default_factory=Group, compare=False, repr=False)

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
    unread_sheets: Sequence[str] = ()
    assumed: list[str] = field(default_factory=list)
    exact: bool = False
    """Its cells are not decoded or mended, as in Tagvote's own exports."""
    questions: dict[str, str] = field(default_factory=dict)
    """The columns of answers, by question, where the format tells them from other columns."""
    possible_questions: Sequence[str] = ()
    """Columns that hold answers if the project has a question of their name."""
    own_columns: frozenset[str] = frozenset()
    """Those that a labelling tool keeps about its work. They are never guessed to be the post's."""
    changes: tuple[Callable[[Rows], Rows], ...] = ()
    """What is done to each batch after it has been read."""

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

    def changed(self, change: Callable[[Rows], Rows], **fields: Any) -> "Table":
        """The table with `change` made to each batch. It may alter the batch that it is given."""
        table = replace(self, batches=lambda: map(change, self.batches()), **fields)
        table.changes = (*self.changes, change)
        head = change(replace(self.head, cells=dict(self.head.cells)))
        if len(head) or not len(self.head):
            table.head = head
        return table


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f'There is no encoding "{encoding[:40]}". Try utf-8, windows-1252 or macroman.'
        ) from None
    return "utf-8" if codecs.lookup(encoding).name == "utf-8" else encoding.lower()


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
        return Listed.of(value)
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=str).decode()
    return str(value)


def as_texts(values: Iterable[Any]) -> list[str]:
    return [value if type(value) is str else "" if value is None else as_text(value) for value in values]
