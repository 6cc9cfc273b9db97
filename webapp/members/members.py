"""Adding a member to a project, and what a coordinator can do to one."""

import re

from labeling.errors import InputError
from webapp.accounts import identities, secret_links, tokens
from webapp.accounts.names import clean_name
from webapp.corpus import regions
from webapp.db.database import db, writing
from webapp.db.tables.people import OUTSIDER, ROLES, Member, User, name_key
from webapp.db.tables.projects import Project
from webapp.errors import Conflict, NotFound
from webapp.projects import audit, projects
from webapp.voting.queries import claims


def find(project: Project, member_id: int) -> Member:
    member = db.session.get(Member, member_id)
    if member is None or member.project_id != project.id:
        raise NotFound("There is no such member in this project.")
    return member


def parse_role(role: str) -> str:
    if role not in ROLES:
        raise InputError(f"A role is one of: {', '.join(ROLES)}.")
    return role


def parse_quota(text: str) -> int | None:
    if not text.strip():
        return None
    # Spreadsheets write 1500 as "1.500", "1,500" or "1500.0".
    found = re.fullmatch(r"0*([1-9][0-9]{0,6}|[1-9][0-9]{0,2}[.,\s][0-9]{3})([.,]0{1,2})?", text.strip())
    if not found:
        raise InputError("A quota is a whole number from 1, or empty for none.")
    return int(re.sub(r"\D", "", found[1]))


def add(project: Project, name: str, role: str = "annotator", user: User | None = None) -> Member:
    """If the name is taken they get a numbered one, never the other's membership and votes."""
    wanted = name = clean_name(name)
    with writing(keep_loaded=True):
        number = 1
        while identities.member_named(project, name):
            number += 1
            name = f"{wanted} ({number})"
        member = Member(project=project, user=user, name=name, folded_name=name_key(name), role=role)
        db.session.add(member)
        db.session.flush()
    return member


def membership_of(
    user: User, project_name: str, stored: identities.Membership | None = None
) -> identities.Membership | None:
    """An administrator coordinates any project that they open, for as long as they are one."""
    membership = stored or identities.membership_for_user(user, project_name)
    if not user.is_admin or (membership and membership.role == "coordinator"):
        return membership
    project = projects.find(project_name)
    if project is None or project.status == "deleting":
        return None
    with writing():
        projects.touch(project)
        member = identities.any_member_of(user, project) or add(project, user.name, user=user)
        member.own_role = (member.own_role or membership.role) if membership else OUTSIDER
        member.role, member.removed = "coordinator", False
    return identities.membership_for_user(user, project_name)


def token_for(project: Project, name: str, role: str | None) -> str:
    """A new token for the member of this name, who is added if new. A given role replaces theirs."""
    with writing():
        projects.touch(project)
        member = identities.member_named(project, name) or add(project, name)
        # Anybody may have joined under this name, so it must not raise their rights.
        if member.user_id and (member.removed or not member.can(role or member.role)):
            raise Conflict(
                f"“{member.name}” is a person who signs in. Give them that role on the Members page first, "
                "or choose another name."
            )
        member.role, member.removed = role or member.role, False
        audit.record(project, None, "member", f"API token made, with the {member.role} role.", member)
        return tokens.new_token(member, "Command line")


def refuse_own(member: Member, actor: Member) -> None:
    # This is also what keeps a project from losing its last coordinator.
    if member.id == actor.id:
        raise InputError("You cannot do this to yourself. Ask another coordinator.")


def update(member: Member, actor: Member, role: str, region: str, quota: str) -> None:
    project = member.project
    wanted = {
        "role": parse_role(role),
        "region": regions.spelled_as_in_corpus(project, [region])[region],
        "quota": parse_quota(quota),
    }
    with writing():
        projects.touch(project)
        if role != member.role:
            refuse_own(member, actor)
            member.own_role = None
        for field, value in wanted.items():
            if getattr(member, field) != value:
                setattr(member, field, value)
                # The log outlives anonymising, and a region can give somebody away.
                change = "changed" if field == "region" else f"set to {value or 'the default'}"
                audit.record(project, actor, "member", f"{field.capitalize()} {change}.", member)


def remove(member: Member, actor: Member, logged_as: str = "Removed from the project.") -> None:
    refuse_own(member, actor)
    with writing():
        projects.touch(member.project)
        member.removed = True
        tokens.forget(member)
        secret_links.forget(member_id=member.id)
        claims.release(member.project, member)
        audit.record(member.project, actor, "member", logged_as, member)


def restore(member: Member, actor: Member) -> None:
    with writing():
        projects.touch(member.project)
        member.removed = False
        audit.record(member.project, actor, "member", "Let back in.", member)
