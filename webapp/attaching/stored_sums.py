"""Reads what `sums` has stored. It needs neither the folder nor Dask."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xxhash import xxh32_hexdigest

from labeling.corpus.hashes import Hashes, hash_texts
from training.archives import unpack
from training.estimates.cells import MAX_DOMAINS, TooManyCells
from training.estimates.outside import Sums
from training.estimates.periods import PERIODS
from training.folders.adding_up import sums_of
from webapp.corpus.authorship import key_of
from webapp.db import blobs

LISTED, AUTHORS = "listed", "authors"
# A column of self-reported places has thousands of values. The rarer ones count only toward the whole.
MAX_REGIONS = 200


def author_hashes(keys: Sequence[str]) -> Hashes:
    """0 for a post without an author."""
    hashes = hash_texts(keys)
    return np.where(hashes == hash_texts([key_of("", "")]), 0, hashes)


def table_name(period: str, by_region: bool) -> str:
    return (period if period in PERIODS else xxh32_hexdigest(period.encode())) + "-regions" * by_region


def arrays(project_id: int, sums: dict[str, Any], name: str) -> dict[str, np.ndarray]:
    return unpack(blobs.get(project_id, sums["blob"] + name))


def table(project_id: int, sums: dict[str, Any], period: str, by_region: bool) -> Sums:
    """By the targets and labels that the project had then."""
    if (data := blobs.get(project_id, sums["blob"] + table_name(period, by_region))) is None:
        raise TooManyCells(
            f"That is more than the {MAX_DOMAINS:,} figures that one table may hold. "
            "Choose longer periods, or leave out the regions."
        )
    return sums_of(unpack(data))
