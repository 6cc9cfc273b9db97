"""API tokens. Each belongs to one member, and so to one project."""

import secrets

from sqlalchemy import delete, select

from webapp.accounts.identities import digest
from webapp.accounts.names import clean_name
from webapp.db.database import db, writing
from webapp.db.tables.people import ApiToken, Member
from webapp.projects import audit


def of(members: list[Member]) -> list[ApiToken]:
    query = select(ApiToken).where(ApiToken.member_id.in_([member.id for member in members]))
    return list(db.session.scalars(query.order_by(ApiToken.id)))


def new_token(member: Member, name: str, secret: str = "") -> str:
    secret = secret or secrets.token_hex(20)
    with writing(keep_loaded=True):
        db.session.add(ApiToken(member_id=member.id, digest=digest(secret), name=clean_name(name)))
    return secret


def add_own(member: Member, name: str, secret: str) -> None:
    with writing():
        new_token(member, name, secret)
        audit.record(member.project, member, "member", "API token made.", member)


def forget(member: Member, token_id: int | None = None) -> None:
    chosen = [] if token_id is None else [ApiToken.id == token_id]
    db.session.execute(delete(ApiToken).where(ApiToken.member_id == member.id, *chosen))


def revoke(member: Member, actor: Member, token_id: int | None = None) -> None:
    with writing():
        forget(member, token_id)
        text = "Revoked all API tokens." if token_id is None else "Revoked an API token."
        audit.record(member.project, actor, "member", text, member)
