"""The items of the practice round, and those that could join it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, Select, delete, select

from webapp.store.database import db
from webapp.store.tables.corpus import Item, Post, Target
from webapp.store.tables.labelling import KnownAnswer, Tally
from webapp.store.tables.projects import Project

# Plenty to choose ten tweets from, and quick to search.
_ITEMS_SEARCHED = 50_000


def _items(project: Project) -> Select[Any]:
    return (
        select(Item.id, Item.text, Post.context, Post.link_words, Tally.label, KnownAnswer.note)
        .add_columns(Target.name.label("target"))
        .select_from(Item)
        .outerjoin(Post, Post.id == Item.post_id)
        .outerjoin(Target, Target.id == Item.target_id)
        .outerjoin(Tally, Tally.item_id == Item.id)
        .outerjoin(KnownAnswer, KnownAnswer.item_id == Item.id)
        .where(Item.id.between(project.id_base, project.last_item_id))
        .order_by(Item.id)
    )


def exercises(project: Project) -> Sequence[Row[Any]]:
    chosen = db.session.scalars(select(KnownAnswer.item_id).filter_by(project_id=project.id, practice=True))
    query = _items(project).where(Item.id.in_(list(chosen)), Tally.label.is_not(None))
    return db.session.execute(query).all()


def candidates(project: Project, text: str, offset: int, limit: int) -> Sequence[Row[Any]]:
    query = _items(project).where(
        Item.id <= project.id_base + _ITEMS_SEARCHED,
        ~Item.retired,
        KnownAnswer.item_id.is_(None),
        Item.text.icontains(text.strip(), autoescape=True),
    )
    return db.session.execute(query.offset(offset).limit(limit)).all()


def item(project: Project, item_id: int) -> Row[Any] | None:
    if not project.id_base < item_id <= project.last_item_id:
        return None
    return db.session.execute(_items(project).where(Item.id == item_id)).first()


def remove(project: Project, item_id: int) -> None:
    db.session.execute(delete(KnownAnswer).filter_by(project_id=project.id, item_id=item_id, practice=True))
