"""Secret addresses.

A link's row holds no secret. The secret is derived from the server's key and a nonce, so that a coordinator
can show the same QR code again next week.
"""

import hmac
import time
from typing import Any

from sqlalchemy import Select, delete, select, update

from webapp.accounts.identities import digest, new_secret
from webapp.db import server_facts
from webapp.db.database import db
from webapp.db.tables.people import Link, Member
from webapp.db.tables.projects import Project

DAY = 86400


def secret_of(link: Link) -> str:
    if not (key := db.session.info.get("link_key")):  # a roster asks thousands of times
        key = db.session.info["link_key"] = server_facts.secret_key().encode()
    return hmac.new(key, f"link:{link.details['nonce']}".encode(), "sha256").hexdigest()[:24]


def add(kind: str, days: float, details: dict[str, Any] | None = None, **owner: int) -> Link:
    details = (details or {}) | {"nonce": new_secret()}
    link = Link(kind=kind, expires_at=time.time() + days * DAY, details=details, **owner)
    link.digest = digest(secret_of(link))
    db.session.add(link)
    return link


def _live() -> tuple[Any, ...]:
    return ~Link.revoked, Link.expires_at > time.time()


def find(secret: str, *kinds: str) -> Link | None:
    return db.session.scalar(
        select(Link).where(Link.digest == digest(secret), Link.kind.in_(kinds), *_live())
    )


def spent(secret: str, kind: str) -> Link | None:
    return db.session.scalar(select(Link).filter_by(digest=digest(secret), kind=kind).where(Link.uses > 0))


def use(link: Link, *, once: bool) -> bool:
    """False if it was revoked, or if somebody else used it up, a moment ago."""
    change = update(Link).where(Link.id == link.id, *_live()).values(uses=Link.uses + 1, revoked=once)
    return bool(db.session.connection().execute(change).rowcount)


def join_links(project: Project) -> list[Link]:
    query = select(Link).filter_by(project_id=project.id, kind="join").where(*_live())
    return list(db.session.scalars(query.order_by(Link.id.desc())))


def personal_links(project: Project, member: Member | None = None) -> list[tuple[Member, Link]]:
    query = select(Member, Link).join(Link, Link.member_id == Member.id).order_by(Member.folded_name)
    query = query.where(Link.project_id == project.id, Link.kind == "personal", *_live())
    if member:
        query = query.where(Link.member_id == member.id)
    return [(row[0], row[1]) for row in db.session.execute(query)]


def forget(**owner: int | str) -> None:
    db.session.execute(delete(Link).filter_by(**owner))


def invited(project: Project) -> Select[Any]:
    """A query for the ids of members whose personal link waits to be used."""
    return select(Link.member_id).filter_by(project_id=project.id, kind="personal").where(*_live())
