"""The connection and its transactions.

Reads need no transaction. Every write happens inside `writing()`, which commits or rolls back as a whole.
"""

import functools
import re
import select
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from flask import Flask, current_app
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import URL, Connection, Table, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DisconnectionError, OperationalError

from labeling.errors import InputError
from webapp.config import Settings
from webapp.db import giving_way, pipeline
from webapp.db.tables.base import Base
from webapp.db.write_lock import write_lock

P = ParamSpec("P")
T = TypeVar("T")
_DEADLOCK = "40P01"
_IN_SNAPSHOT = "in_snapshot"
_SLOW_QUERY_SECONDS = 0.005
# Keepalives stop a firewall from dropping an idle connection unnoticed.
_POSTGRES_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 60, "keepalives_interval": 10}
# By default, each page of a long read scans all posts to find its own, on every core, while clicks wait.
_POSTGRES_PLANNING = "SET random_page_cost = 1.1; SET max_parallel_workers_per_gather = 0"

db = SQLAlchemy(metadata=Base.metadata, session_options={"expire_on_commit": False})

# Set while a job runs, so that a worker which has lost its job can no longer write.
write_guard: ContextVar[Callable[[], None] | None] = ContextVar("write_guard", default=None)
_writing_on: ContextVar[Connection | None] = ContextVar("writing_on", default=None)


def settings() -> Settings:
    return current_app.config["SETTINGS"]


def on_postgres() -> bool:
    return bool(settings().database_url)


def is_writing() -> bool:
    return _writing_on.get() is not None


def in_snapshot() -> bool:
    return _IN_SNAPSHOT in db.session.info


def current_connection() -> Connection:
    """The session's connection, without asking the session again for each statement of a transaction."""
    return _writing_on.get() or db.session.connection()


def threads_for(chosen: Settings) -> int:
    """Requests that a process serves at once. On PostgreSQL each more may open a connection."""
    return 8 if chosen.database_url else 16


def connect(app: Flask) -> None:
    chosen: Settings = app.config["SETTINGS"]
    chosen.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    options: dict[str, Any] = {"pool_size": threads_for(chosen), "max_overflow": 16, "hide_parameters": True}
    options["pool_use_lifo"] = True
    if chosen.database_url:
        url = _postgres_url(chosen.database_url)
        # Transactions begin where the code says so, which saves every read two round trips.
        options |= {"isolation_level": "AUTOCOMMIT", "connect_args": _POSTGRES_TIMEOUTS}
    else:
        _prepare_sqlite(chosen)
        url = URL.create("sqlite", database=str(chosen.sqlite_file))
        options |= {"connect_args": {"timeout": 30}}
    app.config.update(SQLALCHEMY_DATABASE_URI=url, SQLALCHEMY_ENGINE_OPTIONS=options)
    try:
        db.init_app(app)
    except ImportError as error:
        raise InputError("PostgreSQL needs Tagvote's `postgres` extra: pip install '.[postgres]'.") from error
    with app.app_context():
        if chosen.database_url:
            event.listen(db.engine, "connect", _tune_postgres)
            event.listen(db.engine, "checkout", _refuse_if_closed)
        else:
            event.listen(db.engine, "connect", _tune_sqlite)


def give_way_to_clicks() -> None:
    """For a background process. PostgreSQL does its queries at full priority, however low its own is."""
    folder = settings().data

    def before(connection: Connection, *_: object) -> None:
        # Never in a write, since clicks may be waiting for its rows.
        if (took := connection.info.pop("took", 0)) > _SLOW_QUERY_SECONDS and not is_writing():
            giving_way.let_urgent_work_pass(folder, min(took, 0.25), min(10 * took, 2))
        connection.info["began"] = time.monotonic()

    def after(connection: Connection, *_: object) -> None:
        connection.info["took"] = time.monotonic() - connection.info["began"]

    if on_postgres():
        event.listen(db.engine, "before_cursor_execute", before)
        event.listen(db.engine, "after_cursor_execute", after)


def _tune_postgres(connection: Any, _record: object) -> None:
    # A pooler such as PgBouncer may give each transaction another server process, which has other settings
    # and other prepared statements. It shows itself by making up the process's id.
    if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
        connection.prepare_threshold = None
    else:
        connection.execute(_POSTGRES_PLANNING)


def _refuse_if_closed(connection: Any, *_: object) -> None:
    """An idle connection has nothing to read unless the server has hung up. A ping would be a round trip."""
    watching = select.poll()
    watching.register(connection, select.POLLIN)
    if watching.poll(0):
        raise DisconnectionError


def _postgres_url(text: str) -> URL:
    problem = InputError("TAGVOTE_DATABASE_URL must look like postgresql://user:password@host/database.")
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise problem from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise problem
    return url.set(drivername="postgresql+psycopg")


def _prepare_sqlite(chosen: Settings) -> None:
    if sqlite3.sqlite_version_info < (3, 35):
        raise InputError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Tagvote needs 3.35 or later. "
            "Use a newer Python, or PostgreSQL."
        )
    # The folder may have been there already, open to others. SQLite gives its log the database's mode.
    chosen.sqlite_file.touch(0o600)
    for file in chosen.data.glob("tagvote*.db*"):
        with suppress(FileNotFoundError, PermissionError):
            file.chmod(0o600)


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"
        "PRAGMA journal_size_limit=67108864;"
    )


@contextmanager
def writing(
    *, background: bool = False, keep_loaded: bool = False, pipelined: bool = False
) -> Iterator[None]:
    """One write transaction. An inner `writing()` joins the outer one.

    Bulk work passes `background` to let waiting clicks go first. Rows loaded earlier are read again when
    next used, unless `keep_loaded`. One that has only `Query` statements may be `pipelined`.
    """
    if is_writing():
        yield
        return
    session = db.session()
    if not keep_loaded:
        session.expire_all()
    postgres = on_postgres()
    if postgres and background:
        giving_way.let_urgent_work_pass(settings().data)
    lock: AbstractContextManager[None] = (
        nullcontext() if postgres else write_lock(settings().data, background)
    )
    connection = session.connection()
    with lock:
        token = _writing_on.set(connection)
        try:
            guard = write_guard.get()
            if postgres and pipelined and not guard:
                with pipeline.transaction(connection):
                    yield
            else:
                connection.exec_driver_sql("BEGIN" if postgres else "BEGIN IMMEDIATE")
                if guard:
                    guard()
                yield
            session.commit()
        except BaseException:
            session.rollback()
            raise
        finally:
            _writing_on.reset(token)


def retrying_deadlocks(action: Callable[P, T]) -> Callable[P, T]:
    """Run a whole-transaction action again when PostgreSQL picks it to break a deadlock."""

    @functools.wraps(action)
    def retrying(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(3):
            try:
                return action(*args, **kwargs)
            except OperationalError as error:
                # An outer transaction is lost as a whole, so only its owner can begin again.
                if getattr(error.orig, "sqlstate", None) != _DEADLOCK or is_writing():
                    raise
        return action(*args, **kwargs)

    return retrying


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads that all see one moment, while others go on writing. An inner one joins the outer one."""
    if in_snapshot():
        yield
        return
    db.session.rollback()
    db.session.expire_all()  # Just after a commit there is nothing to roll back, and loaded rows would stay.
    db.session.connection().exec_driver_sql(
        "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY" if on_postgres() else "BEGIN"
    )
    db.session.info[_IN_SNAPSHOT] = True
    try:
        yield
    finally:
        del db.session.info[_IN_SNAPSHOT]
        db.session.rollback()


def upsert(table: type[Base] | Table) -> Any:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return postgresql.insert(table) if on_postgres() else sqlite.insert(table)


def describe_failure(error: OperationalError) -> str:
    """Why the database refused, in a sentence that names no address or password."""
    if re.search("disk is full|No space left|disk I/O error", str(error.orig)):
        return "The server's disk is full or failing. What was saved before is safe; try again later."
    return "The database is not available just now. What was saved before is safe; try again shortly."
