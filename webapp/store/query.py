"""Plain SQL, written once for both databases, for the paths where building expressions costs too much.

`:name` is a parameter, and `IN :name` takes a list. Row locks are dropped on SQLite, whose one writer
needs none.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import CursorResult

from webapp.store.database import db

_ROW_LOCK = re.compile(r"FOR (NO KEY )?UPDATE( OF \w+)?( SKIP LOCKED)?")
_LIST = re.compile(r"\bIN :(\w+)")
_PARAMETER = re.compile(r":(\w+)")


class Query:
    def __init__(self, sql: str) -> None:
        self._lists = _LIST.findall(sql)
        self._sql = {
            "sqlite": _LIST.sub(r"IN (SELECT value FROM json_each(:\1))", _ROW_LOCK.sub("", sql)),
            "postgresql": _PARAMETER.sub(r"%(\1)s", _LIST.sub(r"= ANY(:\1)", sql)),
        }

    def __call__(self, **parameters: Any) -> CursorResult[Any]:
        connection = db.session.connection()
        dialect = connection.dialect.name
        if dialect == "sqlite":
            for name in set(self._lists):
                parameters[name] = orjson.dumps(parameters[name]).decode()
        return connection.exec_driver_sql(self._sql[dialect], parameters)

    def many(self, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            connection = db.session.connection()
            connection.exec_driver_sql(self._sql[connection.dialect.name], list(rows))

    def columns(self, dtype: type = np.int64, **parameters: Any) -> NDArray[Any]:
        """A numeric result as one array a column, without keeping an object a row."""
        with self(**parameters) as result:
            row_type = np.dtype((dtype, len(result.keys())))
            return np.fromiter(result.cursor, row_type).T
