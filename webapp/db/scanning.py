"""Reads whole numbers from millions of rows into arrays, a page at a time.

Each page is a read of its own, since SQLite's log cannot be reused, and grows, while any one read lasts.
The database joins each column into one text, which takes half the time of making an object for every cell.
"""

from itertools import chain
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    ColumnElement,
    Integer,
    Select,
    Text,
    any_,
    bindparam,
    cast,
    func,
    literal,
    select,
)

from webapp.db.database import db, on_postgres
from webapp.db.tables.base import Big

PAGE = 20_000


def scan(query: Select, after: int = 0) -> list[NDArray[np.int64]]:
    """An array for each selected column, in the order of the first, which is unique and indexed.

    No value may be NULL. Give the first column's lower bound as `after` and not in the query, or SQLite
    may start every page from there.
    """
    key = query.selected_columns[0]
    numbers = (
        cast(each, Integer) if isinstance(each.type, Boolean) else each for each in query.selected_columns
    )
    page = query.with_only_columns(*(each.label(None) for each in numbers), maintain_column_froms=True)
    rows = page.where(key > bindparam("after", type_=Big)).order_by(key).limit(PAGE).subquery()
    joined = select(*(func.aggregate_strings(cast(column, Text), ",") for column in rows.c))
    pages = []
    while True:
        texts = db.session.execute(joined, {"after": after}).one()
        columns = [np.fromstring(text or "", np.int64, sep=",") for text in texts]
        order = np.argsort(columns[0], kind="stable")
        pages.append([column[order] for column in columns])
        if len(order) < PAGE:
            return [np.concatenate(parts) for parts in zip(*pages, strict=True)]
        after = int(columns[0].max())


def scan_among(query: Select, ids: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """As `scan`, for the rows with these sorted keys. Each page is sent only its own."""
    key = query.selected_columns[0]
    pages = [scan(query.where(among(key, part))) for part in np.array_split(ids, len(ids) // (PAGE - 1) + 1)]
    return [np.concatenate(parts) for parts in zip(*pages, strict=True)]


def integers(query: Select) -> NDArray[np.int64]:
    """A row of the result for each selected column, in one read. For results that have no unique key."""
    with db.session.connection().execute(query) as result:
        rows: Any = result.cursor  # the driver's own tuples, which take half the time
        cells = np.fromiter(chain.from_iterable(rows), np.int64)
    return cells.reshape(-1, len(query.selected_columns)).T


def among(column: Any, ids: Any) -> ColumnElement[bool]:
    """`column.in_(ids)` with the list as one parameter, so that it may be of any length."""
    listed = np.asarray(ids, np.int64).tolist()
    if on_postgres():
        return column == any_(literal(listed, ARRAY(BigInteger)))
    return column.in_(select(func.json_each(orjson.dumps(listed).decode()).table_valued("value")))
