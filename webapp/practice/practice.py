"""The practice round gives known answers away, so its answers are never stored as votes."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, Select, delete, select

from labeling.errors import InputError
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Item, Post, Target
from webapp.db.tables.labelling import KnownAnswer, Tally
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import NotFound
from webapp.projects import audit, projects
from webapp.review import adjudication

MAX_EXERCISES = 50
MAX_NOTE = 500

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


def _delete(project: Project, item_id: int) -> None:
    db.session.execute(delete(KnownAnswer).filter_by(project_id=project.id, item_id=item_id, practice=True))


def add(project: Project, actor: Member | None, item_id: int, label: int, note: str = "") -> None:
    if not 0 <= label < len(project.label_list):
        raise InputError("Choose the answer that annotators should give.")
    if len(note) > MAX_NOTE:
        raise InputError(f"An explanation has at most {MAX_NOTE} characters.")
    with writing():
        projects.touch(project)
        if item(project, item_id) is None:
            raise NotFound("There is no such tweet in this project.")
        if len(exercises(project)) >= MAX_EXERCISES:
            raise InputError(f"A practice round has at most {MAX_EXERCISES} tweets.")
        adjudication.decide(project, actor, item_id, project.labels[label].name)
        db.session.merge(
            KnownAnswer(item_id=item_id, project_id=project.id, practice=True, note=note.strip())
        )
        audit.record(project, actor, "settings", f"Put item {item_id} in the practice round.")


def remove(project: Project, actor: Member, item_id: int) -> None:
    with writing():
        if item(project, item_id) is None:
            raise NotFound("There is no such tweet in this project.")
        _delete(project, item_id)
        audit.record(project, actor, "settings", f"Took item {item_id} out of practice.")


def finish(member: Member) -> None:
    with writing():
        member.practised_at = member.practised_at or time.time()
