"""Removes what an unfinished or unwanted import wrote."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import and_, bindparam, case, delete, exists, select, update

from labeling.corpus.copies import NO_TEXT
from labeling.corpus.hashes import combine, hash_texts
from webapp.corpus import corpus, holdings, import_records, lookups
from webapp.db import bulk
from webapp.db.batching import Ids, batches
from webapp.db.database import db, writing
from webapp.db.scanning import among, integers
from webapp.db.schema import all_tables
from webapp.db.tables.corpus import DETACHED, Import, Item, Post, PostItem, Target
from webapp.db.tables.labelling import Claim, Decision, Flag, KnownAnswer, QueueEntry, Tally, Vote
from webapp.db.tables.people import ApiToken, Link, Member
from webapp.db.tables.projects import ID_BITS, Project
from webapp.exclusions import applying
from webapp.gold import tallies
from webapp.imports import rejections
from webapp.imports.queries import additions, imported_labels
from webapp.imports.queries.project_index import BEGINNINGS, IS_TEXTLESS
from webapp.models import sources

_BATCH = 1000


def _execute(statement: Any, rows: list[dict[str, Any]] | None = None) -> None:
    with writing(background=True, keep_loaded=True):
        db.session.connection().execute(statement, rows)


def sweep(project: Project) -> None:
    """Delete what unfinished work left past the last ids. Only for the holder of the corpus mutex."""
    db.session.refresh(project)
    end = project.id_base + (1 << ID_BITS) - 1
    for name, column, last in (
        ("posts", "id", project.last_post_id),
        ("post_items", "post_id", project.last_post_id),
        ("items", "id", project.last_item_id),
    ):
        table = all_tables().tables[name]
        if db.session.scalar(select(exists().where(left := table.c[column].between(last + 1, end)))):
            bulk.delete_in_batches(table, column, left)
    for record in import_records.listed(project, status="running"):
        delete_labels(project, record.id)
        abandon(project, record, {"message": "It was interrupted, and nothing was added."})


def abandon(project: Project, record: Import, problem: dict[str, Any]) -> None:
    """An addition to a series leaves no record, as it may fail every minute."""
    holdings.forget(project, record.id)
    rejections.save(project, record.id, [])
    if record.series:
        import_records.remove(record.id)
    else:
        import_records.change(record.id, status="draft" if record.uploads else "failed", problem=problem)


def delete_labels(project: Project, import_id: int) -> None:
    sources.forget_import(project, import_id)
    for table in (all_tables().tables[name] for name in ("votes", "decisions")):
        own = (table.c.project_id == project.id) & (table.c.import_id == import_id)
        if first := db.session.scalar(select(table.c.id).where(own).order_by(table.c.id).limit(1)):
            bulk.delete_in_batches(table, "id", own & (table.c.id >= first))


def empty_items(project: Project, item_ids: Ids, import_id: int) -> Ids:
    """Returns those that others have labelled. They are only retired, so that the votes keep their texts."""
    retired, kept = {"retired": True, "unmatched": None, "excluded": None}, set()
    emptied = retired | {"text": "", "post_id": 0, "target_id": None}
    for batch in batches(np.sort(item_ids), _BATCH):
        with writing(background=True, keep_loaded=True):
            tallies.lock(batch)
            voted = imported_labels.labelled_by_others(np.array(batch), import_id)
            idle = [item for item in batch if item not in voted]
            _execute(update(Item).where(Item.id.in_(list(voted))).values(retired))
            _execute(update(Item).where(among(Item.id, idle)).values(emptied))
            for table in (Claim, Tally, QueueEntry, Flag, KnownAnswer, Vote, Decision):
                _execute(delete(table).where(among(table.item_id, idle)))
            applying.end_claims(project, list(voted))
        tallies.rejudge_all(project, voted)
        kept |= voted
    return np.array(sorted(kept), np.int64)


def change_first_posts(project: Project, changes: Ids, whole: NDArray[np.bool_]) -> None:
    """Rows of old post, item and new post. An item that had the old one's text takes a `whole` new one's."""
    old_text, new_text = (select(Post.text).where(Post.id == bindparam(name)) for name in ("old", "new"))
    takes_text = and_(bindparam("whole") == 1, Item.text == old_text.scalar_subquery())
    statement = update(Item).where(Item.id == bindparam("item"), Item.post_id == bindparam("old"))
    statement = statement.values(
        post_id=bindparam("new"), text=case((takes_text, new_text.scalar_subquery()), else_=Item.text)
    )
    for batch in batches(np.column_stack([changes, whole]), _BATCH):
        lookups.forget(project, BEGINNINGS)
        _execute(statement, [dict(zip(("old", "item", "new", "whole"), row, strict=True)) for row in batch])
        tallies.rejudge_all(project, tallies.existing([row[1] for row in batch]))


def textless(post_ids: Ids) -> Ids:
    return integers(select(Post.id).where(among(Post.id, post_ids), IS_TEXTLESS))[0]


def remove_texts(project: Project, post_ids: Ids, item_ids: Ids, untargeted: Ids) -> None:
    """Leave these posts and items with only their ids, as a file of labels without text would make them."""
    for batch in batches(post_ids, _BATCH):
        rows = db.session.execute(select(Post.id, Post.external_id).where(among(Post.id, batch))).all()
        texts = [NO_TEXT + external_id for _, external_id in rows]
        hashes = combine(hash_texts(row.external_id for row in rows), hash_texts(texts)).tolist()
        posts = [
            {"id": row.id, "text": text, "context": None, "fingerprint": post_hash}
            for row, text, post_hash in zip(rows, texts, hashes, strict=True)
        ]
        additions.change_texts(project, posts, [])
    without_target = set(untargeted.tolist())
    query = select(Item.id, Item.target_id, Post.text).join(Post, Post.id == Item.post_id)
    for batch in batches(item_ids, tallies.BATCH):
        items = [
            {"id": item, "text": text, "fingerprint": int(hash_texts([text])[0]), "retired": False}
            | {"unmatched": None, "target_id": None if item in without_target else target}
            for item, target, text in db.session.execute(query.where(among(Item.id, batch)))
        ]
        additions.change_texts(project, [], items)


def delete_posts(post_ids: Ids, other_pairs: Ids, kept_for: Ids) -> None:
    """Delete these posts, and part other posts from items: `other_pairs` has rows of post id and item id.

    The first posts of the items `kept_for` are only detached, so that their votes keep an id and a context.
    """
    shown = integers(select(Item.post_id).where(among(Item.id, kept_for)))[0]
    for batch in batches(post_ids, 2 * _BATCH):
        with writing(background=True, keep_loaded=True):
            detached = update(Post).where(among(Post.id, np.intersect1d(batch, shown)))
            _execute(detached.values(fingerprint=DETACHED, excluded=None))
            _execute(delete(Post).where(among(Post.id, np.setdiff1d(batch, shown))))
            _execute(delete(PostItem).where(among(PostItem.post_id, batch)))
    statement = delete(PostItem).filter_by(post_id=bindparam("post"), item_id=bindparam("item"))
    for batch in batches(other_pairs, _BATCH):
        _execute(statement, [{"post": post, "item": item} for post, item in batch])


def delete_unused(project: Project, target_ids: list[int], member_ids: list[int]) -> None:
    """Of the targets and members that imports brought, those that nothing needs and that have no aliases."""
    used = select(Item.target_id).where(corpus.has_item(project))
    unused = {
        target.id for target in corpus.targets(project) if target.id in target_ids and not target.aliases
    }
    unused.difference_update(db.session.scalars(used.distinct()) if unused else ())
    _execute(delete(Target).where(Target.id.in_(list(unused))))
    # An anonymised member stays, so that the same file cannot bring their name back.
    idle = [~exists().where(table.member_id == Member.id) for table in (Vote, ApiToken, Link)]
    for batch in batches(np.array(member_ids), _BATCH):
        _execute(
            delete(Member).where(among(Member.id, batch), Member.user_id.is_(None), ~Member.removed, *idle)
        )
