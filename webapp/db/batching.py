"""Walks many ids a batch at a time, since a driver may hold a whole result in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
WINDOW = 10_000


def windows(after: int, last: int, size: int = WINDOW) -> Iterator[dict[str, int]]:
    """Parameters that walk a range of ids, since a driver may hold a whole result in memory."""
    for start in range(after, last, size):
        yield {"after": start, "last": min(start + size, last)}


def batches(rows: Ids, size: int = WINDOW) -> Iterator[list[Any]]:
    """Ids, or rows of them, as the plain lists that a query takes."""
    return (rows[start : start + size].tolist() for start in range(0, len(rows), size))
