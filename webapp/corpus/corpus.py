"""Reads a project's posts, items and targets.

The library numbers posts and items from 0. Number n has the id `project.id_base + 1 + n`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Integer, cast, func, select, text

from labeling.corpus import targets as aliasing
from labeling.corpus.hashes import NO_TARGET
from webapp.db.batching import WINDOW, Ids
from webapp.db.database import db
from webapp.db.scanning import among, integers, scan, scan_among
from webapp.db.tables.corpus import Item, Post, PostItem, Target
from webapp.db.tables.projects import Project
from webapp.errors import NotFound

REMOVED_TARGET = -2
# SQLite uses the index of retired items only for this very condition, not for SQLAlchemy's "retired = 1".
_IS_RETIRED, _IS_EXCLUDED = text("retired"), text("excluded")
IN_USE_OR_EXCLUDED = ~Item.retired | (Item.excluded.is_not(None) & Item.unmatched.is_not(True))


def first_id(project: Project) -> int:
    return project.id_base + 1


def has_item(project: Project) -> ColumnElement[bool]:
    return Item.id.between(first_id(project), project.last_item_id)


def in_turns(column: Any, after: int, last: int, size: int = WINDOW) -> Iterator[ColumnElement[bool]]:
    """Conditions that walk a range of ids, since a driver may hold a whole result in memory."""
    return (column.between(start + 1, min(start + size, last)) for start in range(after, last, size))


def targets(project: Project) -> list[Target]:
    query = select(Target).filter_by(project_id=project.id).order_by(Target.id)
    return list(db.session.scalars(query.execution_options(populate_existing=True)))


def aliases_by_name(project: Project) -> dict[str, list[str]]:
    return {target.name: list(target.aliases) for target in targets(project)}


def as_aliases(rows: Sequence[Target]) -> list[aliasing.Target]:
    return [aliasing.Target(row.name, tuple(row.aliases)) for row in rows]


def items(
    project: Project, target_ids: Sequence[int], only: Ids | None = None
) -> tuple[Ids, Ids, Ids, Ids, Ids]:
    """Ids, fingerprints, places in `target_ids`, whether retired and whether unmatched.

    An exclusion does not count as retiring here, so that items follow imports and aliases as without it.
    """
    is_retired = cast(~IN_USE_OR_EXCLUDED, Integer)
    columns = (func.coalesce(Item.target_id, 0), is_retired, func.coalesce(Item.unmatched, False))
    query = select(Item.id, Item.fingerprint, *columns).where(
        Item.id <= project.last_item_id, Item.post_id > 0
    )
    found = scan(query, project.id_base) if only is None else scan_among(query, only)
    ids, fingerprints, about, retired, unmatched = found
    known = np.array([0, *target_ids])
    places = np.where(np.isin(about, known), np.searchsorted(known, about) + NO_TARGET, REMOVED_TARGET)
    return ids, fingerprints, places, retired, unmatched


def post_slots(project: Project) -> int:
    """The length of an array by post number, as of now: an import may have ended since `project` was read."""
    last = db.session.scalar(select(Project.last_post_id).filter_by(id=project.id)) or 0
    return max(last - project.id_base, 0) + 1


def excluded_posts(project: Project, after: int = 0) -> Ids:
    query = select(Post.id).where(Post.id <= project.last_post_id, _IS_EXCLUDED)
    return scan(query, after or project.id_base)[0]


def post_items(project: Project, with_excluded: bool = False, last: int = 0, after: int = 0) -> Ids:
    """Post ids and item ids, of the posts after one id and up to another."""
    turns = in_turns(PostItem.post_id, after or project.id_base, last or project.last_post_id, 10 * WINDOW)
    parts = [integers(select(PostItem.post_id, PostItem.item_id).where(turn)) for turn in turns]
    pairs = np.concatenate([np.empty((2, 0), np.int64), *parts], axis=1)
    return pairs if with_excluded else pairs[:, ~np.isin(pairs[0], excluded_posts(project, after))]


def retired_ids(project: Project, last: int) -> Ids:
    return integers(select(Item.id).where(Item.id.between(first_id(project), last), _IS_RETIRED))[0]


def retired_among(item_ids: Ids) -> Ids:
    return integers(select(Item.id).where(among(Item.id, item_ids), Item.retired))[0]


def count_excluded(project: Project) -> tuple[int, int]:
    """Posts and items."""
    posts = select(func.count()).where(Post.id.between(first_id(project), project.last_post_id), _IS_EXCLUDED)
    items = select(func.count()).where(has_item(project), _IS_RETIRED, Item.excluded.is_not(None))
    return db.session.scalar(posts) or 0, db.session.scalar(items) or 0


def has_items_without_posts(project: Project) -> bool:
    """Whether an import was taken back whose items had votes."""
    query = select(Item.id).where(has_item(project), _IS_RETIRED, Item.post_id > 0, Item.excluded.is_(None))
    return db.session.scalar(query.where(Item.unmatched.is_not(True)).limit(1)) is not None


def live_items(project: Project) -> int:
    retired = db.session.scalar(select(func.count()).where(has_item(project), _IS_RETIRED)) or 0
    return project.last_item_id - project.id_base - retired


def find_target(project: Project, typed: str, by_alias: bool = False) -> Target | None:
    """The target with this name, in any spelling."""
    rows = targets(project)
    known = as_aliases(rows) if by_alias else [aliasing.Target(row.name) for row in rows]
    return None if (place := aliasing.which_target(typed, known)) is None else rows[place]


def target_named(project: Project, typed: str, by_alias: bool = True) -> Target:
    if (target := find_target(project, typed, by_alias)) is None:
        raise NotFound(f"The project has no target “{typed}”.")
    return target
