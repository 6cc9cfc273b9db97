"""Giving the names on a class list their places and personal links."""

from collections.abc import Sequence

from labeling.errors import InputError
from labeling.export.batches import Columns, from_rows
from webapp.actions import invitations
from webapp.actions.class_lists import Entry, refuse_too_many
from webapp.store import audit, links, projects, roster
from webapp.store.database import db, writing
from webapp.store.identities import fold
from webapp.store.tables.people import ROLES, Member
from webapp.store.tables.projects import Project

_BATCH = 200


def enrol(project: Project, actor: Member | None, entries: Sequence[Entry]) -> tuple[int, int]:
    """Give every name without an account a personal link, and return how many were new and how many known.

    A known name keeps its place, role and link, and takes the roster's region and quota.
    """
    if not entries:
        raise InputError("Choose a file, or type some names.")
    refuse_too_many(len(entries))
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
