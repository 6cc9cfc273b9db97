"""Find the header in a grid of cells, as a CSV file or a sheet holds it, and cut the rest into columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

from labeling.corpus import limits
from labeling.corpus.columns.usual_names import HEADER_WORDS, plain_heading
from labeling.corpus.formats.text import UNREADABLE
from labeling.corpus.rows import Rejection, Rows, Source
from labeling.errors import InputError

HEAD_ROWS = 200
_TITLE_ROWS = 30
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/ TZeE+-]*")
_NOT_IN_NAMES = re.compile(f"[\0\ufeff{UNREADABLE}]")

Row = tuple[str, ...]
"""Not a list: the garbage collector would walk every one again and again, for a tenth of an import's time."""


@dataclass
class Grid:
    """Consecutive rows of a file. An unreadable row is empty here and listed in `rejected`."""

    rows: list[Row]
    done: float
    rejected: list[Rejection] = field(default_factory=list)
    assumed: dict[str, None] = field(default_factory=dict)


def width(row: Sequence[str]) -> int:
    place = len(row)
    while place and not row[place - 1].strip():
        place -= 1
    return place


def names_a_column(row: Sequence[str], source: Source) -> bool:
    words = HEADER_WORDS.union(map(plain_heading, source.expected_columns))
    return any(plain_heading(cell) in words for cell in row if len(cell) < 100 and not cell.endswith(":"))


def find_header(rows: Sequence[Sequence[str]], source: Source) -> tuple[int, list[str]]:
    """The number of rows before the data, and the columns' names."""
    filled = [(place, row) for place, row in enumerate(rows[:HEAD_ROWS]) if width(row)]
    if not filled:
        return 0, []
    widths = Counter(width(row) for _, row in filled)
    usual = max(widths, key=lambda each: (widths[each], each))
    if max(usual, width(filled[0][1])) > limits.MAX_COLUMNS:
        raise InputError(f"{source.name} has more than {limits.MAX_COLUMNS:,} columns.")
    filled = [each for each in filled if width(each[1]) <= limits.MAX_COLUMNS]
    if not source.header:
        return 0, _unique([""] * max(width(row) for _, row in filled))
    top = filled[:_TITLE_ROWS]
    wide = [(place, row) for place, row in top if width(row) >= usual and _count(row) >= min(usual, 2)]
    # A title is narrower than the table. Rows with stray separators are wider than their header.
    above = [(place, row) for place, row in top if not wide or place <= wide[0][0]]
    if named := [(place, row) for place, row in above if names_a_column(row, source)]:
        place, header = max(named, key=lambda each: (not _looks_like_data(each[1]), _count(each[1])))
    elif named := [
        each for each in wide if names_a_column(each[1], source) and not _looks_like_data(each[1])
    ]:
        place, header = named[0]
    else:
        titles = [each for each in above if 2 * _count(each[1]) > usual and not _looks_like_data(each[1])]
        if not titles or _recurs(titles[-1], filled):
            first = next((place for place, row in above if _count(row) >= min(usual, 2)), 0)
            return first, _unique([""] * usual)
        place, header = titles[-1]
    return place + 1, _unique(header[: max(width(header), usual)])


def _count(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _looks_like_data(row: Sequence[str]) -> bool:
    values = sum(len(cell.split()) > 5 or bool(_NUMBER_OR_DATE.fullmatch(cell.strip())) for cell in row)
    return 3 * values >= _count(row)


def _recurs(candidate: tuple[int, Sequence[str]], rows: Sequence[tuple[int, Sequence[str]]]) -> bool:
    """A cell such as `positive` that comes again further down its column is a value, not a name."""
    start, names = candidate
    below = [row for place, row in rows if place > start and row != names]
    return any(name == cell != "" for row in below for name, cell in zip(names, row, strict=False))


def _unique(names: Sequence[str]) -> list[str]:
    unique: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        name = " ".join(_NOT_IN_NAMES.sub("", name).split()) or f"column {place}"
        while name in unique:
            name = f"{name} ({place})"
        unique[name] = None
    return list(unique)


def to_columns(grids: Iterable[Grid], source: Source, separator: str = ",") -> Iterator[Rows]:
    names: list[str] = []
    header: Row | None = None
    read = 0
    for grid in grids:
        skip = 0
        if not names:
            skip, names = find_header(grid.rows, source)
            header = grid.rows[skip - 1] if skip else None
            if names and source.header:
                grid.assumed |= dict.fromkeys(_about_header(grid.rows, skip, names))
        size = len(names)
        numbers: Sequence[int] = range(read + skip + 1, read + len(grid.rows) + 1)
        kept = grid.rows[skip:]
        if not _is_regular(kept, size, header):
            numbers, kept = _regular_rows(numbers, kept, size, header, separator, grid.rejected)
        read += len(grid.rows)
        cells = list(chain.from_iterable(kept))
        columns: dict[str, Sequence[str]] = {name: cells[at::size] for at, name in enumerate(names)}
        yield Rows(numbers, columns, grid.done, grid.rejected, assumed=list(grid.assumed))


def _about_header(rows: Sequence[Row], skip: int, names: Sequence[str]) -> Iterator[str]:
    has_header = any(name != f"column {place}" for place, name in enumerate(names, 1))
    if not has_header:
        yield 'No header was found, so the columns are called "column 1" and so on.'
    if titles := sum(map(bool, map(width, rows[: skip - has_header]))):
        yield f"Rows above row {skip + 1 - has_header} were left out as titles: {titles} (--no-header)."
    elif has_header and not HEADER_WORDS.intersection(map(plain_heading, names)):
        yield f"Row {skip} was taken to be the header (--no-header)."


def _is_regular(rows: list[Row], size: int, header: Row | None) -> bool:
    """Whether `_regular_rows` would change nothing, which is the usual case and quicker to find out."""
    if not size or set(map(len, rows)) != {size}:
        return False
    return all(map(str.strip, map(itemgetter(0), rows))) and header not in rows


def _regular_rows(
    numbers: Sequence[int],
    rows: list[Row],
    size: int,
    header: Row | None,
    separator: str,
    rejected: list[Rejection],
) -> tuple[list[int], list[Row]]:
    kept_numbers, kept = [], []
    for number, row in zip(numbers, rows, strict=True):
        # Files that were joined end to end repeat their header.
        if not (row and (row[0].strip() or width(row))) or row == header:
            continue
        if len(row) != size:
            if size == 1:
                row = (separator.join(row[: width(row)]),)
            elif width(row) > size:
                reason = f"It has {width(row)} cells, but the header has {size}."
                rejected.append(Rejection(number, reason, separator.join(row)))
                continue
            else:
                row = (row + ("",) * size)[:size]
        kept_numbers.append(number)
        kept.append(row)
    return kept_numbers, kept
