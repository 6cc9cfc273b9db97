"""The rows of exports, a window of ids at a time.

Each window is a read of its own: one long read would make SQLite's log grow for as long as a download takes.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from labeling.arrays import distinct
from webapp.corpus import import_records
from webapp.db import batching
from webapp.db.database import snapshot
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold.tallies import published

Rows = list[tuple[Any, ...]]

_ITEM = "LEFT JOIN posts p ON p.id = i.post_id LEFT JOIN targets g ON g.id = i.target_id"
_SHOWN = "p.external_id, i.text, g.name, p.context"
_GOLD = Query(f"""
    SELECT t.item_id, {_SHOWN}, p.time, t.label, t.best, t.majority, t.confidence, t.votes, t.source
    FROM tallies t JOIN items i ON i.id = t.item_id {_ITEM}
    WHERE t.item_id > :after AND t.item_id <= :last
      AND (:retired OR NOT i.retired) AND (t.label IS NOT NULL OR :everything AND (
        t.best IS NOT NULL OR t.votes > 0 OR EXISTS (
            SELECT 1 FROM votes v WHERE v.item_id = t.item_id AND v.current AND v.label IS NOT NULL
              AND {published("v")})))
    ORDER BY t.item_id""")
_ITEMS = Query(f"SELECT i.id, {_SHOWN} FROM items i {_ITEM} WHERE i.id IN :items")
# A vote that was corrected after the vote `last` still stood at that moment.
_VOTES = Query("""
    SELECT v.id, v.item_id, v.member_id, v.label, v.stream, v.time, v.ms FROM votes v
    WHERE v.project_id = :project AND v.id > :after AND v.id <= :last AND v.label IS NOT NULL
      AND (v.import_id IS NULL OR v.import_id IN :imports)
      AND (v.current OR :last < (
        SELECT min(n.id) FROM votes n
        WHERE n.item_id = v.item_id AND n.member_id = v.member_id
          AND n.claim_id = v.claim_id AND n.id > v.id))
    ORDER BY v.id LIMIT :most""")
_LAST_VOTE = Query("SELECT coalesce(max(id), 0) FROM votes WHERE project_id = :project")
_POSTS = Query("""
    SELECT p.external_id, CASE WHEN :sentences THEN i.text ELSE p.text END, g.name, p.time, p.region, i.id
    FROM post_items l JOIN posts p ON p.id = l.post_id JOIN items i ON i.id = l.item_id
    LEFT JOIN targets g ON g.id = i.target_id
    WHERE l.post_id > :after AND l.post_id <= :last AND p.id > :after AND p.id <= :last AND NOT i.retired
    ORDER BY l.post_id, l.item_id""")
_ANY_CONTEXT = Query("""
    SELECT 1 FROM tallies t JOIN items i ON i.id = t.item_id JOIN posts p ON p.id = i.post_id
    WHERE t.item_id > :after AND t.item_id <= :last AND p.context IS NOT NULL LIMIT 1""")
_MEMBERS = Query("""
    SELECT m.id, m.name, m.excluded, m.exclusion_reason, m.overruled FROM members m
    WHERE m.project_id = :project
      AND EXISTS (SELECT 1 FROM votes v WHERE v.member_id = m.id AND v.current AND v.label IS NOT NULL)""")


class Moment(NamedTuple):
    """Votes are only added, so on SQLite this is enough to read them later as they stood."""

    last_vote: int
    import_ids: list[int]
    voters: Sequence[Any]


def _fetch(query: Query, **parameters: Any) -> Rows:
    with query(**parameters) as result:
        return list(result.cursor.fetchall())


def has_context(project: Project) -> bool:
    return _ANY_CONTEXT(after=project.id_base, last=project.last_item_id).first() is not None


def now(project: Project) -> Moment:
    with snapshot():
        last_vote, voters = _LAST_VOTE.value(project=project.id), _MEMBERS.rows(project=project.id)
        return Moment(last_vote, import_records.published_ids(project), voters)


def gold(project: Project, *, everything: bool = False, retired: bool = False) -> Iterator[Rows]:
    """Item id, post's id, text, target, context, time, label, best, majority, confidence, votes, source."""
    for window in batching.windows(project.id_base, project.last_item_id):
        if rows := _fetch(_GOLD, **window, everything=everything, retired=retired):
            yield rows


def votes(project: Project, moment: Moment) -> Iterator[Rows]:
    """Item id, post's id, text, target, context, member id, label, stream, time and ms, as stored."""
    after, bounds = 0, {"project": project.id, "last": moment.last_vote, "imports": moment.import_ids}
    while votes := _fetch(_VOTES, **bounds, after=after, most=10 * batching.WINDOW):
        # Each item once and in order, which halves the time of a join.
        item_ids = distinct(np.array([vote[1] for vote in votes]))
        shown = {row[0]: row for batch in batching.batches(item_ids) for row in _fetch(_ITEMS, items=batch)}
        for start in range(0, len(votes), batching.WINDOW):
            yield [shown[vote[1]] + vote[2:] for vote in votes[start : start + batching.WINDOW]]
        after = votes[-1][0]


def posts(project: Project, split: Sequence[tuple[int, int]]) -> Iterator[Rows]:
    """Post's id, text, target, time, region and item id. In the `split` ranges, a row is a sentence."""
    edges = sorted({project.id_base, project.last_post_id, *(edge for edges in split for edge in edges)})
    for after, last in pairwise(edges):
        for window in batching.windows(after, last):
            if rows := _fetch(_POSTS, **window, sentences=(after, last) in split):
                yield rows
