"""Giving somebody a place in a project, and a token for it."""

from labeling.errors import InputError
from webapp.actions.accounts import clean_name
from webapp.errors import Conflict
from webapp.store import audit, identities, projects
from webapp.store.database import db, writing
from webapp.store.tables.people import ROLES, ApiToken, Member, User
from webapp.store.tables.projects import Project


def add(project: Project, name: str, role: str = "annotator", user: User | None = None) -> Member:
    """Add a member. If the name is taken they get a numbered one, never the other's place and votes."""
    if role not in ROLES:
        raise InputError(f"A role is one of: {', '.join(ROLES)}.")
    wanted = name = clean_name(name)
    with writing(keep_loaded=True):
        number = 1
        while identities.member_named(project, name):
            number += 1
            name = f"{wanted} ({number})"
        member = Member(project=project, user=user, name=name, folded_name=identities.fold(name), role=role)
        db.session.add(member)
        db.session.flush()
    return member


def place_of(user: User, project_name: str) -> identities.Place | None:
    """An administrator becomes a coordinator of any project that they open."""
    place = identities.place_for_user(user, project_name)
    if not user.is_admin or (place and place.role == "coordinator"):
        return place
    project = projects.find(project_name)
    if project is None or project.status == "deleting":
        return None
    with writing():
        projects.touch(project)
        member = identities.any_member_of(user, project) or add(project, user.name, user=user)
        member.role, member.removed = "coordinator", False
    return identities.place_for_user(user, project_name)


def new_token(member: Member, name: str) -> str:
    secret = identities.new_secret()
    with writing(keep_loaded=True):
        db.session.add(ApiToken(member_id=member.id, digest=identities.digest(secret), name=clean_name(name)))
    return secret


def own_token(member: Member, name: str) -> str:
    with writing():
        audit.record(member.project, member, "member", "API token made.", member)
        return new_token(member, name)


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
        return new_token(member, "Command line")
