"""API tokens. Each belongs to one member, and so to one project."""

from sqlalchemy import delete, select

from webapp.accounts import identities
from webapp.accounts.names import clean_name
from webapp.db.database import db, writing
from webapp.db.tables.people import ApiToken, Member
from webapp.projects import audit


def of(members: list[Member]) -> list[ApiToken]:
    query = select(ApiToken).where(ApiToken.member_id.in_([member.id for member in members]))
    return list(db.session.scalars(query.order_by(ApiToken.id)))


def forget(member: Member, token_id: int | None = None) -> None:
    chosen = [] if token_id is None else [ApiToken.id == token_id]
    db.session.execute(delete(ApiToken).where(ApiToken.member_id == member.id, *chosen))


def new_token(member: Member, name: str) -> str:
    secret = identities.new_secret()
    with writing(keep_loaded=True):
        db.session.add(ApiToken(member_id=member.id, digest=identities.digest(secret), name=clean_name(name)))
    return secret


def own_token(member: Member, name: str) -> str:
    with writing():
        audit.record(member.project, member, "member", "API token made.", member)
        return new_token(member, name)


def revoke_tokens(member: Member, actor: Member, token_id: int | None = None) -> None:
    with writing():
        forget(member, token_id)
        text = "Revoked all API tokens." if token_id is None else "Revoked an API token."
        audit.record(member.project, actor, "member", text, member)
