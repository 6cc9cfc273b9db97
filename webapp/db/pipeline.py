"""Sends a click's statements to PostgreSQL together, because waiting for each costs more than running it.

In a pipelined transaction a statement waits until somebody needs a result, and then all that wait go in one
round trip, in order. Anywhere else, and so always on SQLite, each statement goes by itself.
"""

from collections.abc import Callable, Iterator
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
        self,
        connection: Connection,
        sql: str,
        values: tuple[Any, ...] = (),
        read: Callable[[Any], list[Any]] | None = None,
    ) -> None:
        """`read` takes the rows from the driver's cursor, if there are any."""
        self._connection, self._sql, self._values, self._read = connection, sql, values, read
        self._found: list[Any] | None = None
        if (unsent := _unsent.get()) is not None:
            unsent.append(self)

    def rows(self) -> list[Any]:
        """Runs it, unless it has gone with another."""
        if self._found is None:
            dialect = self._connection.dialect
            driver: Any = self._connection.connection.dbapi_connection
            try:
                for each, cursor in self._run(driver):
                    each._found = each._read(cursor) if each._read else []
            except dialect.loaded_dbapi.Error as error:
                # After a server's last words, the driver may be stuck in the pipeline and not know why.
                if dialect.is_disconnect(error, driver, None) or (is_on() and driver.pgconn.pipeline_status):
                    self._connection.invalidate(error)  # or rolling back would fail too
                raise DBAPIError.instance(
                    self._sql, None, error, dialect.loaded_dbapi.Error, dialect=dialect
                ) from error
        assert self._found is not None
        return self._found

    def row(self) -> Any:
        """The first row, or None."""
        return next(iter(self.rows()), None)

    def value(self) -> Any:
        """The first row's first value, or None."""
        return (self.row() or [None])[0]

    def _run(self, driver: Any) -> list[tuple["Statement", Any]]:
        if not (unsent := _unsent.get()):
            return [(self, driver.execute(self._sql, self._values))]
        # A cursor that runs the same statement again skips most of its setting up.
        kept = self._connection.info.setdefault(__name__, {})
        together = [(each, kept.pop(each._sql, None) or driver.cursor()) for each in unsent]
        unsent.clear()
        with driver.pipeline():
            for each, cursor in together:
                cursor.execute(each._sql, each._values, prepare=True)
        kept.update((each._sql, cursor) for each, cursor in together)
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
        if _plans_are_old(connection):
            Statement(connection, "DISCARD PLANS")
        yield
        Statement(connection, "COMMIT").rows()
    finally:
        _unsent.reset(token)


def _plans_are_old(connection: Connection) -> bool:
    """Whenever its clicks have doubled. A plan that was made for an empty table may read a whole index."""
    clicks = connection.info["clicks"] = connection.info.get("clicks", 0) + 1
    return clicks >= 8 and clicks.bit_count() == 1
