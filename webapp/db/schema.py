"""Brings a database to this release's schema. Alembic is imported only when there is something to do."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, MetaData, inspect

from labeling.errors import InputError
from webapp.db.database import db, on_postgres, settings, writing
from webapp.db.tables.base import Base
from webapp.db.write_lock import write_lock
from webapp.discovery import modules_matching

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x746167766F7465


def all_tables() -> MetaData:
    modules_matching("db/tables/[a-z]*.py")
    return Base.metadata


def known_versions() -> list[str]:
    """Oldest first. A migration's file name starts with its version."""
    return sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("*.py"))


def version_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if version and version not in known_versions():
        raise InputError(
            f"This data comes from a newer Tagvote (schema {version}; this one knows up to "
            f"{known_versions()[-1]}). Upgrade Tagvote to open it. Nothing was changed."
        )
    return version


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate() -> None:
    version = version_of(db.session.connection())
    if version == known_versions()[-1]:
        return
    from alembic import command

    if not on_postgres():
        _prepare_sqlite(version)
    with writing():
        connection = db.session.connection()
        if on_postgres():
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        command.upgrade(alembic_config(connection), "head")


def _prepare_sqlite(version: str | None) -> None:
    folder = settings().data
    with write_lock(folder, background=False), closing(sqlite3.connect(settings().sqlite_file)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        if version and version == version_of(db.session.connection()):
            with closing(sqlite3.connect(folder / f"tagvote-schema-{version}.db")) as copy:
                database.backup(copy)
