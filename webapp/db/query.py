"""Plain SQL for both databases, only for the click. Building its statements took 40% of its time.

`:name` is a parameter, and `IN :name` takes a list. Row locks are dropped on SQLite, whose one writer
needs none.
"""

import re
from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from sqlalchemy.exc import DBAPIError

from webapp.db.database import current_connection

_ROW_LOCK = re.compile(r"FOR (KEY SHARE|(NO KEY )?UPDATE)( OF \w+)?( SKIP LOCKED)?")
_LIST = re.compile(r"\bIN :(\w+)")
_PARAMETER = re.compile(r":(\w+)")


class Query:
    def __init__(self, sql: str) -> None:
        self._lists = set(_LIST.findall(sql))
        self._names = _PARAMETER.findall(sql)
        self._row_type: Any = None
        # By position, because SQLite's driver gives up the interpreter for each parameter that has a name.
        self._sql = {
            "sqlite": _PARAMETER.sub(
                "?", _LIST.sub(r"IN (SELECT value FROM json_each(?))", _ROW_LOCK.sub("", sql))
            ),
            "postgresql": _PARAMETER.sub("%s", _LIST.sub(r"= ANY(%s)", sql)),
        }

    def rows(self, **parameters: Any) -> list[Any]:
        """Named tuples straight from the driver. That takes a fifth of the time of SQLAlchemy's result."""
        connection = current_connection()
        dialect = connection.dialect
        sql, values = self._for(dialect.name, parameters)
        driver: Any = connection.connection.dbapi_connection
        try:
            cursor = driver.execute(sql, values)
            found = cursor.fetchall() if cursor.description else []
        except dialect.loaded_dbapi.Error as error:
            if dialect.is_disconnect(error, driver, None):
                connection.invalidate(error)  # or rolling back would fail too
            raise DBAPIError.instance(
                sql, None, error, dialect.loaded_dbapi.Error, dialect=dialect
            ) from error
        if found and self._row_type is None:
            self._row_type = _named_like(cursor.description)
        return [tuple.__new__(self._row_type, row) for row in found]

    def row(self, **parameters: Any) -> Any:
        """The first row, or None."""
        return next(iter(self.rows(**parameters)), None)

    def value(self, **parameters: Any) -> Any:
        """The first row's first value, or None."""
        return (self.row(**parameters) or [None])[0]

    def many(self, rows: Sequence[Mapping[str, Any]]) -> None:
        if len(rows) == 1:
            self.rows(**rows[0])
        elif rows:
            connection = current_connection()
            values = [tuple(map(row.__getitem__, self._names)) for row in rows]
            connection.exec_driver_sql(self._sql[connection.dialect.name], values)

    def _for(self, dialect: str, parameters: dict[str, Any]) -> tuple[str, tuple[Any, ...]]:
        if dialect == "sqlite":
            for name in self._lists:
                parameters[name] = orjson.dumps(parameters[name]).decode()
        return self._sql[dialect], tuple(map(parameters.__getitem__, self._names))


def _named_like(description: Sequence[Any]) -> Any:
    return namedtuple("Row", [column[0] for column in description], rename=True)
