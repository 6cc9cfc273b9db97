"""Marks the posts that the rules in force cover, and retires the items that have no other post.

The marks are derived from the rules alone, so undoing is the same work and running it again is safe. A
retired item keeps its key and its clock, so the other items' chances stay as they were, and so do its own
when it comes back. Only the holder of the corpus mutex may call `apply`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import bindparam, func, select, update

from labeling.arrays import distinct
from webapp.corpus import corpus
from webapp.db import summaries
from webapp.db.batching import Ids, batches
from webapp.db.database import db, writing
from webapp.db.scanning import among, scan, scan_among
from webapp.db.tables.corpus import Exclusion, Item, Post
from webapp.db.tables.labelling import Claim
from webapp.db.tables.projects import Project
from webapp.exclusions.rules import Coverage, Rule, marked
from webapp.gold import tallies
from webapp.models import models
from webapp.projects import projects, stamps
from webapp.runner.registry import Progress
from webapp.sampling import stream
from webapp.voting.queries import claims

IN_FORCE, UNDONE, ERASED = "in force", "undone", "erased"
KIND = "exclusions"
_UNDER_WAY = "under way"
_POSTS_AT_ONCE = 1000


def in_force(project: Project) -> Sequence[Exclusion]:
    query = select(Exclusion).filter_by(project_id=project.id, status=IN_FORCE).order_by(Exclusion.id)
    return db.session.scalars(query.execution_options(populate_existing=True)).all()


def edition(project: Project) -> str:
    """Changes whenever the marks may have. It is empty in a project that never excluded a post."""
    return summaries.stamp_of(project.whole, KIND) or ""


def is_behind(project: Project) -> bool:
    applied = edition(project)
    return bool(applied or in_force(project)) and applied != _stamp(project)


def _stamp(project: Project) -> str:
    return f"{stamps.of(project, 'corpus', 'posts')} {hash(tuple(row.id for row in in_force(project)))}"


def apply(project: Project, progress: Progress = lambda *_: None) -> None:
    db.session.refresh(project := project.whole)
    _apply(project, progress, 0)


def apply_to_newest(project: Project, after: int, any_repeated: bool) -> Ids:
    """After an import that only added the posts after this number, to a project that was not behind.

    Returns the items that came or went, which the caller lines up.
    """
    db.session.refresh(project)
    # A post comes back from an excluded import when another has it too.
    reaches_back = any_repeated and any(row.rule["import_id"] for row in in_force(project))
    return _apply(project, lambda *_: None, 0 if reaches_back else after)


def _apply(project: Project, progress: Progress, after: int) -> Ids:
    rows, applied = in_force(project), summaries.get(project, KIND)
    if not (rows or applied or corpus.has_items_without_posts(project)):
        return np.empty(0, np.int64)
    progress(0.1, "Finding the posts")
    stamp, base = _stamp(project), project.id_base + after
    rules, accounts = [Rule.from_json(row.rule) for row in rows], applied and applied.data
    coverage = Coverage(project, rules, after, accounts or ())
    if after and coverage.accounts != accounts:
        return _apply(project, progress, 0)
    posts, items = corpus.post_items(project, with_excluded=True, after=base)
    out, counts = coverage.of(rules, marked(project, posts, after))
    was_out = marked(project, corpus.excluded_posts(project, base), after)
    summaries.put(project, KIND, None, _UNDER_WAY)

    progress(0.3, "Updating items")
    is_unmatched, is_excluded = (func.coalesce(flag, False) for flag in (Item.unmatched, Item.excluded))
    query = select(Item.id, Item.post_id, Item.retired, is_unmatched, is_excluded)
    query = query.where(Item.id <= project.last_item_id, Item.post_id > 0)
    if after:  # The other items of these posts have an earlier post that counts.
        lacks_posts = (Item.post_id > base) | is_excluded | (Item.retired & ~is_unmatched)
        found = scan_among(query.where(lacks_posts), distinct(items))
    else:
        found = scan(query, base)
    ids, shown, was_retired, unmatched, was_excluded = found
    stays = ~out[posts - base] & np.isin(items, ids)
    first = np.full(len(ids), np.iinfo(np.int64).max)
    np.minimum.at(first, np.searchsorted(ids, items[stays]), posts[stays])
    has_posts, has_counted = np.isin(ids, items), first <= project.last_post_id
    excluded = has_posts & ~has_counted
    retired = np.where(has_posts, excluded | (unmatched > 0), was_retired > 0)
    # An item shows the author, time and region of a post that counts.
    is_gone = ~np.isin(shown, posts[~out[posts - base]])
    moves = has_counted & (first != shown) & (is_gone | np.isin(first - base, np.flatnonzero(was_out)))
    _show_other_posts(project, np.column_stack([ids, first])[moves])
    changes = (retired != was_retired) | (excluded != was_excluded)
    for state in ((True, True), (True, False), (False, False)):
        _mark_items(project, ids[changes & (retired == state[0]) & (excluded == state[1])], *state)

    progress(0.6, "Updating posts")
    for value, which in ((True, out & ~was_out), (None, was_out & ~out)):
        for batch in batches(np.flatnonzero(which) + base, _POSTS_AT_ONCE):
            _execute(update(Post).where(among(Post.id, batch)).values(excluded=value))
    totals = {row: n + (row.posts if after else 0) for row, n in zip(rows, counts, strict=True)}
    if recounted := [{"row": row.id, "posts": n} for row, n in totals.items() if row.posts != n]:
        _execute(update(Exclusion).where(Exclusion.id == bindparam("row")), recounted)

    progress(0.8, "Lining up the items")
    interrupted = applied is not None and applied.stamp == _UNDER_WAY
    if after or interrupted or changes.any() or moves.any() or (out != was_out).any():
        with writing():
            projects.touch(project)
        if not after:
            stream.line_up(project)
    # Items that come back need predictions, and labelled ones that go must leave the model.
    if interrupted or (not after and (changes & ~retired).any()) or tallies.existing(ids[changes].tolist()):
        models.outdate(project)
    summaries.put(project, KIND, coverage.accounts, stamp)
    return ids[changes]


def _execute(statement: Any, rows: list[dict[str, Any]] | None = None) -> None:
    with writing(background=True, keep_loaded=True):
        db.session.connection().execute(statement, rows)


def _show_other_posts(project: Project, pairs: Ids) -> None:
    for batch in batches(pairs, 2 * tallies.BATCH):
        item_ids, rows = (
            [item for item, _ in batch],
            [{"item": item, "post_id": post} for item, post in batch],
        )
        with writing(background=True, keep_loaded=True):
            tallies.lock_to_rejudge(project, item_ids)
            _execute(update(Item).where(Item.id == bindparam("item")), rows)
            tallies.rejudge(project, tallies.existing(item_ids))


def _mark_items(project: Project, item_ids: Ids, retired: bool, excluded: bool) -> None:
    for batch in batches(item_ids, 2 * tallies.BATCH):
        with writing(background=True, keep_loaded=True):
            tallies.lock_to_rejudge(project, batch)
            _execute(
                update(Item).where(among(Item.id, batch)).values(retired=retired, excluded=excluded or None)
            )
            if retired:
                end_claims(project, batch)
            tallies.rejudge(project, tallies.existing(batch))


def end_claims(project: Project, item_ids: Sequence[int]) -> None:
    """So that these items leave the annotators' screens. A vote that is on its way is still stored."""
    query = select(Claim.id, Claim.item_id, Claim.status).where(among(Claim.item_id, item_ids))
    claims.expire(
        project, [claim for claim in db.session.execute(query) if claim.status == "held"], float("inf")
    )
