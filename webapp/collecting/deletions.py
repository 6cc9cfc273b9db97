"""Erases the posts that were deleted or edited at their source, many at a time.

It takes the steps of an author's erasure, but bars no author and spares what is costly to make again. The
marks are cleared last, so a run after an interruption finishes the work.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import func, select, text, update

from labeling.corpus.hashes import combine
from webapp.authors import reach, removal, traces
from webapp.collecting import collectors
from webapp.collecting.inbox import DELETED
from webapp.corpus import column_cache
from webapp.db import erasing
from webapp.db.batching import Ids, batches
from webapp.db.database import db, writing
from webapp.db.scanning import among, integers
from webapp.db.tables.collecting import CollectedPost, Collector
from webapp.db.tables.corpus import Exclusion, Post
from webapp.db.tables.projects import Project
from webapp.exclusions import applying
from webapp.exclusions.erased import RETWEET_OF, Erased
from webapp.projects import projects
from webapp.runner import job_queue
from webapp.runner.registry import Progress
from webapp.sampling import stream

JOB = "erase-deleted"
# Much that is derived from the posts has to be made again afterwards, which the job's own time leaves out.
REST_FACTOR, LEAST_REST_SECONDS, LONGEST_REST_SECONDS = 300, 60, 3600
REASON = "Deleted or edited at their source"
# SQLite uses the partial index only for this very condition.
_UNERASED = text("unerased")


def _marked(own: Sequence[Collector]) -> Any:
    known = CollectedPost
    query = select(known.id, known.id_hash, known.text_hash, known.is_retweet, known.fate == DELETED)
    query = query.add_columns(func.coalesce(known.post_id, 0))
    return query.where(known.collector_id.in_([each.id for each in own]), _UNERASED)


def are_marked(own: Sequence[Collector]) -> bool:
    return db.session.execute(_marked(own).limit(1)).first() is not None


def is_due(project: Project, own: Sequence[Collector]) -> bool:
    rest = (REST_FACTOR, LEAST_REST_SECONDS, LONGEST_REST_SECONDS)
    return are_marked(own) and not job_queue.rests(project.id, JOB, *rest)


def erase(project: Project, progress: Progress) -> dict[str, int]:
    """The job's work."""
    from webapp.imports.queries import project_index

    if not (rows := db.session.execute(_marked(collectors.listed(project, with_removed=True))).all()):
        return {"posts": 0}
    marks, ids, texts, is_retweet, is_deleted, post_ids = np.array(rows, np.int64).T.copy()
    erased, fingerprints = Erased(), combine(ids, texts)
    erased.add("post", fingerprints.tolist())
    # What somebody merely retweeted is another's text, and quotes of it stay.
    erased.add_hashed("text", texts[is_retweet == 0])
    erased.add_hashed("post id", ids[(is_retweet == 0) & (is_deleted > 0)])

    progress(0.1, "Finding the posts")
    # A post whose import was taken back may stay for its votes, and has no fingerprint then.
    found = [*project_index.posts_with(project, fingerprints).values(), *post_ids]
    (own,) = integers(select(Post.id).where(among(Post.id, found)))
    likely = Post.extra.contains(f'"{RETWEET_OF}":"') & ~Post.extra.contains(f'"{RETWEET_OF}":""')
    going = np.union1d(own, reach.retweets(project, erased, likely))
    quoting = reach.quotes(project, erased, going, Post.context.is_not(None))
    progress(0.5, "Erasing")
    erased.save(project)
    removal.change_posts(quoting)
    emptied = _remove(project, erased, going) if len(going) else going
    if len(going) or quoting or post_ids.any():
        column_cache.outdate(project)
        with writing(background=True):
            projects.touch(project)
        applying.apply(project)
        stream.take_in(project, emptied)
        traces.request_pruning_of_vectors(project)
    for batch in batches(np.column_stack([marks, is_deleted]), 1000):
        with writing(background=True, keep_loaded=True):
            # One that was only replaced when this run began may have been deleted since.
            done = among(CollectedPost.id, [row for row, deleted in batch if deleted])
            done |= among(CollectedPost.id, [row for row, _ in batch]) & (CollectedPost.fate != DELETED)
            db.session.connection().execute(
                update(CollectedPost).where(done).values(unerased=None, post_id=None)
            )
            erasing.note_for_next_stop()
    return {"posts": len(going)}


def _remove(project: Project, erased: Erased, going: Ids) -> Ids:
    """Returns the items that had no other post."""
    wordings = set(db.session.scalars(select(Post.text).where(among(Post.id, going))))
    item_ids, shared = reach.items(project, going)
    removal.empty_items(project, item_ids)
    removal.show_other_posts(project, shared, going, wordings)
    traces.remove_from_imports(project, erased, going)
    traces.remove_from_examples(project, wordings)
    traces.remove_derived_texts(project, item_ids)
    removal.delete_posts(going)
    # One line on the page of exclusions counts them all.
    line = {"project_id": project.id, "status": applying.ERASED, "reason": REASON}
    with writing(background=True, keep_loaded=True):
        counted = update(Exclusion).filter_by(**line).values(posts=Exclusion.posts + len(going))
        if not db.session.connection().execute(counted).rowcount:
            db.session.add(Exclusion(**line, rule={}, posts=len(going)))
    return item_ids
