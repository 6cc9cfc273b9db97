"""What a coordinator can do to one member."""

import re
import secrets

from labeling.errors import InputError
from webapp.actions import invitations
from webapp.errors import NotFound
from webapp.store import accounts, audit, claims, links, projects, roster
from webapp.store.database import db, writing
from webapp.store.identities import fold
from webapp.store.tables.people import ROLES, Member
from webapp.store.tables.projects import Project


def find(project: Project, member_id: int) -> Member:
    if member := roster.by_id(project, min(member_id, 2**62)):
        return member
    raise NotFound("There is no such member in this project.")


def parse_quota(text: str) -> int | None:
    if not text.strip():
        return None
    found = re.fullmatch(r"0*([1-9][0-9]{0,6}|[1-9][0-9]{0,2}[.,\s][0-9]{3})([.,]0{1,2})?", text.strip())
    if not found:
        raise InputError("A quota is a whole number from 1, or empty for none.")
    return int(re.sub(r"\D", "", found[1]))


def _refuse_own(member: Member, actor: Member) -> None:
    # This is also what keeps a project from losing its last coordinator.
    if member.id == actor.id:
        raise InputError("You cannot do this to yourself. Ask another coordinator.")


def update(member: Member, actor: Member, role: str, region: str, quota: str) -> None:
    if role not in ROLES:
        raise InputError(f"A role is one of: {', '.join(ROLES)}.")
    if role != member.role:
        _refuse_own(member, actor)
    project = member.project
    wanted = {
        "role": role,
        "region": invitations.spelled_as_in_corpus(roster.regions(project), region),
        "quota": parse_quota(quota),
    }
    with writing():
        for field, value in wanted.items():
            if getattr(member, field) != value:
                setattr(member, field, value)
                # The log outlives anonymising, and a region can give somebody away.
                change = "changed" if field == "region" else f"set to {value or 'the default'}"
                audit.record(project, actor, "member", f"{field.capitalize()} {change}.", member)
        projects.touch(project)


def revoke_tokens(member: Member, actor: Member, token_id: int | None = None) -> None:
    with writing():
        accounts.forget_tokens(member, token_id)
        text = "Revoked all API tokens." if token_id is None else "Revoked an API token."
        audit.record(member.project, actor, "member", text, member)


def _shut_out(member: Member) -> None:
    projects.touch(member.project)
    member.removed = True
    accounts.forget_tokens(member)
    links.forget(member_id=member.id)
    claims.release(member.project, member)


def remove(member: Member, actor: Member) -> None:
    _refuse_own(member, actor)
    with writing():
        _shut_out(member)
        audit.record(member.project, actor, "member", "Removed from the project.", member)


def restore(member: Member, actor: Member) -> None:
    with writing():
        projects.touch(member.project)
        member.removed = False
        audit.record(member.project, actor, "member", "Let back in.", member)


def anonymise(member: Member, actor: Member) -> None:
    _refuse_own(member, actor)
    with writing():
        _shut_out(member)
        roster.erase_notes(member)
        user, name = member.user, f"Anonymous {secrets.token_hex(4)}"
        member.name, member.folded_name = name, fold(name)
        member.user, member.region, member.queue_places = None, None, "{}"
        db.session.flush()
        if user and not user.is_admin and not roster.has_other_places(user):
            db.session.delete(user)
        audit.record(member.project, actor, "member", "Anonymised.", member)
