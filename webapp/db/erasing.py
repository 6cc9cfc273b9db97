"""Makes what was erased unreadable in SQLite's files too.

`secure_delete` blanks a deleted row, but the log keeps older versions of its page, and a page that was
once split can keep a stray copy. Rewriting the database removes those.
"""

import logging
import sqlite3
from contextlib import closing

from webapp.db import server_facts
from webapp.db.database import on_postgres, settings
from webapp.db.write_lock import write_lock

log = logging.getLogger(__name__)

# Rewriting holds up every click, for about a second at this size. A larger file waits for a stop.
LARGEST_REWRITTEN_WHILE_SERVING = 100 << 20


def note() -> None:
    """Call it in the transaction that erases a person's name or words. `wipe` follows shortly."""
    server_facts.put("erased", "just now")


def note_for_next_stop() -> None:
    """As `note`, for erasures that come too often to hold up the clicks for each."""
    if not server_facts.get("erased"):
        server_facts.put("erased", "not rewritten")


def wipe(stopping: bool = False) -> None:
    """Follow up on `note`. When `stopping`, also move everything from the log into the database."""
    if on_postgres():
        return
    erased, file = server_facts.get("erased"), settings().sqlite_file
    if erased != "just now" and not stopping:
        return
    for copy in settings().data.glob("tagvote-schema-*.db*") if erased else []:
        copy.unlink(missing_ok=True)
    database = sqlite3.connect(file, timeout=1 if stopping else 0.1, isolation_level=None)
    with closing(database), write_lock(settings().data, background=True):
        # A long read keeps the log in use, and each rewrite would only add to it. The next call tries again.
        if not _empty_log(database) or not erased:
            return
        is_small = file.stat().st_size <= LARGEST_REWRITTEN_WHILE_SERVING
        rewritten = (stopping or is_small) and _rewrite(database)
        if _empty_log(database):
            left = "" if rewritten else "not rewritten"
            database.execute("UPDATE server_facts SET value = ? WHERE name = 'erased'", (left,))
            _empty_log(database)


def _rewrite(database: sqlite3.Connection) -> bool:
    try:
        database.execute("VACUUM")
    except sqlite3.OperationalError as error:  # It needs room for two more copies.
        log.warning("The database could not be rewritten (%s). The next stop tries again.", error)
        return False
    return True


def _empty_log(database: sqlite3.Connection) -> bool:
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
