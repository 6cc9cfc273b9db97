"""Single values that every server shares, such as the secret key."""

import secrets

from webapp.db.database import db, upsert, writing
from webapp.db.tables.server import ServerFact


def get(name: str) -> str | None:
    fact = db.session.get(ServerFact, name, populate_existing=True)
    return fact.value if fact else None


def put(name: str, value: str) -> None:
    with writing():
        db.session.merge(ServerFact(name=name, value=value))


def secret_key() -> str:
    while (key := get("secret_key")) is None:
        with writing():
            fresh = upsert(ServerFact).values(name="secret_key", value=secrets.token_hex(32))
            db.session.execute(fresh.on_conflict_do_nothing())
    return key
