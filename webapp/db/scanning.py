"""Reads whole numbers from millions of rows into arrays, a page at a time.

Each page is a read of its own, since SQLite's log cannot be reused, and grows, while any one read lasts.
The database joins each column into one text, which takes half the time of making an object for every cell.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from webapp.db.database import on_postgres
from webapp.db.query import Query

PAGE = 20_000


class Scan:
    def __init__(self, key: str, *values: str, source: str) -> None:
        """`key` is unique and indexed, no value is NULL, and `source` is `TABLE WHERE CONDITION`."""
        names = [f"c{place}" for place in range(1 + len(values))]
        selected = ", ".join(f"{sql} AS {name}" for sql, name in zip((key, *values), names, strict=True))
        page = f"SELECT {selected} FROM {source} AND {key} > :after ORDER BY {key} LIMIT :most"
        self._sqlite, self._postgres = (
            Query(f"SELECT {', '.join(map(joined.format, names))} FROM ({page}) page")
            for joined in ("group_concat({})", "string_agg(CAST({} AS TEXT), ',')")
        )

    def __call__(self, after: int = 0, **parameters: Any) -> list[NDArray[np.int64]]:
        """The keys above `after`, in order, and then an array for each value."""
        query, pages = self._postgres if on_postgres() else self._sqlite, []
        while True:
            texts = query.row(after=after, most=PAGE, **parameters)
            page = [np.fromstring(text or "", np.int64, sep=",") for text in texts]
            order = np.argsort(page[0], kind="stable")
            pages.append([column[order] for column in page])
            if len(order) < PAGE:
                return [np.concatenate(parts) for parts in zip(*pages, strict=True)]
            after = int(page[0].max())
