"""Giving a member another name, or none. Their votes stay theirs either way."""

import secrets

from sqlalchemy import update

from webapp.accounts import accounts, identities
from webapp.accounts.names import clean_name
from webapp.db import erasing
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Flag
from webapp.db.tables.people import Member, name_key
from webapp.errors import Conflict
from webapp.imports import annotator_names
from webapp.members import members
from webapp.projects import audit, projects


def rename(member: Member, actor: Member, name: str) -> None:
    """The name that they sign in with stays as it is."""
    if (name := clean_name(name)) == member.name:
        return
    with writing():
        projects.touch(member.project)
        if identities.member_named(member.project, name) not in (None, member):
            raise Conflict(f"Another member is called “{name}”.")
        annotator_names.remember(member)
        _set_name(member, name)
        audit.record(member.project, actor, "member", "Renamed.", member)


def anonymise(member: Member, actor: Member) -> None:
    members.refuse_own(member, actor)
    annotator_names.erase(member)
    with writing():
        members.remove(member, actor, "Anonymised.")
        own_flags = update(Flag).filter_by(project_id=member.project_id, member_id=member.id)
        db.session.execute(own_flags.values(note=""))
        _set_name(member, f"Anonymous {secrets.token_hex(4)}")
        user, member.user = member.user, None
        member.region, member.queue_places = None, "{}"
        accounts.delete_without_project([user.id] if user else [])


def _set_name(member: Member, name: str) -> None:
    member.name, member.folded_name = name, name_key(name)
    erasing.note()
