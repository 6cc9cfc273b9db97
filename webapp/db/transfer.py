"""Copies the whole database to and from a SQLite file that has this release's schema."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Table, Text, cast, func, select, text

from webapp.db.database import db, on_postgres, settings, snapshot, writing
from webapp.db.schema import all_tables
from webapp.db.tables.people import User
from webapp.db.tables.projects import Project
from webapp.db.write_lock import write_lock

Progress = Callable[[float, str], None]

_ROWS_AT_ONCE = 5000
# Rows of these hold megabytes each.
_WIDE_TABLES = ("blobs", "lineup_clocks", "strata", "summaries")


def holds_data() -> bool:
    return any(db.session.scalar(select(table.id).limit(1)) for table in (Project, User))


def copy_to(file: Path, progress: Progress) -> None:
    """Replace the file's content by the database's as of one moment. Nobody has to wait for it.

    The secret key is left out: whoever had it could rebuild live join links. So are the answers to recent
    forms, which can hold such a link.
    """
    if not on_postgres():
        file.unlink()
        with closing(sqlite3.connect(settings().sqlite_file)) as live:
            live.execute("VACUUM INTO ?", (str(file),))  # which copies no deleted bytes
    with closing(sqlite3.connect(file)) as copy:
        copy.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF; PRAGMA secure_delete=ON")
        if on_postgres():
            _copy_tables_to(copy, progress)
        copy.execute("DELETE FROM server_facts WHERE name = 'secret_key'")
        copy.execute("DELETE FROM sent_forms")
        copy.commit()


def _copy_tables_to(copy: sqlite3.Connection, progress: Progress) -> None:
    tables = all_tables().sorted_tables
    with snapshot():
        for done, table in enumerate(tables):
            progress(done / len(tables), f"Copying {table.name}")
            columns = [cast(column, Text) if isinstance(column.type, JSON) else column for column in table.c]
            batch = 4 if table.name in _WIDE_TABLES else _ROWS_AT_ONCE
            rows = db.session.execute(select(*columns), execution_options={"yield_per": batch})
            places = ", ".join("?" * len(columns))
            copy.execute(f"DELETE FROM {table.name}")
            copy.executemany(f"INSERT INTO {table.name} ({_names(table)}) VALUES ({places})", rows)
            if table.dialect_options["sqlite"]["autoincrement"]:
                last = db.session.scalar(
                    text(f"SELECT last_value - (NOT is_called)::int FROM {_sequence(table)}")
                )
                copy.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
                copy.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))


def copy_from(file: Path, progress: Progress) -> None:
    """Replace the database's content by the file's, all at once or not at all."""
    with closing(sqlite3.connect(file)) as source:
        if not on_postgres():
            with write_lock(settings().data, False), closing(sqlite3.connect(settings().sqlite_file)) as live:
                source.backup(live)
            return
        tables = all_tables().sorted_tables
        counters = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
        with writing():
            db.session.execute(text(f"TRUNCATE {', '.join(table.name for table in tables)}"))
            driver: Any = db.session.connection().connection
            for done, table in enumerate(tables):
                progress(done / len(tables), f"Restoring {table.name}")
                # Without FREEZE, the first reads and a vacuum would write every page again.
                with (
                    driver.cursor() as cursor,
                    cursor.copy(f"COPY {table.name} ({_names(table)}) FROM STDIN (FREEZE)") as into,
                ):
                    for row in source.execute(f"SELECT {_names(table)} FROM {table.name}"):
                        into.write_row(row)
                if table.autoincrement_column is not None:
                    (highest,) = source.execute(f"SELECT coalesce(max(id), 0) FROM {table.name}").fetchone()
                    # Unlike setval, this is undone if the restore is interrupted.
                    start = max(highest, counters.get(table.name, 0)) + 1
                    db.session.execute(text(f"ALTER SEQUENCE {_sequence(table)} RESTART WITH {int(start)}"))
            db.session.execute(text(f"ANALYZE {', '.join(table.name for table in tables)}"))


def damage_in(file: Path) -> str | None:
    """What is wrong with a SQLite file that should hold a Tagvote database, if anything."""
    try:
        with closing(sqlite3.connect(file)) as database:
            database.execute("SELECT version_num FROM alembic_version")
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if verdict == "ok" else verdict


def _names(table: Table) -> str:
    return ", ".join(f'"{column.name}"' for column in table.c)


def _sequence(table: Table) -> str:
    return db.session.execute(select(func.pg_get_serial_sequence(table.name, "id"))).scalar_one()
