"""A class list in, and personal links and a participation sheet out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from labeling.errors import InputError
from labeling.export.batches import Column, Columns, Kind, from_rows
from webapp.actions import accounts, invitations, members
from webapp.store import audit, corpus, links, projects, roster, summaries
from webapp.store.database import db, writing
from webapp.store.identities import fold
from webapp.store.tables.people import ROLES, Member
from webapp.store.tables.projects import Project

MAX_ROWS = 20_000
_BATCH = 200
_ITEMS_COUNTED_IN_A_PAGE_LOAD = 100_000
_FIGURES: dict[str, Kind] = {
    "labelled": "integer",
    "quota": "integer",
    "skipped": "integer",
    "minutes": "number",
}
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
    from labeling.corpus.tables import read_table

    table = read_table(path, name=name)
    found: dict[str, str] = {}
    for column in table.columns:
        for field, pattern in _HEADINGS.items():
            if re.fullmatch(pattern, fold(column).replace("_", " ")):
                found.setdefault(field, column)
    if not found and len(table.columns) == 1:  # a bare list of names
        table = read_table(path, name=name, header=False)
        found = {"name": table.columns[0]}
    if not found.keys() & {"name", "first", "last"}:
        raise InputError(f"The roster needs a “name” column. It has: {', '.join(table.columns[:12])}.")
    _refuse_too_many(len(table))
    rows = table[list(found.values())].set_axis(list(found), axis=1).to_dict("records")
    return [_entry(row) for row in rows if _is_somebody(row)]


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


def _refuse_too_many(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"A roster has at most {MAX_ROWS:,} names.")


def enrol(project: Project, actor: Member | None, entries: Sequence[Entry]) -> tuple[int, int]:
    """Give every name without an account a personal link, and return how many were new and how many known.

    A known name keeps its place, role and link, and takes the roster's region and quota.
    """
    if not entries:
        raise InputError("Choose a file, or type some names.")
    _refuse_too_many(len(entries))
    by_name: dict[str, Entry] = {}
    for entry in entries:
        if by_name.setdefault(fold(entry.name), entry) is not entry:
            raise InputError(f"“{entry.name}” is on the roster twice. Add an initial or a number to one.")
    known_regions = roster.regions(project)
    regions = {
        typed: invitations.spelled_as_in_corpus(known_regions, typed) for typed in {e.region for e in entries}
    }
    names, added, invited = list(by_name), 0, roster.not_joined(project)
    for start in range(0, len(names), _BATCH):
        batch = {name: by_name[name] for name in names[start : start + _BATCH]}
        with writing(patient=True):
            added += _enrol_batch(project, batch, regions, invited)
    audit.record(project, actor, "member", f"Added {added:,} of {len(names):,} names from a roster.")
    return added, len(names) - added


def _enrol_batch(
    project: Project, batch: dict[str, Entry], regions: dict[str, str | None], invited: set[int]
) -> int:
    projects.touch(project)
    known = roster.named(project, list(batch))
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
        member.region = regions[batch[folded].region] or member.region
        member.quota = batch[folded].quota or member.quota
    db.session.add_all(new.values())
    db.session.flush()
    for member in (known | new).values():
        if member.user_id is None and not member.removed and member.id not in invited:
            links.add("personal", invitations.PERSONAL_DAYS, project_id=project.id, member_id=member.id)
    return len(new)


def personal_links(project: Project, actor: Member | None) -> Columns:
    rows = [(member.name, invitations.url_of(link)) for member, link in links.personal_links(project)]
    audit.record(project, actor, "export", "Downloaded the personal links.")
    return from_rows({"name": "text", "link": "text"}, rows)


def participation(project: Project, actor: Member | None) -> Columns:
    """Work done by each member. Whether their votes were discarded changes no other column."""
    zone = ZoneInfo(project.time_zone)

    def local(seconds: float | None) -> str:
        return f"{datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M}" if seconds else ""

    def yes(condition: bool) -> str:
        return "yes" if condition else "no"

    columns: dict[str, list[Any]] = {}
    for member, account, skips, ms, first_vote_at in roster.participation(project):
        quota = member.quota or project.quota
        row = {
            "name": member.name,
            "account": account or "",
            "role": member.role,
            "region": member.region or "",
            "labelled": member.done,
            "quota": quota,
            "quota_met": yes(member.done >= quota) if quota else "",
            "skipped": skips or 0,
            "minutes": round(int(ms or 0) / 60_000, 1),
            "first_vote": local(first_vote_at),
            "last_vote": local(member.last_vote_at),
            "consented": local(member.consented_at),
            "practised": local(member.practised_at),
            "discarded": yes(member.excluded),
            "removed": yes(member.removed),
        }
        for column, value in row.items():
            columns.setdefault(column, []).append(value)
    audit.record(project, actor, "export", "Downloaded the participation sheet.")
    return {name: Column(_FIGURES.get(name, "text"), values) for name, values in columns.items()}


def shortage(project: Project) -> str | None:
    """A warning, if some annotators may run out of tweets before they reach their quota."""
    owed, largest = roster.votes_owed(project)
    if not owed:
        return None
    items = corpus.live_items(project)
    if largest > items:
        return (
            f"A quota of {largest:,} cannot be reached with {items:,} items, since each person gets an item "
            "once. Import more tweets, or lower the quota."
        )
    progress = summaries.get(project, "progress") if items > _ITEMS_COUNTED_IN_A_PAGE_LOAD else None
    wanted = progress.data["votes_left"] if progress else roster.votes_wanted(project)
    if wanted >= owed:
        return None
    return (
        f"There may be too little work to go round: quotas still call for {owed:,} votes, and the open items "
        f"ask for {wanted:,}. Import more tweets, raise the votes per item, or lower the quota."
    )
