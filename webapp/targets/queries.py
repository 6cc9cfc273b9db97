"""Targets, and the items that change when their aliases do."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import exists, func, select, update

from webapp.corpus import corpus
from webapp.db import bulk
from webapp.db.batching import Ids, batches
from webapp.db.database import db, writing
from webapp.db.scanning import among, integers
from webapp.db.tables.corpus import Item
from webapp.db.tables.labelling import Decision, Tally, Vote
from webapp.db.tables.projects import Project
from webapp.gold import tallies

_IS_LABELLED = exists().where(Tally.item_id == Item.id, (Tally.votes > 0) | Tally.label.is_not(None))


def texts(sorted_ids: Ids) -> Iterator[Sequence[str]]:
    for batch in batches(sorted_ids):
        yield db.session.scalars(select(Item.text).where(among(Item.id, batch)).order_by(Item.id)).all()


def sample(project: Project, size: int) -> tuple[Sequence[Any], int]:
    """Items spread evenly over the corpus, and how many each stands for."""
    ids = range(corpus.first_id(project), project.last_item_id + 1)
    step = -(-len(ids) // size) or 1
    query = select(Item.id, Item.fingerprint, Item.text, Item.target_id, Item.retired)
    query = query.add_columns(_IS_LABELLED.label("labelled"))
    return db.session.execute(query.where(among(Item.id, ids[::step]), Item.post_id > 0)).all(), step


def item_counts(project: Project) -> dict[int, int]:
    """By target id."""
    query = select(Item.target_id, func.count()).where(corpus.has_item(project), ~Item.retired)
    return dict(integers(query.where(Item.target_id.is_not(None)).group_by(Item.target_id)).T.tolist())


def has_labels(project: Project, target_id: int) -> bool:
    voted = exists().where(Vote.item_id == Item.id, Vote.label.is_not(None))
    decided = exists().where(Decision.item_id == Item.id, ~Decision.undone)
    query = select(Item.id).where(corpus.has_item(project), Item.target_id == target_id, voted | decided)
    return db.session.scalar(query.limit(1)) is not None


def count_labelled(item_ids: Ids) -> int:
    return db.session.scalar(select(func.count()).where(among(Item.id, item_ids), _IS_LABELLED)) or 0


def copy_items(originals: Ids, target_ids: Sequence[int | None], first_id: int) -> None:
    """New items with the originals' texts. They start out unmatched, so that nothing uses them yet."""
    query, written = select(Item.id, Item.fingerprint, Item.post_id, Item.text), 0
    for batch in batches(originals):
        found = {item: copied for item, *copied in db.session.execute(query.where(among(Item.id, batch)))}
        size, copied = len(batch), zip(*map(found.__getitem__, batch), strict=True)
        columns: dict[str, Sequence[Any]] = dict(zip(("fingerprint", "post_id", "text"), copied, strict=True))
        columns["id"] = list(range(first_id + written, first_id + written + size))
        columns["target_id"] = target_ids[written : written + size]
        bulk.insert_columns("items", columns | {"retired": [1] * size, "unmatched": [1] * size})
        written += size


def set_unmatched(project: Project, item_ids: Ids, unmatched: bool) -> None:
    statement = update(Item).values(retired=unmatched or Item.excluded.is_not(None), unmatched=unmatched)
    for batch in batches(item_ids, 2 * tallies.BATCH):
        with writing(background=True, keep_loaded=True):
            tallies.lock_to_rejudge(project, batch)
            db.session.connection().execute(statement.where(among(Item.id, batch)))
            tallies.rejudge(project, tallies.existing(batch))
