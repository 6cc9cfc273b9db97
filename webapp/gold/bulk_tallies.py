"""Stores what settling has worked out, in the two cases that need no recount under the write lock.

Neither can overwrite what a click wrote meanwhile, and neither touches the queue. All else is `rejudge`'s.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from labeling.arrays import Flags, Floats, Ints
from webapp.db import bulk
from webapp.db.database import writing
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.gold.vote_sheet import SETTLED, SOURCES, STATUSES, Sheet, Standing

_BATCH = 1000

_REGIONS = Query("""
    SELECT p.region FROM items i LEFT JOIN posts p ON p.id = i.post_id WHERE i.id IN :items ORDER BY i.id""")
_SET_CONFIDENCE = Query("""
    UPDATE tallies SET confidence = :confidence, posterior = :posterior
    WHERE item_id = :item AND votes = :votes AND coalesce(best, -1) = :best
      AND abs(confidence - :before) < 1e-5""")


def batches(which: Flags) -> Iterator[Ints]:
    places = np.flatnonzero(which)
    return (places[start : start + _BATCH] for start in range(0, len(places), _BATCH))


def add(project: Project, sheet: Sheet, standing: Standing, posterior: Floats, places: Ints) -> None:
    """First tallies. An item without one was never handed out, so nobody holds it."""
    ids, own = sheet.item_ids[places].tolist(), Standing._make(column[places] for column in standing)
    settled, voted = own.status == SETTLED, own.votes > 0
    columns = {
        "item_id": ids,
        "project_id": [project.id] * len(ids),
        "status": np.array(STATUSES, object)[own.status].tolist(),
        "label": _where(settled, own.best),
        "source": _where(settled, np.array(SOURCES, object)[own.source]),
        "best": _where(own.best >= 0, own.best),
        "majority": _where(own.majority >= 0, own.majority),
        "confidence": _where(settled | voted, own.confidence),
        "posterior": _where(voted, _packed(posterior[places])),
        "votes": own.votes.tolist(),
        "skips": own.skips.tolist(),
        "wanted": own.wanted.tolist(),
        "opened": [0] * len(ids),
        "sampled": [0] * len(ids),
        "free": np.where(sheet.retired[places], 0, np.maximum(own.wanted - own.votes, 0)).tolist(),
        "region": _REGIONS(items=ids).scalars().all(),
    }
    with writing(background=True, keep_loaded=True):
        tallies.lock(ids)
        if clicked := tallies.existing(ids):
            tallies.rejudge(project, clicked)
            fresh = np.flatnonzero(np.isin(ids, clicked, invert=True)).tolist()
            columns = {name: [cells[row] for row in fresh] for name, cells in columns.items()}
        bulk.insert_columns("tallies", columns)


def move_confidence(sheet: Sheet, standing: Standing, posterior: Floats, places: Ints) -> None:
    """For tallies that differ in nothing else. One that a click has changed since is left alone."""
    columns = {
        "item": sheet.item_ids[places].tolist(),
        "votes": standing.votes[places].tolist(),
        "best": standing.best[places].tolist(),
        "before": sheet.stored.confidence[places].tolist(),
        "confidence": standing.confidence[places].tolist(),
        "posterior": _packed(posterior[places]).tolist(),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    with writing(background=True, keep_loaded=True):
        tallies.lock(columns["item"])
        _SET_CONFIDENCE.many(rows)


def _packed(posterior: Floats) -> Any:
    rows = np.ascontiguousarray(posterior, np.float32)
    return rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0].astype(object)


def _where(present: Flags, values: Any) -> list[Any]:
    cells = values.astype(object)
    cells[~present] = None
    return list(cells)
