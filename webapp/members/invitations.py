"""Ways into a project: one link for everyone, or a single-use link for each name on a roster."""

import time

from sqlalchemy import ColumnElement, select

from labeling.errors import InputError
from webapp.accounts import accounts, identities, secret_links
from webapp.corpus import regions
from webapp.db.database import db, writing
from webapp.db.rate_limits import RateLimit
from webapp.db.tables.people import Link, Member, User
from webapp.db.tables.projects import Project
from webapp.errors import Conflict, Forbidden, NotFound
from webapp.members import members
from webapp.projects import audit, projects

PERSONAL_DAYS = 90
MAX_DAYS = 365

# Room for a lecture hall behind one address, retries included.
_JOINS_BY_ADDRESS = RateLimit("join", 2000, 600)


def create_join_link(project: Project, actor: Member | None, days: int = 30, region: str = "") -> Link:
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"A join link works for 1 to {MAX_DAYS} days.")
    details = {"region": regions.spelled_as_in_corpus(project, [region])[region]}
    with writing():
        audit.record(project, actor, "member", f"Made a {days}-day join link.")
        return secret_links.add("join", days, details, project_id=project.id)


def join_links(project: Project) -> list[Link]:
    return secret_links.live(kind="join", project_id=project.id)


def join_link(project: Project, link_id: int) -> Link:
    for link in secret_links.live(kind="join", project_id=project.id, id=link_id):
        return link
    raise NotFound("That join link has expired or was revoked.")


def revoke(project: Project, actor: Member, link_id: int) -> None:
    with writing():
        join_link(project, link_id).revoked = True
        audit.record(project, actor, "member", "Revoked a join link.")


def add_personal_link(member: Member) -> None:
    secret_links.add("personal", PERSONAL_DAYS, project_id=member.project_id, member_id=member.id)


def renew_personal_link(member: Member, actor: Member) -> None:
    with writing():
        secret_links.forget(member_id=member.id)
        add_personal_link(member)
        audit.record(member.project, actor, "member", "Made a personal link.", member)


def is_invited(project: Project) -> ColumnElement[bool]:
    """Holds for a member whose personal link waits to be used."""
    waiting = select(Link.member_id).filter_by(project_id=project.id, kind="personal")
    return Member.id.in_(waiting.where(secret_links.is_live()))


def not_joined(project: Project) -> set[int]:
    return set(db.session.scalars(select(Member.id).where(is_invited(project))))


def destination(secret: str) -> tuple[Link, Project, Member | None]:
    """A link, the project that it leads to and, for a personal link, the member that it is for."""
    link = secret_links.find(secret, "join", "personal")
    project = projects.by_id(link.project_id or 0)
    if project is None or project.status in ("archived", "deleting"):
        raise secret_links.DeadLink
    return link, project, members.find(project, link.member_id) if link.member_id else None


def joined_through(secret: str) -> Member | None:
    """The owner of a personal link that has done its work."""
    link = secret_links.spent(secret, "personal")
    member = db.session.get(Member, link.member_id) if link else None
    return member if member and member.project.status != "deleting" else None


def join(secret: str, who: User | tuple[str, str], consent: bool, region: str, address: str) -> User:
    """Join as a signed-in user, or with the name and password of a new account."""
    _JOINS_BY_ADDRESS.check(address)
    _JOINS_BY_ADDRESS.count(address)
    if not consent:
        raise InputError("Tick the box to agree, or close this page if you would rather not take part.")
    _, project, member = destination(secret)
    chosen_region = region if region and region in regions.commonest(project) else None
    user = who if isinstance(who, User) else accounts.prepare(*who)
    with writing():
        projects.touch(project)
        link = secret_links.use(secret, "join", "personal")
        accounts.add(user)
        existing = identities.any_member_of(user, project)
        if existing and existing.removed:
            raise Forbidden("You were removed from this project. Only its coordinator can let you back in.")
        if existing and member:
            raise Conflict("You are in this project already. This link is for somebody else.")
        member = member or existing or members.add(project, user.name, user=user)
        member.user = user
        member.region = member.region or link.details.get("region") or chosen_region
        member.consented_at = member.consented_at or time.time()
    return user
