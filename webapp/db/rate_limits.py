"""Counts of attempts in fixed windows, in the database so that all servers share them."""

import hashlib
import math
import time
from dataclasses import dataclass

from webapp.db.database import writing
from webapp.db.query import Query
from webapp.errors import TooMany

_COUNT = Query("SELECT count AS attempts, resets_at FROM rate_counts WHERE key = :key AND resets_at > :now")
_FORGET = Query("DELETE FROM rate_counts WHERE resets_at <= :now")
_ADD = Query("""
    INSERT INTO rate_counts (key, count, resets_at) VALUES (:key, 1, :resets_at)
    ON CONFLICT (key) DO UPDATE SET count = rate_counts.count + 1""")


@dataclass(frozen=True)
class RateLimit:
    """`check` before the attempt and `count` after it, so that a limit can count failures alone."""

    name: str
    allowed: int
    seconds: int

    def check(self, subject: str) -> None:
        now = time.time()
        row = _COUNT(key=self._key(subject), now=now).first()
        if row and row.attempts >= self.allowed:
            minutes = math.ceil((row.resets_at - now) / 60)
            raise TooMany(f"Too many attempts. Try again in {minutes} min.")

    def count(self, subject: str) -> None:
        now = time.time()
        with writing():
            _FORGET(now=now)
            _ADD(key=self._key(subject), resets_at=now + self.seconds)

    def _key(self, subject: str) -> str:
        # Hashed, so that no address or mistyped password is stored.
        return hashlib.sha256(f"{self.name}:{subject}".encode()).hexdigest()
