"""Polls and results as published.

wide     a row per poll, a column per candidate
long     a row per poll and candidate, with a column of shares or votes
listing  a row per candidate, a column per pollster
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from labeling.corpus.dates import Order, find_order
from labeling.corpus.rows import Rows
from labeling.corpus.tables import read_rows
from labeling.errors import InputError
from labeling.names import comparable
from training.polls.fieldwork import parse_day, split_span
from training.polls.poll import KINDS, Poll, words

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 2_000_000
MAX_NAME_LENGTH = 200
# Published shares are rounded, and some polls allow a second answer.
MAX_SUM = 1.15

_ROLES = {
    "pollster": r"pollster|poll(ing)? (firm|source|organi[sz]ation|house).*|encuestadora|instituto|bureau"
    r"|institute|firm|house|empresa|poll|encuesta|pesquisa|source|fuente|fonte",
    "start": r"(field(work)? |poll )?(start|begin|since|from|inicio|desde)( date)?|startdate"
    r"|date (from|start)|(fecha|data) (de )?inicio|van",
    "end": r"(field(work)? |poll )?(end|up to|to|until|fin|fim|hasta|ate)( date)?|enddate"
    r"|date (to|end)|(fecha|data) (de )?(fin|fim|termino)|tot",
    "date": r"field(work)?( dates?| period)?|dates?( s)?( administered| conducted)?|(poll|election) date"
    r"|fechas?|datas?|datum|day|period|periodo",
    "size": r"sample( ?size)?|n|number of observations|respondents|muestra|amostra|entrevistas|steekproef",
    "candidate": r"answer|candidate( name)?|candidat[oa]|kandidaat|choice|target|name|party|partido|partij",
    "share": r"pct|percent(age)?( of votes?)?|(vote )?share|value|support|porcentaje|percentual|%|votes? %"
    r"|(vot(e|ing) )?intention|result",
    "votes": r"(total )?votes|votos|stemmen",
    "kind": r"kind|measure|type|tipo|question",
    "region": r"region|state|estado|uf|province|provincie",
}
_ABOUT_THE_POLL = re.compile(
    r"\b(id|url|link|margin|margen|margem|moe|error|erro|lead|spread|ventaja|vantagem|total|sum|year|cycle"
    r"|round|wave|week|month|weight|rating|grade|turnout|confidence|date|time|notes?|rank|seats|unnamed"
    r"|sample|population|mode|method\w*|column|index|row)\b"
)
_KIND_WORDS = {
    "result": re.compile(r"(\d{4} )?(official |final |actual |general )*(elections?|results?|resultados?"
                         r"|elecci\w+|eleic\w+|uitslag)( results?| oficial\w*)?( \d{4})?"),
    "rejection": re.compile(r"reject\w*|rejeic\w+|rechazo"),
    "intention": re.compile(r"(vot(e|ing) )?intention|intenc\w+( de voto)?"),
}  # fmt: skip
_SUMMARY_ROWS = ("total", "totals", "sum", "average", "mean", "promedio", "media", "gemiddelde")
_NATIONAL = {"", "national", "nacional", "all", "total", "nationwide"}
_MISSING = re.compile(r"[-–—−*?.x]*|n/?[ad]|nan|null|none|#n/a|[-−]1([.,]0+)?|< ?[\d.,]+", re.IGNORECASE)
_NUMBER = re.compile(r"(\d+([.,]\d+)?|[.,]\d+)([eE][+-]?\d\d?)?")
_FOOTNOTE = re.compile(r"\[\w{1,3}\]|(?<=[\d%])[*†]+$")


def read_polls(
    path: str | Path,
    *,
    name: str | None = None,
    kind: str = "intention",
    day: date | None = None,
    order: Order | None = None,
) -> list[Poll]:
    """`kind` and `day` apply to rows that do not state their own. `name` stands in for the path."""
    name = name or Path(path).name
    # Under any other ending, the table reader would take each line for a post.
    name += ".csv" * (Path(name).suffix.lower() in ("", ".txt"))
    return _polls_in(read_rows(path, name=name, most_cells=MAX_CELLS), kind, day, order)


def polls_from(
    table: "pd.DataFrame", *, kind: str = "intention", day: date | None = None, order: Order | None = None
) -> list[Poll]:
    cells = {str(name): column.tolist() for name, column in table.astype(str).fillna("").items()}
    return _polls_in(Rows(table.index.tolist(), cells), kind, day, order)


def _polls_in(table: Rows, kind: str, day: date | None, order: Order | None) -> list[Poll]:
    if kind not in KINDS:
        raise InputError(f"The kind of poll is one of {', '.join(KINDS)}.")
    first_column = next(iter(table.cells.values()), ())
    table = table.take([place for place, cell in enumerate(first_column) if words(cell) not in _SUMMARY_ROWS])
    roles = _find_roles(list(table.cells))
    if "candidate" in roles and ("share" in roles or "votes" in roles) and not _is_listing(table, roles):
        answers = [roles.get("share") or roles["votes"]]
    else:
        taken = {column for role, column in roles.items() if role != "share"}
        answers = [
            name for name, cells in table.cells.items() if name not in taken and _holds_shares(name, cells)
        ]
    if not answers:
        raise InputError(
            "Found no shares. Give each candidate a column of percentages, "
            "or use the columns “candidate” and “percent”."
        )
    counted = answers == [roles.get("votes")]
    values = {column: _numbers(table, column, counted) for column in answers}
    in_percent = any("%" in cell for column in answers for cell in table.cells[column])
    unit = 100 if in_percent or any((value or 0) > 1 for found in values.values() for value in found) else 1

    polls: list[tuple[object, Poll, dict[str, float]]] = []
    latest: dict[tuple[object, ...], dict[str, float]] = {}
    used = [any(cell is not None for cell in cells) for cells in zip(*values.values(), strict=True)]
    for position, row, described in _describe(table, used, roles, kind, day, order):
        for column in answers:
            poll, answer = described, column
            if "candidate" in roles:
                answer = table.cells[roles["candidate"]][position]
                if column not in (roles.get("share"), roles.get("votes")) or len(answers) > 1:
                    poll = replace(poll, pollster=_name(column), kind=_kind(column, poll.kind))
            value = values[column][position]
            if value is None or words(answer) in ("", "total"):
                continue
            line = None if "candidate" in roles else position
            fieldwork = (poll.start, poll.end, poll.sample_size, poll.region)
            key = (comparable(poll.pollster), poll.kind, fieldwork, line)
            # A candidate who comes up again opens the poll's next question.
            if key not in latest or _name(answer) in latest[key]:
                latest[key] = {}
                polls.append((row, poll, latest[key]))
            latest[key][_name(answer)] = value
    if not polls:
        raise InputError("The table holds no polls.")
    return [
        _checked(row, poll, shares, sum(shares.values()) if counted else unit) for row, poll, shares in polls
    ]


def _find_roles(columns: list[str]) -> dict[str, str]:
    names = {column: words(column) + " %" * ("%" in column) for column in columns}
    roles: dict[str, str] = {}
    for role, pattern in _ROLES.items():
        # The earlier spelling wins: "pollster" before "source", "candidate" before "party".
        for spelling in re.split(r"\|(?![^(]*\))", pattern):
            for column, name in names.items():
                if re.fullmatch(f"({spelling})( %)?", name.strip()) and column not in roles.values():
                    roles.setdefault(role, column)
    return roles


def _is_listing(table: Rows, roles: dict[str, str]) -> bool:
    """Whether a column named "result" stands beside pollsters' columns."""
    others = (column for column in table.cells.items() if column[0] not in roles.values())
    return words(roles.get("share", "")) == "result" and any(_holds_shares(*column) for column in others)


def _bare(cell: str) -> str:
    return _FOOTNOTE.sub("", unicodedata.normalize("NFKC", cell)).replace("%", "").strip()


def _holds_shares(heading: str, column: Sequence[str]) -> bool:
    name = words(heading)
    cells = [cell for cell in map(_bare, column) if not _MISSING.fullmatch(cell)]
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return bool(name) and not _ABOUT_THE_POLL.search(name) and 0 < len(cells) <= 2 * numbers


def _numbers(table: Rows, column: str, counted: bool) -> list[float | None]:
    found: list[float | None] = []
    for row, cell in zip(table.numbers, table.cells[column], strict=True):
        text = _bare(cell)
        if _MISSING.fullmatch(text):
            found.append(None)
        elif counted and (count := _count(text)) is not None and text[-1].isdigit():
            found.append(count)
        elif _NUMBER.fullmatch(text) and (value := float(text.replace(",", "."))) <= 100:
            found.append(value)
        else:
            raise InputError(f"Row {row}: “{cell[:40]}” under “{column}” is not a share from 0 to 100.")
    return found


def _count(text: str) -> int | None:
    """A whole number with any thousands separator, as in "1,200 LV"."""
    if _NUMBER.fullmatch(text) and "e" in text.lower():
        return min(round(float(text.replace(",", "."))), 10**9)
    match = re.match(r"\D{0,4}(\d{1,3}(?:[.,'’\s]\d{3}){1,3}(?!\d)|\d{1,9}(?!\d))", text)
    return int(re.sub(r"\D", "", match[1])) if match and not text.startswith("-") else None


def _describe(
    table: Rows, used: list[bool], roles: dict[str, str], kind: str, day: date | None, order: Order | None
) -> Iterator[tuple[int, object, Poll]]:
    """Each used row's position, number and poll, still without shares."""
    cells = {role: table.column(roles.get(role)) for role in _ROLES}
    spans = [
        (start or end, end or start) if start and end else split_span(single or end or start)
        for start, end, single in zip(cells["start"], cells["end"], cells["date"], strict=True)
    ]
    dated = roles.get("end") or roles.get("date") or roles.get("start")
    if not dated and not day:
        raise InputError("Found no dates. Name the columns “start” and “end”, or give the day (--date).")
    order = order or find_order((text for span in spans for text in span), dated or "")
    days = {text: parse_day(text, order) if text else day for span in set(spans) for text in span}
    for position, row in enumerate(table.numbers):
        if not used[position]:
            continue
        start, end = (days[text] for text in spans[position])
        if not start or not end:
            text = spans[position][bool(start)][:40]
            problem = f"“{text}” is not a date with a year." if text else "no date."
            raise InputError(f"Row {row}: {problem}")
        if start > end and not cells["start"][position] and (start.month, end.month) == (12, 1):
            start = start.replace(year=end.year - 1)
        if start > end:
            raise InputError(f"Row {row}: the fieldwork ends on {end}, before it starts on {start}.")
        pollster, region = _name(cells["pollster"][position]), _name(cells["region"][position])
        own_kind = _kind(cells["kind"][position], _kind(pollster, kind))
        pollster = pollster or ("Election" if own_kind == "result" else "Poll")
        size = _count(cells["size"][position]) or None
        known_region = None if words(region) in _NATIONAL else region
        yield position, row, Poll(pollster, start, end, {}, own_kind, size, known_region)


def _name(cell: str) -> str:
    return " ".join(_FOOTNOTE.sub("", cell).replace("(%)", "").replace("%", "").split())[:MAX_NAME_LENGTH]


def _kind(text: str, otherwise: str) -> str:
    return next((kind for kind, names in _KIND_WORDS.items() if names.fullmatch(words(text))), otherwise)


def _checked(row: object, poll: Poll, values: dict[str, float], unit: float) -> Poll:
    shares = {answer: round(value / (unit or 1), 6) for answer, value in values.items()}
    if poll.kind != "rejection" and (total := sum(shares.values())) > MAX_SUM:
        raise InputError(
            f"Row {row}: {', '.join(list(shares)[:20])} add up to {total:.0%}. Remove columns that are not "
            "answers, or import the file as rejection rates (--kind rejection)."
        )
    return replace(poll, shares=shares)
