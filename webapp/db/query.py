"""Plain SQL for both databases, only for the click. Building its statements took 40% of its time.

`:name` is a parameter, and `IN :name` takes a list. `= ANY(ARRAY(SELECT ...))` is an `IN` whose few values
PostgreSQL looks up one by one. Row locks are dropped on SQLite, whose one writer needs none.
"""

import functools
import re
from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from webapp.db import pipeline
from webapp.db.database import current_connection
from webapp.db.pipeline import Statement

_ROW_LOCK = re.compile(r"FOR (KEY SHARE|(NO KEY )?UPDATE)( OF \w+)?( SKIP LOCKED)?")
_LIST = re.compile(r"\bIN :(\w+)")
_HAS_ROWS = re.compile(r"^\s*SELECT\b|\bRETURNING\b")
_PARAMETER = re.compile(r":(\w+)")


class Query:
    def __init__(self, sql: str) -> None:
        self._lists = set(_LIST.findall(sql))
        self._names = _PARAMETER.findall(sql)
        self._has_rows = bool(_HAS_ROWS.search(sql))
        self._row_type: Any = None
        self._text = sql
        self._sql = functools.cache(self._written_for)

    def _written_for(self, dialect: str, single: frozenset[str] = frozenset()) -> str:
        """The `single` lists have one value. As an equality that gets a better plan than a list would."""
        listed = "= ANY(:{})" if dialect == "postgresql" else "IN (SELECT value FROM json_each(:{}))"
        sql = _LIST.sub(
            lambda found: ("= :{}" if found[1] in single else listed).format(found[1]), self._text
        )
        if dialect == "postgresql":
            return _PARAMETER.sub("%s", sql)
        # By position, because SQLite's driver gives up the interpreter for each parameter that has a name.
        return _PARAMETER.sub("?", _ROW_LOCK.sub("", sql).replace("= ANY(ARRAY(", "IN (SELECT * FROM ("))

    def ask(self, **parameters: Any) -> Statement:
        """A read that goes with the next round trip. Outside a pipeline it runs only if it is used."""
        connection = current_connection()
        dialect = connection.dialect.name
        single = frozenset(name for name in self._lists if len(parameters[name]) == 1)
        for name in self._lists:
            if name in single:
                (parameters[name],) = parameters[name]
            elif dialect == "sqlite":
                parameters[name] = orjson.dumps(parameters[name]).decode()
        values = tuple(map(parameters.__getitem__, self._names))
        return Statement(
            connection, self._sql(dialect, single), values, self._read if self._has_rows else None
        )

    def _read(self, cursor: Any) -> list[Any]:
        """Named tuples straight from the driver. That takes a fifth of the time of SQLAlchemy's result."""
        found = cursor.fetchall()
        if found and self._row_type is None:
            self._row_type = _named_like(cursor.description)
        return [tuple.__new__(self._row_type, row) for row in found]

    def send(self, **parameters: Any) -> Statement:
        """A statement that runs before any later one, whether or not its result is used."""
        statement = self.ask(**parameters)
        if not pipeline.is_on():
            statement.rows()
        return statement

    def rows(self, **parameters: Any) -> list[Any]:
        return self.ask(**parameters).rows()

    def row(self, **parameters: Any) -> Any:
        return self.ask(**parameters).row()

    def value(self, **parameters: Any) -> Any:
        return self.ask(**parameters).value()

    def many(self, rows: Sequence[Mapping[str, Any]]) -> None:
        if len(rows) == 1 or pipeline.is_on():
            for row in rows:
                self.send(**row)
        elif rows:
            connection = current_connection()
            values = [tuple(map(row.__getitem__, self._names)) for row in rows]
            connection.exec_driver_sql(self._sql(connection.dialect.name), values)


def _named_like(description: Sequence[Any]) -> Any:
    return namedtuple("Row", [column[0] for column in description], rename=True)
