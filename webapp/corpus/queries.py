"""Find items by text, target, date, label and state.

There is no text index to keep up. A search walks the items for a bounded time and says where it stopped.
"""

import re
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select

from labeling.names import plain_letters
from webapp.db.database import db, on_postgres
from webapp.db.tables.corpus import Item, Post, Target
from webapp.db.tables.labelling import Tally
from webapp.db.tables.projects import Project

SECONDS = 0.2
_WINDOW = 50_000
_CANDIDATES = 2000
# Letters that may carry an accent match anything in SQL, and are checked afterwards.
_UNCERTAIN = re.compile(r"[^bdfghjklmpqrstvwx0-9@#]")

STATES: dict[str, ColumnElement[bool]] = {
    "unlabelled": (func.coalesce(Tally.votes, 0) == 0) & Tally.label.is_(None),
    "open": (Tally.status == "open") & (Tally.votes > 0),
    "settled": Tally.status == "settled",
    "contested": Tally.status == "contested",
    "retired": Item.retired & (Item.post_id > 0),
}


@dataclass(frozen=True)
class Filters:
    """A `target_id` of 0 means items without a target. Times are the first post's."""

    words: tuple[str, ...] = ()
    target_id: int | None = None
    label: int | None = None
    state: str | None = None
    since: float | None = None
    before: float | None = None


def search(project: Project, filters: Filters, after: int, most: int) -> tuple[list[Any], int | None]:
    """The items found, and the item number to go on from, which is None at the end."""
    words = [plain_letters(word) for word in filters.words]
    query = (
        select(Item.id, Item.text, Item.retired, Post.external_id, Post.time, Post.region, Post.context)
        .add_columns(Target.name.label("target"), Tally.status, Tally.label, Tally.best, Tally.source)
        .add_columns(Tally.confidence, Tally.votes)
        .select_from(Item)
        .outerjoin(Post, Post.id == Item.post_id)
        .outerjoin(Target, Target.id == Item.target_id)
        .outerjoin(Tally, Tally.item_id == Item.id)
        .where(*_conditions(filters, words))
        .order_by(Item.id)
        .limit(batch := _CANDIDATES if words else most + 1)
    )
    found: list[Row[Any]] = []
    deadline, position = time.monotonic() + SECONDS, project.id_base + after
    while position < project.last_item_id:
        end = min(position + _WINDOW, project.last_item_id)
        rows = db.session.execute(query.where(Item.id > position, Item.id <= end)).all()
        found += [row for row in rows if all(map(plain_letters(row.text).__contains__, words))]
        if len(found) > most:
            return found[:most], found[most - 1].id - project.id_base
        position = rows[-1].id if len(rows) == batch else end
        if time.monotonic() > deadline and position < project.last_item_id:
            return found, position - project.id_base
    return found, None


def _conditions(filters: Filters, words: list[str]) -> list[ColumnElement[bool]]:
    conditions = [STATES[filters.state]] if filters.state else []
    if filters.state != "retired":
        conditions.append(~Item.retired)
    # SQLite's LIKE ignores case already, and its ILIKE would lower every text first.
    like = Item.text.ilike if on_postgres() else Item.text.like
    patterns = (_UNCERTAIN.sub("_", word).strip("_").replace("ss", "%") for word in words)  # "ss" may be ß
    conditions += [like(f"%{pattern}%") for pattern in patterns]
    if filters.target_id is not None:
        conditions.append(Item.target_id == (filters.target_id or None))
    if filters.label is not None:
        conditions.append(Tally.label == filters.label)
    if filters.since is not None:
        conditions.append(Post.time >= filters.since)
    if filters.before is not None:
        conditions.append(Post.time < filters.before)
    return conditions
