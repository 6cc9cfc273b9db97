"""Makes what was erased unreadable in SQLite's files too.

`secure_delete` blanks a deleted row, but the log keeps older versions of its page, and a page that was
once split can keep a stray copy. Rewriting the database removes those.
"""

import sqlite3
from contextlib import closing

from webapp.db import server_facts
from webapp.db.database import on_postgres, settings
from webapp.db.write_lock import write_lock

# Rewriting holds up every click, for about a second at this size. A larger file waits for a stop.
LARGEST_REWRITTEN_WHILE_SERVING = 100 << 20


def note() -> None:
    """Call it in the transaction that erases a person's name or words. `wipe` follows shortly."""
    server_facts.put("erased", "just now")


def wipe(stopping: bool = False) -> None:
    """Follow up on `note`. When `stopping`, also move everything from the log into the database."""
    erased = not on_postgres() and server_facts.get("erased")
    if erased and (stopping or erased == "just now"):
        rewrite = stopping or settings().sqlite_file.stat().st_size <= LARGEST_REWRITTEN_WHILE_SERVING
        for copy in settings().data.glob("tagvote-schema-*.db*"):
            copy.unlink(missing_ok=True)
        with write_lock(settings().data, background=True), _connection() as database:
            if rewrite:
                database.execute("VACUUM")
            # A long read keeps the log in use. The next call then tries again.
            if _empty_log(database):
                left = "" if rewrite else "not rewritten"
                database.execute("UPDATE server_facts SET value = ? WHERE name = 'erased'", (left,))
    if stopping and not on_postgres():
        with _connection() as database:
            _empty_log(database)


def _connection() -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(settings().sqlite_file, timeout=1, isolation_level=None))


def _empty_log(database: sqlite3.Connection) -> bool:
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
