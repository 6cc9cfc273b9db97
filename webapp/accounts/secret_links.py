"""Secret addresses.

A link's row holds no secret. The secret is derived from the server's key and a nonce, so that a coordinator
can show the same QR code again next week.
"""

import hmac
import secrets
import time
from typing import Any

from sqlalchemy import ColumnElement, delete, select, update

from webapp.accounts.identities import digest
from webapp.address import base_url
from webapp.db import server_facts
from webapp.db.database import db
from webapp.db.tables.people import Link
from webapp.errors import Refusal

DAY = 86400


class DeadLink(Refusal):
    status = 410
    code = "dead_link"

    def __init__(self) -> None:
        super().__init__("It has expired, was withdrawn or was already used. Ask for a new one.")


def secret_of(link: Link) -> str:
    if not (key := db.session.info.get("link_key")):  # a roster asks thousands of times
        key = db.session.info["link_key"] = server_facts.secret_key().encode()
    return hmac.new(key, f"link:{link.details['nonce']}".encode(), "sha256").hexdigest()[:24]


def path_of(link: Link) -> str:
    return f"/{'join' if link.kind == 'personal' else link.kind}/{secret_of(link)}"


def url_of(link: Link) -> str:
    return base_url() + path_of(link)


def add(kind: str, days: float, details: dict[str, Any] | None = None, **owner: int) -> Link:
    details = (details or {}) | {"nonce": secrets.token_hex(20)}
    link = Link(kind=kind, expires_at=time.time() + days * DAY, details=details, **owner)
    link.digest = digest(secret_of(link))
    db.session.add(link)
    return link


def is_live() -> ColumnElement[bool]:
    return ~Link.revoked & (Link.expires_at > time.time())


def live(**columns: int | str | None) -> list[Link]:
    """Newest first."""
    query = select(Link).filter_by(**columns).where(is_live())
    return list(db.session.scalars(query.order_by(Link.id.desc())))


def find(secret: str, *kinds: str) -> Link:
    if link := db.session.scalar(select(Link).where(_has(secret), Link.kind.in_(kinds), is_live())):
        return link
    raise DeadLink


def spent(secret: str, kind: str) -> Link | None:
    return db.session.scalar(select(Link).where(_has(secret), Link.kind == kind, Link.uses > 0))


def use(secret: str, *kinds: str) -> Link:
    """Only a join link works more than once. Of two who use another at the same moment, one is refused."""
    change = update(Link).where(_has(secret), Link.kind.in_(kinds), is_live())
    change = change.values(uses=Link.uses + 1, revoked=Link.kind != "join")
    if link := db.session.scalar(change.returning(Link)):
        return link
    raise DeadLink


def forget(**columns: int | str) -> None:
    db.session.execute(delete(Link).filter_by(**columns))


def rekey() -> None:
    """After a restore under another key, each link gets a new address. Its former one still leads to it."""
    for link in db.session.scalars(select(Link).where(Link.kind != "former")).all():
        if (old := link.digest) != (new := digest(secret_of(link))):
            # Back under an earlier key, the new address is a former one.
            forget(kind="former", digest=new)
            link.digest = new
            db.session.flush()
            same = {"project_id": link.project_id, "expires_at": link.expires_at}
            db.session.add(Link(kind="former", digest=old, details={"now": new}, **same))


def _has(secret: str) -> ColumnElement[bool]:
    found = digest(secret)
    while former := db.session.scalar(select(Link).filter_by(kind="former", digest=found)):
        found = former.details["now"]
    return Link.digest == found
