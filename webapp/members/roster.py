"""A class list, typed or from a file: reading it, and giving each name a personal link."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from labeling.errors import InputError
from labeling.export.batches import Columns, from_rows
from webapp.accounts import secret_links
from webapp.accounts.names import clean_name
from webapp.corpus import regions
from webapp.db.database import db, writing
from webapp.db.tables.people import ROLES, Link, Member, name_key
from webapp.db.tables.projects import Project
from webapp.members import invitations, members
from webapp.projects import audit, projects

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

_BATCH = 200


@dataclass(frozen=True)
class Entry:
    name: str
    region: str = ""
    quota: int | None = None
    role: str = "annotator"


def typed_entries(typed: str) -> list[Entry]:
    return [Entry(clean_name(line)) for line in typed.splitlines() if line.strip()]


def read_entries(path: Path, name: str) -> list[Entry]:
    from labeling.corpus.tables import read_rows

    cells = read_rows(path, name=name, most_cells=_MOST_CELLS).cells
    found: dict[str, Sequence[str]] = {}
    for heading, column in cells.items():
        for field, pattern in _HEADINGS.items():
            if re.fullmatch(pattern, name_key(heading).replace("_", " ")):
                found.setdefault(field, column)
    if not found and len(cells) == 1:  # a bare list of names
        found["name"] = next(iter(read_rows(path, name=name, header=False).cells.values()))
    if not found.keys() & {"name", "first", "last"}:
        raise InputError(f"The roster needs a “name” column. It has: {', '.join(list(cells)[:12])}.")
    _refuse_too_many(len(next(iter(found.values()))))
    rows = (dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True))
    return [_entry(row) for row in rows if _is_somebody(row)]


def _refuse_too_many(count: int) -> None:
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
        role = members.parse_role(row.get("role", "").lower().replace("student", "annotator") or "annotator")
        quota = members.parse_quota(row.get("quota", ""))
        return Entry(clean_name(name), row.get("region", ""), quota, role)
    except InputError as error:
        cells = ", ".join(filter(None, row.values()))[:100]
        raise InputError(f"In the row “{cells}”: {error}") from None


def enrol(project: Project, actor: Member | None, entries: Sequence[Entry]) -> tuple[int, int]:
    """Give every name without an account a personal link, and return how many were new and how many known.

    A known name keeps its role and link, and takes the roster's region and quota.
    """
    if not entries:
        raise InputError("Choose a file, or type some names.")
    _refuse_too_many(len(entries))
    by_name: dict[str, Entry] = {}
    for entry in entries:
        if by_name.setdefault(name_key(entry.name), entry) is not entry:
            raise InputError(f"“{entry.name}” is on the roster twice. Add an initial or a number to one.")
    spelled = regions.spelled_as_in_corpus(project, [entry.region for entry in entries])
    names, added, invited = list(by_name), 0, invitations.not_joined(project)
    for start in range(0, len(names), _BATCH):
        batch = {name: by_name[name] for name in names[start : start + _BATCH]}
        with writing(background=True):
            added += _enrol_batch(project, batch, spelled, invited)
    audit.record(project, actor, "member", f"Added {added:,} of {len(names):,} names from a roster.")
    return added, len(names) - added


def _enrol_batch(
    project: Project, batch: dict[str, Entry], spelled: dict[str, str | None], invited: set[int]
) -> int:
    projects.touch(project)
    listed = select(Member).where(Member.project_id == project.id, Member.folded_name.in_(batch))
    known = {member.folded_name: member for member in db.session.scalars(listed)}
    for folded, member in known.items():
        # A namesake on a class list must not inherit a script's rights.
        if member.user_id is None and ROLES.index(member.role) > ROLES.index(batch[folded].role):
            raise InputError(
                f"“{member.name}” is a {member.role} here already. Give the row that role if it is the same "
                "person, or another name if not."
            )
    new = {
        folded: Member(project_id=project.id, name=entry.name, folded_name=folded, role=entry.role)
        for folded, entry in batch.items()
        if folded not in known
    }
    for folded, member in (known | new).items():
        member.region = spelled[batch[folded].region] or member.region
        member.quota = batch[folded].quota or member.quota
    db.session.add_all(new.values())
    db.session.flush()
    for member in (known | new).values():
        if member.user_id is None and not member.removed and member.id not in invited:
            invitations.add_personal_link(member)
    return len(new)


def personal_links(project: Project, actor: Member | None) -> Columns:
    query = select(Member.name, Link).join(Link).where(Link.project_id == project.id, Link.kind == "personal")
    waiting = db.session.execute(query.where(secret_links.is_live()).order_by(Member.folded_name))
    rows = [(name, secret_links.url_of(link)) for name, link in waiting.all()]
    audit.record(project, actor, "export", "Downloaded the personal links.")
    return from_rows({"name": "text", "link": "text"}, rows)
