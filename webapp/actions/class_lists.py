"""Reading a class list, typed or from a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labeling.errors import InputError
from webapp.actions import accounts, members
from webapp.store.identities import fold
from webapp.store.tables.people import ROLES

MAX_ROWS = 20_000
_MOST_CELLS = 2_000_000
_HEADINGS = {
    "name": "(full ?|student ?)?names?|students?|no(mbr|m)es?( completo)?|naam|(alum?n[oa]|estudi?ante)s?",
    "first": "(first|given) ?name|voornaam",
    "infix": "tussenvoegsel",
    "last": "(last|family) ?name|surname|apellidos?|achternaam|sobrenome|apelido",
    "region": "regi[oó]n|regio|região",
    "quota": "quota|cuota|quotum|cota",
    "role": "role?",
}


@dataclass(frozen=True)
class Entry:
    name: str
    region: str = ""
    quota: int | None = None
    role: str = "annotator"


def typed_entries(names: str) -> list[Entry]:
    return [Entry(accounts.clean_name(line)) for line in names.splitlines() if line.strip()]


def read_entries(path: Path, name: str) -> list[Entry]:
    from labeling.corpus.tables import read_rows

    cells = read_rows(path, name=name, most_cells=_MOST_CELLS).cells
    found: dict[str, Sequence[str]] = {}
    for heading, column in cells.items():
        for field, pattern in _HEADINGS.items():
            if re.fullmatch(pattern, fold(heading).replace("_", " ")):
                found.setdefault(field, column)
    if not found and len(cells) == 1:  # a bare list of names
        found["name"] = next(iter(read_rows(path, name=name, header=False).cells.values()))
    if not found.keys() & {"name", "first", "last"}:
        raise InputError(f"The roster needs a “name” column. It has: {', '.join(list(cells)[:12])}.")
    refuse_too_many(len(next(iter(found.values()))))
    rows = (dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True))
    return [_entry(row) for row in rows if _is_somebody(row)]


def refuse_too_many(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"A roster has at most {MAX_ROWS:,} names.")


def _is_somebody(row: dict[str, str]) -> bool:
    """Sheets also have ruled lines, and a sum at the foot."""
    words = re.findall(r"[^\W_]+", " ".join(row.values()).lower())
    return bool(words) and [word for word in words if not word.isdecimal()] not in (["total"], ["totaal"])


def _entry(row: dict[str, str]) -> Entry:
    name, last = row.get("first") or row.get("name", ""), row.get("last", "")
    if "first" in row or last not in name:  # beside a surname, "name" may be the given or the whole name
        name = " ".join([name, row.get("infix", ""), last])
    try:
        role = row.get("role", "").lower() or "annotator"
        if role not in ROLES and role != "student":
            raise InputError(f"A role is one of: {', '.join(ROLES)}.")
        quota = members.parse_quota(row.get("quota", ""))
        return Entry(
            accounts.clean_name(name), row.get("region", ""), quota, role.replace("student", "annotator")
        )
    except InputError as error:
        cells = ", ".join(filter(None, row.values()))[:100]
        raise InputError(f"In the row “{cells}”: {error}") from None
