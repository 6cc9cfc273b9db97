"""Moves the inbox into the corpus, as additions to one import for each collector.

A post leaves the inbox only after it has been published. If a kill comes between the two, the importer knows
it the second time.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
from sqlalchemy import bindparam, delete, exists, select, update
from sqlalchemy.orm import aliased

from labeling.corpus.hashes import combine
from labeling.corpus.intake import NoPosts
from labeling.corpus.options import Options
from labeling.corpus.post_batch import tidy
from webapp.collecting import collectors, inbox
from webapp.db.batching import batches
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.collecting import CollectedPost, Collector, InboxPost
from webapp.db.tables.corpus import Item, Post, PostItem
from webapp.db.tables.projects import Project
from webapp.exclusions.erased import Erased
from webapp.runner import job_queue
from webapp.runner.registry import Progress

JOB = "add-collected"
AT_ONCE = 50_000
REST_FACTOR, LEAST_REST_SECONDS, LONGEST_REST_SECONDS = 10, 60, 1800
_PAGE = 500


def _ready(collector_id: int) -> Any:
    """An edit waits until its earlier text is erased, or the post would count twice meanwhile."""
    old = aliased(CollectedPost)
    has_old = exists().where(
        old.collector_id == collector_id, old.id_hash == CollectedPost.id_hash, old.unerased.is_not(None)
    )
    columns = (
        InboxPost.id,
        InboxPost.collected_id,
        InboxPost.is_edit,
        CollectedPost.id_hash,
        CollectedPost.text_hash,
    )
    query = select(*columns).join(CollectedPost, CollectedPost.id == InboxPost.collected_id)
    return query.where(InboxPost.collector_id == collector_id, ~has_old).order_by(InboxPost.id)


def has_posts(collector: Collector) -> bool:
    return db.session.execute(_ready(collector.id).limit(1)).first() is not None


def is_due(project: Project, own: Sequence[Collector]) -> bool:
    """A backlog, as from a full folder, rests only as long as it worked."""
    if not (filled := [each for each in own if has_posts(each)]):
        return False
    if not job_queue.rests(project.id, JOB, REST_FACTOR, LEAST_REST_SECONDS, LONGEST_REST_SECONDS):
        return True
    return not job_queue.rests(project.id, JOB, 1) and any(inbox.size(each.id) >= AT_ONCE for each in filled)


def move(project: Project, progress: Progress) -> dict[str, Any]:
    """The job's work."""
    moved = [_move(project, each, progress) for each in collectors.listed(project, with_removed=True)]
    return {"posts": sum(moved), "behind": AT_ONCE in moved}


def _move(project: Project, collector: Collector, progress: Progress) -> int:
    from webapp.imports import adding
    from webapp.imports.queries import project_index

    rows: list[tuple[int, ...]] = []
    edits: dict[int, str] = {}
    query = _ready(collector.id).add_columns(InboxPost.record)
    with TemporaryDirectory() as folder:
        with (file := Path(folder, "collected.jsonl")).open("wb") as out:
            while page := db.session.execute(
                query.where(InboxPost.id > (rows[-1][0] if rows else 0)).limit(
                    min(10 * _PAGE, AT_ONCE - len(rows))
                )
            ).all():
                out.writelines(row.record + b"\n" for row in page)
                edits |= {row.collected_id: orjson.loads(row.record)["text"] for row in page if row.is_edit}
                rows += [tuple(row)[:5] for row in page]
        if not rows:
            return 0
        inbox_ids, collected_ids, is_edit, id_hashes, text_hashes = np.array(rows, np.int64).T.copy()
        fingerprints = combine(id_hashes, text_hashes)
        if edits:
            Erased.readmit(project, fingerprints[is_edit > 0])
        with suppress(NoPosts):  # They would be turned away again, and hold up all that follows.
            adding.add(project, [file], collectors.title_of(collector), Options(decode=False), progress)
    db.session.refresh(project)
    post_of = project_index.posts_with(project, fingerprints)
    placed = dict(zip(collected_ids.tolist(), map(post_of.get, fingerprints.tolist()), strict=True))
    _reword({placed[row]: text for row, text in edits.items() if placed[row]})
    for batch in batches(np.column_stack([inbox_ids, collected_ids]), _PAGE):
        with writing(background=True, keep_loaded=True):
            execute = db.session.connection().execute
            places = [{"row": row, "post_id": placed[row]} for _, row in batch]
            execute(update(CollectedPost).where(CollectedPost.id == bindparam("row")), places)
            execute(delete(InboxPost).where(among(InboxPost.id, [each for each, _ in batch])))
    return len(rows)


def _reword(texts: dict[Any, str]) -> None:
    """An edit of only links, case or spacing leaves the same post and items, and so their votes."""
    stored = db.session.execute(select(Post.id, Post.text).where(among(Post.id, list(texts)))).all()
    for post, old in stored:
        if (new := tidy([texts[post]])[0]) != old:
            items = select(PostItem.item_id).filter_by(post_id=post)
            with writing(background=True, keep_loaded=True):
                execute = db.session.connection().execute
                execute(update(Post).filter_by(id=post).values(text=new, link_words=None))
                execute(update(Item).where(Item.id.in_(items), Item.text == old).values(text=new))
