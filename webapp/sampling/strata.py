"""Groups of items that came together, and those of them that an import declared to be a random sample.

Each import's new items are a stratum, and a series of small additions fills one after another. A declared
sample splits strata, so that it is even within each.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import delete, select

from labeling.arrays import Flags, distinct
from webapp.corpus import corpus
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.labelling import QueueEntry
from webapp.db.tables.projects import Project
from webapp.db.tables.sampling import Stratum
from webapp.projects import projects
from webapp.sampling.lineups import pack, unpack

_FULL = 4096


def read(project: Project) -> tuple[Ids, Ids, Flags]:
    """The items that are not retired, in order of id; the stratum of each; and whether it is declared."""
    base = project.id_base
    stored = db.session.execute(select(Stratum.__table__).filter_by(project_id=project.id)).all()
    # After the strata, so that it covers an import that ends in between.
    last = db.session.scalar(select(Project.last_item_id).filter_by(id=project.id)) or 0
    stratum = np.zeros(max(last - base, 0) + 1, np.int64)
    declared = np.zeros(len(stratum), bool)
    for each in stored:
        stratum[unpack(project, each.members) - base] = each.id
        declared[unpack(project, each.declared) - base] = True
    stratum[corpus.retired_ids(project, last) - base] = 0
    live = np.flatnonzero(stratum)
    return live + base, stratum[live], declared[live]


def add(
    project: Project, new_items: ArrayLike, known: bool = False, joining: int | None = None
) -> int | None:
    """Call it in the transaction that publishes the items. They are handed out after `stream.refresh`.

    `known` items are in the sample with a chance of 1. Returns the stratum that further items may be
    `joining`, which they do while it is small and nothing in it is declared.
    """
    if not len(members := np.asarray(new_items, np.int64)):
        return joining
    with writing(keep_loaded=True):
        earlier = db.session.get(Stratum, joining, populate_existing=True) if joining else None
        if earlier is None or earlier.declared or len(unpack(project, earlier.members)) >= _FULL:
            return _create(project, members, members if known else members[:0])
        earlier.members += pack(project, members)
    return joining


def declare(project: Project, sample: Ids, groups: Sequence[Ids]) -> None:
    """Record that `sample` was drawn at random within each of these groups, or else within its strata."""
    group_of = np.zeros(project.last_item_id - project.id_base + 1, int)
    for number, item_ids in enumerate(groups, 1):
        group_of[item_ids - project.id_base] = number
    parts: dict[int, list[Ids]] = {}
    with writing(keep_loaded=True):
        projects.touch(project)
        declared = [sample]
        for whole in _strata(project):
            members = unpack(project, whole.members)
            declared.append(unpack(project, whole.declared))
            own = group_of[members - project.id_base]
            for number in distinct(own).tolist():
                parts.setdefault(number, []).append(members[own == number])
            db.session.delete(whole)
        everything = np.concatenate(declared)
        for number, pieces in parts.items():
            # A sample that was imported apart from the items that it stands for joins them again.
            apart = number > 0 and any(np.isin(piece, sample).all() for piece in pieces)
            for members in [np.concatenate(pieces)] if apart else pieces:
                _create(project, members, sample if apart else everything)


def forget(project: Project, removed_items: ArrayLike, undeclared_items: ArrayLike = ()) -> None:
    """Take back an import: drop its items, and what it declared about others."""
    with writing():
        projects.touch(project)
        for stratum in _strata(project):
            members, declared = unpack(project, stratum.members), unpack(project, stratum.declared)
            kept = members[~np.isin(members, removed_items)]
            declared = declared[np.isin(declared, kept) & ~np.isin(declared, undeclared_items)]
            stratum.members, stratum.declared = pack(project, kept), pack(project, declared)
            if not len(kept):
                db.session.delete(stratum)
        db.session.connection().execute(delete(QueueEntry).where(among(QueueEntry.item_id, undeclared_items)))


def _strata(project: Project) -> list[Stratum]:
    query = select(Stratum).filter_by(project_id=project.id).order_by(Stratum.id)
    return list(db.session.scalars(query.execution_options(populate_existing=True)))


def _create(project: Project, members: Ids, declared: Ids) -> int:
    """Of `declared`, it keeps those that are among its members."""
    own = pack(project, members[np.isin(members, declared)])
    db.session.add(made := Stratum(project_id=project.id, members=pack(project, members), declared=own))
    db.session.flush()
    return made.id
