"""Removes what an unfinished or unwanted import wrote."""

import numpy as np
from sqlalchemy import delete, exists, select

from webapp.corpus import corpus, import_records
from webapp.db import batching, bulk
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.query import Query
from webapp.db.schema import all_tables
from webapp.db.tables.corpus import Item, Target
from webapp.db.tables.labelling import Vote
from webapp.db.tables.people import ApiToken, Link, Member
from webapp.db.tables.projects import ID_BITS, Project
from webapp.gold import tallies
from webapp.sampling import strata

_BATCH = 1000
_LABELLED_BY_OTHERS = Query(f"""
    SELECT v.item_id FROM votes v WHERE v.item_id IN :items AND v.label IS NOT NULL
      AND {tallies.published("v")} AND coalesce(v.import_id, 0) != :own
    UNION SELECT d.item_id FROM decisions d WHERE d.item_id IN :items AND NOT d.undone
      AND {tallies.published("d")} AND coalesce(d.import_id, 0) != :own""")
_LABELLED_BY = Query("""
    SELECT item_id FROM votes WHERE project_id = :project AND import_id = :own
    UNION SELECT item_id FROM decisions WHERE project_id = :project AND import_id = :own""")
_EMPTY = Query("""
    UPDATE items SET retired = TRUE, unmatched = NULL, text = '', post_id = 0, target_id = NULL
    WHERE id IN :items""")
_RETIRE = Query("UPDATE items SET retired = TRUE WHERE id IN :items")
_DEPENDANTS = [
    Query(f"DELETE FROM {table} WHERE item_id IN :items")
    for table in ("claims", "tallies", "flags", "known_answers", "votes", "decisions")
]
_REPOINT = Query(
    "UPDATE items SET post_id = :post WHERE id = :item AND post_id > :after AND post_id <= :last"
)
_UNLINK = Query("DELETE FROM post_items WHERE post_id = :post AND item_id = :item")


def sweep(project: Project) -> None:
    """Delete what unfinished work left past the watermarks. Only for the holder of the corpus lane."""
    db.session.refresh(project)
    end = project.id_base + (1 << ID_BITS) - 1
    delete_posts(project.last_post_id, end)
    _delete_range("items", "id", project.last_item_id, end)
    strata.sweep(project)
    for record in import_records.listed(project):
        if record.status == "running":
            delete_labels(project, record.id)
            problem = {"message": "It was interrupted, and nothing was added."}
            import_records.change(record.id, status="draft" if record.uploads else "failed", problem=problem)


def _delete_range(name: str, column: str, after: int, last: int) -> None:
    table = all_tables().tables[name]
    bulk.delete_in_batches(table, column, table.c[column].between(after + 1, last))


def delete_posts(after: int, last: int) -> None:
    _delete_range("posts", "id", after, last)
    _delete_range("post_items", "post_id", after, last)


def delete_labels(project: Project, import_id: int) -> None:
    for table in (all_tables().tables[name] for name in ("votes", "decisions")):
        own = (table.c.project_id == project.id) & (table.c.import_id == import_id)
        if first := db.session.scalar(select(table.c.id).where(own).order_by(table.c.id).limit(1)):
            bulk.delete_in_batches(table, "id", own & (table.c.id >= first))


def labelled_by(project: Project, import_id: int) -> Ids:
    return _LABELLED_BY.columns(project=project.id, own=import_id)[0]


def count_labelled_by_others(item_ids: Ids, import_id: int) -> int:
    return sum(
        len(_LABELLED_BY_OTHERS(items=batch, own=import_id).all())
        for batch in batching.batches(item_ids, _BATCH)
    )


def empty_items(item_ids: Ids, import_id: int) -> None:
    """An item that got a vote at the last moment is only retired, so that the vote keeps its text."""
    for batch in batching.batches(np.sort(item_ids), _BATCH):
        with writing(background=True, keep_loaded=True):
            tallies.lock(batch)
            voted = set(_LABELLED_BY_OTHERS(items=batch, own=import_id).scalars())
            _RETIRE(items=list(voted))
            for statement in (_EMPTY, *_DEPENDANTS):
                statement(items=[item for item in batch if item not in voted])


def repoint(pairs: Ids, after: int, last: int) -> None:
    """Items whose first post lies in the range get another. `pairs` has rows of post id and item id."""
    for batch in batching.batches(pairs, _BATCH):
        with writing(background=True, keep_loaded=True):
            _REPOINT.many(
                [{"post": post, "item": item, "after": after, "last": last} for post, item in batch]
            )


def unlink(pairs: Ids) -> None:
    for batch in batching.batches(pairs, _BATCH):
        with writing(background=True, keep_loaded=True):
            _UNLINK.many([{"post": post, "item": item} for post, item in batch])


def delete_unused(project: Project, target_ids: list[int], member_ids: list[int]) -> None:
    """Of the targets and members that an import brought, those that nothing else has come to need."""
    used = select(Item.target_id).where(Item.id.between(corpus.first_id(project), project.last_item_id))
    unused = set(target_ids).difference(db.session.scalars(used.distinct()) if target_ids else ())
    with writing(keep_loaded=True):
        db.session.execute(delete(Target).where(Target.id.in_(unused)))
    idle = [~exists().where(table.member_id == Member.id) for table in (Vote, ApiToken, Link)]
    for batch in batching.batches(np.array(member_ids), _BATCH):
        with writing(background=True, keep_loaded=True):
            db.session.execute(delete(Member).where(Member.id.in_(batch), Member.user_id.is_(None), *idle))
