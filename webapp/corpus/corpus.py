"""Reads a project's posts, items and targets.

The library numbers posts and items from 0. Number n has the id `project.id_base + 1 + n`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row, select

from labeling.corpus import targets as aliasing
from labeling.corpus.hashes import NO_TARGET
from labeling.names import comparable
from webapp.db.batching import Ids, numbers_in, windows
from webapp.db.database import db
from webapp.db.query import Query
from webapp.db.scanning import Scan
from webapp.db.tables.corpus import Target
from webapp.db.tables.projects import Project
from webapp.errors import NotFound

REMOVED_TARGET = -2
_ITEMS = Scan(
    *("id", "fingerprint", "coalesce(target_id, 0)"),
    *("CAST(retired AS INTEGER)", "coalesce(CAST(unmatched AS INTEGER), 0)"),
    source="items WHERE id <= :last AND post_id > 0",
)
_POST_ITEMS = Query("SELECT post_id, item_id FROM post_items WHERE post_id > :after AND post_id <= :last")
_RETIRED = Query("SELECT id FROM items WHERE id > :after AND id <= :last AND retired")
_COUNT_RETIRED = Query("SELECT count(*) FROM items WHERE id > :after AND id <= :last AND retired")
_ITEM_TEXTS = Query("""
    SELECT i.text, p.context FROM items i JOIN posts p ON p.id = i.post_id
    WHERE i.id > :after AND i.id <= :last AND NOT i.retired ORDER BY i.id""")


def first_id(project: Project) -> int:
    return project.id_base + 1


def targets(project: Project) -> list[Target]:
    query = select(Target).filter_by(project_id=project.id).order_by(Target.id)
    return list(db.session.scalars(query.execution_options(populate_existing=True)))


def as_aliases(rows: Sequence[Target]) -> list[aliasing.Target]:
    return [aliasing.Target(row.name, tuple(row.aliases)) for row in rows]


def items(project: Project, target_ids: Sequence[int]) -> tuple[Ids, Ids, Ids, Ids, Ids]:
    """Ids, fingerprints, places in `target_ids`, and whether retired and whether unmatched."""
    ids, fingerprints, about, retired, unmatched = _ITEMS(project.id_base, last=project.last_item_id)
    known = np.array([0, *target_ids])
    places = np.where(np.isin(about, known), np.searchsorted(known, about) + NO_TARGET, REMOVED_TARGET)
    return ids, fingerprints, places, retired, unmatched


def post_items(project: Project) -> Ids:
    """Post ids and item ids."""
    return numbers_in(_POST_ITEMS, project.id_base, project.last_post_id)


def item_texts(project: Project) -> Iterator[Sequence[Row[Any]]]:
    """Text and context of the items in use."""
    for window in windows(project.id_base, project.last_item_id):
        yield _ITEM_TEXTS(**window).all()


def retired_ids(project: Project, last: int) -> Ids:
    return _RETIRED.columns(after=project.id_base, last=last)[0]


def live_items(project: Project) -> int:
    retired = _COUNT_RETIRED(after=project.id_base, last=project.last_item_id).scalar_one()
    return project.last_item_id - project.id_base - retired


def find_target(project: Project, name: str) -> Target | None:
    return next((target for target in targets(project) if comparable(target.name) == comparable(name)), None)


def target_named(project: Project, name: str) -> Target:
    if (target := find_target(project, name)) is None:
        raise NotFound(f"The project has no target “{name}”.")
    return target
