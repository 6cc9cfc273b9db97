"""Copies the whole database to and from a SQLite file that has this release's schema."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Table, Text, cast, select, text

from webapp.db.database import db, on_postgres, settings, snapshot, writing
from webapp.db.schema import all_tables
from webapp.db.tables.people import User
from webapp.db.tables.projects import Project
from webapp.db.write_lock import write_lock
from webapp.runner.registry import Progress

_ROWS_AT_ONCE = 5000
# Rows of these hold megabytes each.
_WIDE_TABLES = ("blobs", "strata", "summaries")


def holds_data() -> bool:
    return any(db.session.scalar(select(table.id).limit(1)) for table in (Project, User))


def copy_to(file: Path, progress: Progress) -> None:
    """Replace the file's content by the database's as of one moment. Nobody has to wait for it."""
    with closing(sqlite3.connect(file)) as copy:
        copy.execute("PRAGMA synchronous=OFF")
        copy.execute("PRAGMA journal_mode=OFF")
        if not on_postgres():
            with closing(sqlite3.connect(settings().sqlite_file)) as live:
                live.backup(copy)
            return
        tables = all_tables().sorted_tables
        with snapshot():
            for done, table in enumerate(tables):
                progress(done / len(tables), f"Copying {table.name}")
                columns = [
                    cast(column, Text) if isinstance(column.type, JSON) else column for column in table.c
                ]
                batch = 4 if table.name in _WIDE_TABLES else _ROWS_AT_ONCE
                rows = db.session.execute(select(*columns), execution_options={"yield_per": batch})
                places = ", ".join("?" * len(columns))
                copy.execute(f"DELETE FROM {table.name}")
                copy.executemany(f"INSERT INTO {table.name} ({_names(table)}) VALUES ({places})", rows)
        copy.commit()


def copy_from(file: Path, progress: Progress) -> None:
    """Replace the database's content by the file's, all at once or not at all."""
    with closing(sqlite3.connect(file)) as source:
        if not on_postgres():
            with write_lock(settings().data, False), closing(sqlite3.connect(settings().sqlite_file)) as live:
                source.backup(live)
            return
        tables = all_tables().sorted_tables
        with writing():
            db.session.execute(text(f"TRUNCATE {', '.join(table.name for table in tables)}"))
            driver: Any = db.session.connection().connection
            for done, table in enumerate(tables):
                progress(done / len(tables), f"Restoring {table.name}")
                with (
                    driver.cursor() as cursor,
                    cursor.copy(f"COPY {table.name} ({_names(table)}) FROM STDIN") as into,
                ):
                    for row in source.execute(f"SELECT {_names(table)} FROM {table.name}"):
                        into.write_row(row)
                if (key := table.autoincrement_column) is not None:
                    sequence = f"pg_get_serial_sequence('{table.name}', '{key.name}')"
                    db.session.execute(text(f"SELECT setval({sequence}, max({key.name})) FROM {table.name}"))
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
