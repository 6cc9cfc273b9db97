"""Targets, and the items that change when their aliases do."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Row

from webapp.corpus import corpus
from webapp.db import batching, bulk
from webapp.db.batching import Ids
from webapp.db.database import writing
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold import tallies

_TEXTS = Query("SELECT id, text FROM items WHERE id IN :items ORDER BY id")
_SAMPLE = Query("""
    SELECT i.id, i.fingerprint, i.text, i.target_id, i.retired,
           coalesce(t.votes, 0) > 0 OR t.label IS NOT NULL AS labelled
    FROM items i LEFT JOIN tallies t ON t.item_id = i.id WHERE i.id IN :items AND i.post_id > 0""")
_COUNTS = Query("""
    SELECT coalesce(target_id, 0), count(*)
    FROM items WHERE id > :after AND id <= :last AND NOT retired GROUP BY 1""")
_LABELLED = Query("""
    SELECT 1 FROM items i WHERE i.id > :after AND i.id <= :last AND i.target_id = :target AND (
        EXISTS (SELECT 1 FROM votes v WHERE v.item_id = i.id AND v.label IS NOT NULL)
        OR EXISTS (SELECT 1 FROM decisions d WHERE d.item_id = i.id AND NOT d.undone)) LIMIT 1""")
_ORIGINALS = Query("SELECT id, fingerprint, post_id, text FROM items WHERE id IN :items")
_SET_UNMATCHED = Query("UPDATE items SET retired = :unmatched, unmatched = :unmatched WHERE id IN :items")
_COUNT_LABELLED = Query(
    "SELECT count(*) FROM tallies WHERE item_id IN :items AND (votes > 0 OR label IS NOT NULL)"
)


def texts(sorted_ids: Ids) -> Iterator[list[str]]:
    for batch in batching.batches(sorted_ids):
        yield [text for _, text in _TEXTS(items=batch).all()]


def sample(project: Project, size: int) -> tuple[Sequence[Row[Any]], float]:
    """Items spread evenly over the corpus, and how many each stands for."""
    ids = range(corpus.first_id(project), project.last_item_id + 1)
    step = -(-len(ids) // size) or 1
    return _SAMPLE(items=list(ids[::step])).all(), step


def item_counts(project: Project) -> dict[int, int]:
    """By target id; 0 stands for no target."""
    return dict(_COUNTS.columns(after=project.id_base, last=project.last_item_id).T.tolist())


def has_labels(project: Project, target_id: int) -> bool:
    return _LABELLED(after=project.id_base, last=project.last_item_id, target=target_id).first() is not None


def count_labelled(item_ids: Ids) -> int:
    return sum(_COUNT_LABELLED(items=batch).scalar_one() for batch in batching.batches(item_ids))


def copy_items(originals: Ids, target_ids: Sequence[int | None], first_id: int) -> None:
    """New items with the originals' texts. They start out unmatched, so that nothing uses them yet."""
    written = 0
    for batch in batching.batches(originals):
        found = {row.id: row for row in _ORIGINALS(items=batch).all()}
        size = len(batch)
        columns = {
            name: [getattr(found[item], name) for item in batch]
            for name in ("fingerprint", "post_id", "text")
        }
        columns["id"] = list(range(first_id + written, first_id + written + size))
        columns["target_id"] = list(target_ids[written : written + size])
        bulk.insert_columns("items", columns | {"retired": [1] * size, "unmatched": [1] * size})
        written += size


def set_unmatched(project: Project, item_ids: Ids, unmatched: bool) -> None:
    for batch in batching.batches(item_ids, 2 * tallies.BATCH):
        with writing(background=True, keep_loaded=True):
            tallies.lock(batch)
            _SET_UNMATCHED(items=batch, unmatched=unmatched)
            tallies.rejudge(project, tallies.existing(batch))
