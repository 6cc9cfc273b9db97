"""CSV and TSV. What is neither is left to `lines.py`."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from labeling.corpus import limits
from labeling.corpus.formats import lines as plain_text
from labeling.corpus.formats.grid import HEAD_ROWS, Grid, Row, find_header, names_a_column, to_columns
from labeling.corpus.formats.text import open_text, too_long
from labeling.corpus.rows import Rejection, Rows, Source, Table
from labeling.errors import InputError

_GUESSED = "\t,;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$')
_MARKS_OF_R = re.compile(r"<U\+[0-9A-F]{4}|\bx\d{15}")
_QUOTED = re.compile('"[^"]*"')
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_STRAY = "stray quote"
_QUOTED_NAMES = re.compile(r'"[^"]*"(?:([\t,; ])"[^"]*"(?:\1"[^"]*")*)?\s*')


@dataclass(frozen=True)
class _Dialect:
    file: str
    separator: str
    padded: bool = True
    tabs: int = 0
    """How many a whole row of a TSV file has."""
    cells: int = 0
    """How many a whole row has between other separators, or 0 if that does not tell rows from a text."""
    from_r: bool = False
    row_names: bool = False
    """R's `write.table` has no heading above its row names, and writes a quotation mark as \\"."""


def recognises(source: Source) -> bool:
    return True


def open_table(source: Source) -> Table:
    with open_text(source) as text:
        head = text.lines(1 << 18)
    if source.labels or source.separator == "" or not head:
        return plain_text.open_table(source, head)
    hint, quoted = _EXCEL_HINT.match(head[0]), _QUOTED_NAMES.fullmatch(head[0])
    scores = {each: _fit(head, each, source) for each in _GUESSED}
    given = source.separator or (hint and hint[1]) or (quoted and quoted[1] == " " and " ")
    separator = given or max(scores, key=scores.__getitem__)
    named, regularity, length = (2, 1, 0) if given else scores[separator]
    if not named and not regularity:
        separator = ","
    # Prose has a space after its commas.
    is_tight = (
        length > 2
        and len(head) > 1
        and not any(f"{separator} " in _QUOTED.sub("", line) for line in head[:5])
    )
    is_table = named == 2 or (regularity > 0.9 and (separator == "\t" or is_tight)) or not source.header
    if source.suffix not in (".csv", ".tsv", ".tab") and not is_table:
        return plain_text.open_table(source, head, has_header=bool(named))
    # In a single column, separators are part of the text, and so are the spaces after them.
    dialect = _with_habits(_Dialect(source.name, separator, padded=named != 1), head, bool(quoted))
    if separator != "\t":
        dialect = replace(dialect, cells=_telling_cells(head, dialect, source))
    kind = "TSV" if separator == "\t" else "CSV"

    def batches() -> Iterator[Rows]:
        return to_columns(_grids(source, dialect), source, separator)

    is_small = source.path.stat().st_size <= limits.MEGABYTE
    return Table(source, kind, _parsed_once(batches) if is_small else batches)


def _parsed_once(batches: Callable[[], Iterator[Rows]]) -> Callable[[], Iterator[Rows]]:
    """A small file is all head, so recognising it has parsed it. Readers may alter what they are given."""
    kept = cache(lambda: list(batches()))
    return lambda: (replace(rows, cells=dict(rows.cells), rejected=list(rows.rejected)) for rows in kept())


def _with_habits(dialect: _Dialect, head: Sequence[str], quoted_header: bool) -> _Dialect:
    """R quotes its header or numbers its rows from 1, where pandas numbers them from 0."""
    mark = dialect.separator
    top = (line.rstrip("\n").replace('\\"', '""' if quoted_header else '\\"') for line in head[:HEAD_ROWS])
    first, *rest = (_split_loosely(line, mark) for line in top)
    tabs = Counter(line.count("\t") for line in head[:HEAD_ROWS] if "\t" in line and mark == "\t")
    # An unquoted comma in a text also makes a row one cell longer than its header.
    written = zip(rest, head[1:], strict=False)
    named = [
        row
        for row, line in written
        if (line[0] == '"' if quoted_header else mark == "\t" and row[0].isdigit())
    ]
    longer = [row for row in named if len(row) == len(first) + 1]
    row_names = 2 * len(longer) > len(rest) and any(row[-1] for row in longer)
    row_names = row_names and not any(map(str.isdigit, first)) and (quoted_header or longer[0][0] == "1")
    from_r = quoted_header or row_names or (first[0] == "" and bool(rest) and rest[0][0] == "1")
    # A spreadsheet that saves R's file again drops those quotes and numbers, but not these.
    with_na = {place for row in rest for place, cell in enumerate(row) if cell == "NA"}
    from_r = from_r or len(with_na) > 1 or bool(with_na and _MARKS_OF_R.search("".join(head[:HEAD_ROWS])))
    usual_tabs = max(tabs, key=tabs.__getitem__, default=0)
    return replace(dialect, tabs=usual_tabs, from_r=from_r, row_names=row_names)


def _telling_cells(head: list[str], dialect: _Dialect, source: Source) -> int:
    """Many tweets have one comma a line, so two columns tell only in a file that quotes no separator."""
    cells = len(find_header(_top_rows(head, dialect), source)[1])
    quoted = (cell for line in head for cell in _QUOTED.findall(line))
    return cells if cells > 2 or (cells == 2 and not any(dialect.separator in cell for cell in quoted)) else 0


def _fit(head: list[str], separator: str, source: Source) -> tuple[int, float, float]:
    """How well a separator explains the file: by a known header first, then by rows of one length."""
    rows = _top_rows(head, _Dialect(source.name, separator))
    lengths = Counter(len(row) for row in rows if row)
    length, count = max(lengths.items(), key=lambda each: each[::-1], default=(1, 0))
    skip, names = find_header(rows, source)
    named = min(len(names), 2) if skip and names_a_column(names, source) else 0
    if named == 1:
        # One column: a separator in its cells is part of the text, and is put back.
        return 1, float(separator == ","), 1
    regularity = round(count / lengths.total(), 1) if length > 1 else 0
    # Tabs are seldom part of a text, so they win a tie.
    return named, regularity, math.inf if separator == "\t" else length


def _top_rows(head: list[str], dialect: _Dialect) -> list[Row]:
    return _parse(head[: 5 * HEAD_ROWS], dialect, 0, last=True, enough=HEAD_ROWS)[0].rows[:HEAD_ROWS]


def _parse(
    lines: list[str], dialect: _Dialect, read: int, last: bool, enough: int | None = None
) -> tuple[Grid, list[str]]:
    """Parse strictly, so that one stray quote costs one line instead of swallowing those after it.

    Also returns the lines of a last row that is not complete yet.
    """
    grid, separator, tabs, from_r = Grid([], 1.0), dialect.separator, dialect.tabs, dialect.from_r
    start, allowance = 0, 20 * len(lines) + 100_000
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=dialect.padded)
        parsed = 0
        try:
            for row in islice(reader, enough):
                if tabs and (len(row) <= tabs or reader.line_num > parsed + 1):
                    _check_quotes(lines[start + parsed : start + reader.line_num], tabs)
                elif reader.line_num > parsed + 1 and dialect.cells:
                    _check_enclosed(lines[start + parsed : start + reader.line_num], row, dialect)
                if from_r and "NA" in row:
                    written = "".join(lines[start + parsed : start + reader.line_num]).rstrip("\n")
                    row = list(_split_loosely(written, separator, missing="NA"))
                    if "" in row:
                        grid.assumed["A bare NA is an empty cell, as in R (--no-decode)."] = None
                grid.rows.append(tuple(row))
                parsed = reader.line_num
            break
        except csv.Error as error:
            if "end of data" in str(error) and not last:
                return grid, lines[start + parsed :]
            if (allowance := allowance - reader.line_num + parsed) < 0:
                raise InputError(
                    f"{dialect.file} has quotation marks in many rows that are never closed."
                ) from error
            line = lines[start + parsed].rstrip("\n")
            start += parsed + 1
            if len(line) > csv.field_size_limit():
                reason = f"It has a cell of more than {csv.field_size_limit():,} characters."
            elif separator != "\t" and line.count('"') % 2 and str(error) != _STRAY:
                reason = "It opens a quotation mark that is never closed."
            else:
                grid.rows.append(_split_stray(line, dialect))
                continue
            grid.rows.append(())
            grid.rejected.append(Rejection(read + len(grid.rows), reason, line))
    return grid, []


def _check_quotes(lines: Sequence[str], tabs: int) -> None:
    """Many tools write TSV without quoting, so a quote that encloses whole rows, or cells of one, is text."""
    first, *others = lines
    if first.count("\t") != tabs or '"' not in first:
        return
    numbered = first[0].isdigit()
    if not others or any(line.count("\t") == tabs and line[0].isdigit() == numbered for line in others):
        raise csv.Error(_STRAY)


def _check_enclosed(lines: Sequence[str], row: Sequence[str], dialect: _Dialect) -> None:
    """Commas are commoner in texts than tabs, so every line must be a whole row, and like the others."""
    if any(line.count(dialect.separator) < dialect.cells - 1 for line in lines if line != "\n"):
        return
    rows = [_split_loosely(line.rstrip("\n"), dialect.separator) for line in lines if line != "\n"]
    if any(len(each) != dialect.cells for each in rows):
        return
    # With two columns, a single comma is weak evidence, and so is one that ends a line.
    if dialect.cells == 2 and not (all(map(all, rows)) and (len(rows) > 2 or row[0].isdigit())):
        return
    # `row` has the cells that stand outside the quotes, which are no part of a text.
    columns = [column for cell, column in zip(row, zip(*rows, strict=True), strict=False) if "\n" not in cell]
    if len(row) != dialect.cells or (columns and all(map(_are_of_one_kind, columns))):
        raise csv.Error(_STRAY)


def _are_of_one_kind(cells: Sequence[str]) -> bool:
    """All numbers or none, and all or none with the space that follows a comma in prose."""
    return len({(cell[0] == " ", bool(_NUMBER.fullmatch(cell.strip()))) for cell in cells if cell}) < 2


def _split_stray(line: str, dialect: _Dialect) -> Row:
    if dialect.tabs and line.count("\t") == dialect.tabs:
        return tuple(_split_loosely(cell, "\t")[0] for cell in line.split("\t"))
    return _split_loosely(line, dialect.separator)


def _split_loosely(line: str, separator: str, missing: str = "") -> Row:
    """Quotes that enclose a whole cell are quoting. Any others are text."""
    mark, pad = re.escape(separator), "" if separator == " " else " *+"
    cells = re.findall(rf'(?:{pad}"((?:[^"]|"")*+)"{pad}|([^{mark}]*)){mark}', line + separator)
    return tuple(quoted.replace('""', '"') or ("" if bare == missing else bare) for quoted, bare in cells)


def _grids(source: Source, dialect: _Dialect) -> Iterator[Grid]:
    read = 0
    pending: list[str] = []
    dialect = replace(dialect, from_r=dialect.from_r and source.decode is not False)
    with open_text(source) as text:
        while (lines := text.lines()) or pending:
            if not read and lines and _EXCEL_HINT.match(lines[0]):
                del lines[0]
            if dialect.row_names:
                lines = [line.replace('\\"', '""') for line in lines]
                if not read and not pending:
                    lines[0] = f'"row name"{dialect.separator}{lines[0]}'
            grid, pending = _parse(pending + lines, dialect, read, last=not lines)
            if sum(map(len, pending)) > limits.MAX_RECORD_LENGTH:
                raise too_long(source)
            grid.done = text.done
            read += len(grid.rows)
            yield grid
