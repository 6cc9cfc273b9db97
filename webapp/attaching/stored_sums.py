"""Reads what `sums` has stored. It needs neither the folder nor Dask."""

from typing import Any

import numpy as np
from xxhash import xxh32_hexdigest

from training.archives import unpack
from training.estimates.cells import MAX_DOMAINS, TooManyCells
from training.estimates.outside import Mass, Sums
from training.estimates.periods import PERIODS
from training.folders.ledgers import CERTAIN
from webapp.db import blobs

LISTED, AUTHORS = "listed", "authors"
# A column of self-reported places has thousands of values. The rarer ones count only toward the whole.
MAX_REGIONS = 200


def table_name(period: str, by_region: bool) -> str:
    return (period if period in PERIODS else xxh32_hexdigest(period.encode())) + "-regions" * by_region


def arrays(project_id: int, sums: dict[str, Any], name: str) -> dict[str, np.ndarray]:
    return unpack(blobs.get(project_id, sums["blob"] + name))


def table(project_id: int, sums: dict[str, Any], period: str, by_region: bool) -> Sums:
    """By the targets and labels that the project had then. The guesses' last column is for no model."""
    if (data := blobs.get(project_id, sums["blob"] + table_name(period, by_region))) is None:
        raise TooManyCells(
            f"That is more than the {MAX_DOMAINS:,} figures that one table may hold. "
            "Choose longer periods, or leave out the regions."
        )
    stored, n_labels = unpack(data), sums["model"].get("labels", 0)
    squared, by_text, by_post = np.split(stored["values"].astype(float), [1, 2 * n_labels + 2], axis=1)
    items = by_text[:, n_labels:].sum(1)

    def mass(values: np.ndarray, squares: np.ndarray) -> Mass:
        chances, by_guess = values[:, :n_labels] / CERTAIN, values[:, n_labels:]
        return Mass(items, by_guess.sum(1), squares, chances, by_guess)

    return Sums(
        stored["period"],
        stored["region"],
        stored["target"],
        mass(by_text, items),
        mass(by_post, squared[:, 0]),
    )
