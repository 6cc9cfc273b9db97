"""Inserts and deletes many rows, in transactions short enough for labelling to go on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Table, delete, insert, select

from webapp.db.database import db, on_postgres, writing
from webapp.db.tables.base import Base

Columns = Mapping[str, Sequence[Any]]

TRANSACTION_CELLS = 20_000
_STATEMENT_ROWS = 250
_RESERVED_AT_ONCE = 200

DELETE_BATCH = 5000


def insert_columns(table: str, columns: Columns, ignore_existing: bool = False) -> None:
    """Give a boolean as 0 or 1, which SQLite binds faster. That cannot be combined with `ignore_existing`."""
    size = len(next(iter(columns.values())))
    # Binding a NULL costs SQLite's driver more than binding a value.
    filled = {name: cells for name, cells in columns.items() if not _is_null(cells)}
    transactions = math.ceil(size * len(filled) / TRANSACTION_CELLS)
    step = math.ceil(size / transactions) if size else 1
    for start in range(0, size, step):
        part = [cells[start : start + step] for cells in filled.values()]
        with writing(background=True, keep_loaded=True):
            if on_postgres() and not ignore_existing:
                _copy(table, list(filled), part)
            else:
                _insert(table, list(filled), part, ignore_existing)


def _is_null(cells: Sequence[Any]) -> bool:
    return not cells or (cells[0] is None and cells.count(None) == len(cells))


def as_columns(table: type[Base], rows: Sequence[dict[str, Any]]) -> Columns:
    """Rows of plain values for `insert_columns`, with the table's defaults."""
    columns: dict[str, Sequence[Any]] = {}
    for column in table.__table__.columns:
        default = getattr(column.default, "arg", None)
        default = default(None) if callable(default) else default
        cells = [row.get(column.name, default) for row in rows]
        columns[column.name] = [int(cell) if isinstance(cell, bool) else cell for cell in cells]
    return columns


def _copy(table: str, names: list[str], columns: list[Sequence[Any]]) -> None:
    driver: Any = db.session.connection().connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {table} ({', '.join(names)}) FROM STDIN") as copy:
        for row in zip(*columns, strict=True):
            copy.write_row(row)


def _insert(table: str, names: list[str], columns: list[Sequence[Any]], ignore_existing: bool) -> None:
    """Many rows a statement: the driver's cost is per statement."""
    width, connection = len(names), db.session.connection()
    values: list[Any] = [None] * (width * len(columns[0]))
    for place, cells in enumerate(columns):
        values[place::width] = cells
    row = f"({', '.join(['%s' if on_postgres() else '?'] * width)})"
    # A statement that may have to be undone alone makes SQLite copy each page that it changes.
    verb = "INSERT" if ignore_existing else "INSERT OR FAIL"
    ending = " ON CONFLICT DO NOTHING" if ignore_existing else ""
    step = width * _STATEMENT_ROWS
    whole = len(values) // step * step
    for rows, size in ((values[:whole], step), (values[whole:], len(values) - whole)):
        if rows:
            statement = (
                f"{verb} INTO {table} ({', '.join(names)}) VALUES {', '.join([row] * (size // width))}"
            )
            parts = [tuple(rows[start : start + size]) for start in range(0, len(rows), size)]
            connection.exec_driver_sql(statement + ending, parts)


def reserve_ids(table: type[Base], rows: Sequence[dict[str, Any]]) -> list[int]:
    """Ids for rows that are to appear later, all at once. The table must never reuse an id."""
    key, ids = table.__table__.c.id, []
    for start in range(0, len(rows), _RESERVED_AT_ONCE):
        with writing(background=True, keep_loaded=True):
            part = rows[start : start + _RESERVED_AT_ONCE]
            taken = db.session.connection().scalars(insert(table).returning(key), part).all()
            db.session.connection().execute(delete(table).where(key.in_(taken)))
        ids += sorted(taken)
    return ids


def delete_in_batches(table: Table, column: str, condition: ColumnElement[bool]) -> None:
    """Delete matching rows in the order of an indexed column, without keeping clicks waiting."""
    key = table.c[column]
    batch = select(key).where(condition).order_by(key).limit(DELETE_BATCH)
    while True:
        with writing(background=True, keep_loaded=True):
            if not db.session.connection().execute(delete(table).where(condition, key.in_(batch))).rowcount:
                return
