"""Counts of attempts in fixed windows, in the database so that all servers share them."""

import hashlib
import math
import time
from dataclasses import dataclass

from sqlalchemy import delete, select

from webapp.db.database import db, upsert, writing
from webapp.db.tables.server import RateCount
from webapp.errors import TooMany


@dataclass(frozen=True)
class RateLimit:
    """`check` before the attempt and `count` after it, so that a limit can count failures alone."""

    name: str
    allowed: int
    seconds: int

    def check(self, subject: str) -> None:
        now = time.time()
        used_up = select(RateCount.resets_at).filter_by(key=self._key(subject))
        resets_at = db.session.scalar(used_up.where(RateCount.count >= self.allowed))
        if resets_at and resets_at > now:
            minutes = math.ceil((resets_at - now) / 60)
            raise TooMany(f"Too many attempts. Try again in {minutes} min.")

    def count(self, subject: str) -> None:
        now = time.time()
        first = upsert(RateCount).values(key=self._key(subject), count=1, resets_at=now + self.seconds)
        one_more = {"count": RateCount.count + 1}
        with writing():
            db.session.execute(delete(RateCount).where(RateCount.resets_at <= now))
            db.session.execute(first.on_conflict_do_update(index_elements=["key"], set_=one_more))

    def _key(self, subject: str) -> str:
        # Hashed, so that no address or mistyped password is stored.
        return hashlib.sha256(f"{self.name}:{subject}".encode()).hexdigest()
