"""Sends a click's statements to PostgreSQL together, because waiting for each costs more than running it.

In a pipelined transaction a statement waits until somebody needs a result, and then all that wait go in one
round trip, in order. Anywhere else, and so always on SQLite, each statement goes by itself.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

_unsent: ContextVar[list["Statement"] | None] = ContextVar("unsent", default=None)
# Planning took 40% of the server's time, so each statement keeps one plan. That plan may date from when the
# tables were empty, so it must look rows up by an index, whatever their number.
_PLANNING = """
    SELECT set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('jit', 'off', TRUE),
           set_config('enable_seqscan', 'off', TRUE), set_config('enable_hashjoin', 'off', TRUE),
           set_config('enable_mergejoin', 'off', TRUE)"""


class Statement:
    def __init__(
        self, connection: Connection, sql: str, values: tuple[Any, ...] = (), has_rows: bool = False
    ) -> None:
        self._connection, self._sql, self._values, self._has_rows = connection, sql, values, has_rows
        self._found: list[tuple[Any, ...]] = []
        self.cursor: Any = None
        if (unsent := _unsent.get()) is not None:
            unsent.append(self)

    def fetch(self) -> list[tuple[Any, ...]]:
        """Runs it, unless it has gone with another."""
        if self.cursor is None:
            dialect, driver = self._connection.dialect, self._connection.connection.dbapi_connection
            try:
                for each in self._run(driver):
                    each._found = each.cursor.fetchall() if each._has_rows else []
            except dialect.loaded_dbapi.Error as error:
                if dialect.is_disconnect(error, driver, None):
                    self._connection.invalidate(error)  # or rolling back would fail too
                raise DBAPIError.instance(
                    self._sql, None, error, dialect.loaded_dbapi.Error, dialect=dialect
                ) from error
        return self._found

    def _run(self, driver: Any) -> list["Statement"]:
        if not (unsent := _unsent.get()):
            self.cursor = driver.execute(self._sql, self._values)
            return [self]
        together, unsent[:] = unsent[:], []
        with driver.pipeline():
            for each in together:
                each.cursor = driver.execute(each._sql, each._values, prepare=True)
        return together


def is_on() -> bool:
    return _unsent.get() is not None


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """After an error the caller rolls back. SQLAlchemy's own statements would overtake those that wait."""
    token = _unsent.set([])
    try:
        Statement(connection, "BEGIN")
        Statement(connection, _PLANNING)
        yield
        Statement(connection, "COMMIT").fetch()
    finally:
        _unsent.reset(token)
