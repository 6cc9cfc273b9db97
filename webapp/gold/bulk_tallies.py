"""Stores what settling has worked out, in the two cases that need no recount under the write lock.

Neither can overwrite what a click wrote meanwhile, and neither touches the queue. All else is `rejudge`'s.
"""

import numpy as np
from sqlalchemy import bindparam, func, update

from labeling.arrays import Floats, Ints
from webapp.db import bulk
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Tally
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.gold.deriving import Tallies

_MOVE_CONFIDENCE = (
    update(Tally)
    .where(Tally.item_id == bindparam("item"), Tally.variable == bindparam("number"))
    .where(Tally.votes == bindparam("counted"))
    .where(func.coalesce(Tally.best, -1) == bindparam("leader"))
    .where(func.abs(Tally.confidence - bindparam("before")) < 1e-5)
)


def add(project: Project, item_ids: Ints, derived: Tallies) -> None:
    """The variable's first tallies of these sorted items. Those that were handed out are recounted."""
    ids, size = item_ids.tolist(), len(item_ids)
    columns = derived.as_stored() | {"item_id": ids, "project_id": [project.id] * size}
    columns["variable"] = [project.variable.number] * size
    with writing(background=True, keep_loaded=True):
        tallies.lock_to_rejudge(project, ids)
        if clicked := tallies.existing(ids, Tally.variable == project.variable.number):
            tallies.rejudge(project, clicked)
            fresh = np.flatnonzero(np.isin(ids, clicked, invert=True)).tolist()
            columns = {name: [cells[row] for row in fresh] for name, cells in columns.items()}
        bulk.insert_columns("tallies", columns)


def move_confidence(project: Project, item_ids: Ints, derived: Tallies, before: Floats) -> None:
    """For tallies that differ in nothing else. One that a click has changed since is left alone."""
    stored = derived.as_stored()
    columns = {name: stored[name] for name in ("confidence", "posterior")}
    seen = {"item": item_ids, "counted": derived.votes, "leader": derived.best, "before": before}
    columns |= {name: values.tolist() for name, values in seen.items()}
    columns["number"] = [project.variable.number] * len(item_ids)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    with writing(background=True, keep_loaded=True):
        tallies.lock(columns["item"])
        db.session.connection().execute(_MOVE_CONFIDENCE, rows)
