"""The job that looks for new aliases. It reads the newest texts of a large corpus, and a part of the rest."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import BigInteger, cast, func, select

from labeling.arrays import Flags, Floats
from labeling.assignment import random_keys
from labeling.corpus.copies import RETWEET
from training.suggestions import Suggestion, Texts, suggest
from webapp.corpus import authorship, corpus
from webapp.db import summaries
from webapp.db.batching import Ids, batches
from webapp.db.database import db
from webapp.db.scanning import among, integers, scan
from webapp.db.tables.corpus import Item, Post, PostItem
from webapp.db.tables.projects import Project
from webapp.runner.registry import Progress
from webapp.targets import suggestions, targets

NEWEST_READ, EARLIER_READ = 20_000, 60_000
MOST_A_TARGET = 8
_RECENT_SHARE = 0.2
_UNDATED = -(2**62)


class _Read(NamedTuple):
    """A row for each distinct text that is read, by its earliest post, in order of time."""

    post_ids: Ids
    time: Ids
    posts: Ids
    stands_for: Floats  # how many texts
    is_recent: Flags


def refresh(project: Project, progress: Progress) -> None:
    stamp, in_force = suggestions.stamp(project), suggestions.exclusions_in_force(project)
    db.session.refresh(project)
    known, rows, estimated = corpus.targets(project), [], False
    progress(0.1, "Reading the posts")
    if known and len((read := _choose(project)).post_ids):
        about, follows_aliases = _targets(project, read.post_ids, [target.id for target in known])
        texts = Texts(*_texts(project, read.post_ids), about, read.is_recent)
        progress(0.6, "Comparing the targets' words")
        dismissed = [set(target.dismissed or ()) for target in known]
        found = suggest(texts, corpus.as_aliases(known), project.language, dismissed, MOST_A_TARGET)
        rows = [
            _evidence(each, read, texts, follows_aliases) | {"target": known[each.target].id}
            for each in found
        ]
        estimated = bool((read.stands_for > 1).any())
    stored = {"suggestions": rows, "estimated": estimated, "exclusions": in_force}
    summaries.put(project.whole, suggestions.KIND, stored, stamp)


def _choose(project: Project) -> _Read:
    # The posts of one text have the same items.
    live = select(func.min(PostItem.item_id)).join(Item, Item.id == PostItem.item_id)
    item = live.where(PostItem.post_id == Post.id, ~Item.retired).scalar_subquery()
    query = select(Post.id, func.coalesce(item, 0), func.coalesce(cast(Post.time, BigInteger), _UNDATED))
    counted = query.where(Post.id <= project.last_post_id, Post.excluded.is_(None))
    ids, items, times = scan(counted, project.id_base)
    order = np.flatnonzero(items)[np.argsort(times[items > 0], kind="stable")]
    _, first, posts = np.unique(items[order], return_index=True, return_counts=True)
    rows, posts = order[np.sort(first)], posts[np.argsort(first)]
    cut = len(rows) - min(int(_RECENT_SHARE * len(rows)), NEWEST_READ)
    earlier = np.sort(np.argsort(random_keys(ids[rows[:cut]], 0))[:EARLIER_READ])
    chosen = np.concatenate([earlier, np.arange(cut, len(rows))])
    own = times[rows[chosen]]
    # A file's order says nothing about posts of one time, or of none.
    is_recent = own > times[rows[cut - 1]] if cut else np.zeros(0, bool)
    return _Read(
        ids[rows[chosen]],
        own,
        posts[chosen],
        np.where(chosen < cut, max(cut / EARLIER_READ, 1), 1.0),
        is_recent,
    )


def _targets(project: Project, post_ids: Ids, target_ids: list[int]) -> tuple[Flags, Flags]:
    """By post: which targets it is about, and whether aliases decide that."""
    query = select(PostItem.post_id, Item.id, func.coalesce(Item.target_id, 0))
    query = query.join(Item, Item.id == PostItem.item_id).where(~Item.retired)
    parts = [integers(query.where(among(PostItem.post_id, batch))) for batch in batches(np.sort(post_ids))]
    posts, items, targeted = np.concatenate(parts, axis=1)
    order = np.argsort(post_ids)
    rows, is_known = order[np.searchsorted(post_ids, posts, sorter=order)], np.isin(targeted, target_ids)
    about = np.zeros((len(post_ids), len(target_ids)), bool)
    about[rows[is_known], np.searchsorted(target_ids, targeted[is_known])] = True
    by_alias = posts[~targets.named_by_column(project, items)]
    return about, np.isin(post_ids, by_alias)


def _texts(project: Project, post_ids: Ids) -> tuple[list[str], Ids]:
    """Texts and their authors' numbers, which are negative where the author is unknown."""
    found: dict[int, str] = {}
    for batch in batches(np.sort(post_ids)):
        found.update(db.session.execute(select(Post.id, Post.text).where(among(Post.id, batch))).all())
    texts = [found.get(post, "") for post in post_ids.tolist()]
    authors, numbers = authorship.read(project), defaultdict[str, int](count().__next__)

    def number_of(row: int, code: int) -> int:
        # A retweet speaks for the account that wrote it.
        if prefix := RETWEET.match(texts[row]):
            return numbers[authorship.name_key(prefix[0].rpartition("@")[2].rstrip(": "))]
        return -1 - row if code == authorship.NOBODY else numbers[authorship.name_key(authors.shown(code))]

    codes = authors.of(post_ids - project.id_base).tolist()
    return texts, np.array(list(map(number_of, count(), codes)), np.int64)


def _evidence(found: Suggestion, read: _Read, texts: Texts, follows_aliases: Flags) -> dict[str, Any]:
    rows = found.rows
    weight, own, authors = read.stands_for[rows], texts.about[rows, found.target], texts.author[rows]
    added, dated = ~own & follows_aliases[rows], read.time[rows][read.time[rows] != _UNDATED]
    others = ~own & texts.about[rows].any(axis=1)
    return {
        "term": found.term,
        "trend": found.trend,
        "texts": round(weight.sum()),
        "with_target": round(weight @ own),
        "with_others": round(weight @ others),
        "authors": len(np.unique(authors)) if (authors >= 0).all() else None,
        "adds": round(weight @ (added * read.posts[rows])),
        "since": float(dated[0]) if len(dated) else None,
        # The newest that it would add shows best what accepting it means.
        "example": read.post_ids[rows[added] if added.any() else rows][-1],
    }
