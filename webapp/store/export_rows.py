"""The rows of exports, a window of ids at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from webapp.store import corpus
from webapp.store.corpus import Ids
from webapp.store.query import Query
from webapp.store.tables.projects import Project
from webapp.store.tallies import published

Rows = list[tuple[Any, ...]]

_ITEM = "LEFT JOIN posts p ON p.id = i.post_id LEFT JOIN targets g ON g.id = i.target_id"
_SHOWN = "p.external_id, i.text, g.name, p.context"
_GOLD = f"""
    SELECT t.item_id, {_SHOWN}, p.time, t.label, t.best, t.majority, t.confidence, t.votes, t.source
    FROM tallies t JOIN items i ON i.id = t.item_id {_ITEM}"""
_GOLD_IN_WINDOW = Query(f"""{_GOLD}
    WHERE t.item_id > :after AND t.item_id <= :last
      AND (:retired OR NOT i.retired) AND (t.label IS NOT NULL OR :everything AND (
        t.best IS NOT NULL OR t.votes > 0 OR EXISTS (
            SELECT 1 FROM votes v WHERE v.item_id = t.item_id AND v.current AND v.label IS NOT NULL
              AND {published("v")})))
    ORDER BY t.item_id""")
_GOLD_OF = Query(f"{_GOLD} WHERE t.item_id IN :items ORDER BY t.item_id")
_VOTES = Query(f"""
    SELECT v.id, {_SHOWN}, v.member_id, v.label, v.stream, v.time, v.ms
    FROM votes v JOIN items i ON i.id = v.item_id {_ITEM}
    WHERE v.project_id = :project AND v.id > :after AND v.current AND v.label IS NOT NULL AND {published("v")}
    ORDER BY v.id LIMIT :most""")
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


def _fetch(query: Query, **parameters: Any) -> Rows:
    with query(**parameters) as result:
        return list(result.cursor.fetchall())


def has_context(project: Project) -> bool:
    return _ANY_CONTEXT(after=project.id_base, last=project.last_item_id).first() is not None


def voters(project: Project) -> Sequence[Any]:
    return _MEMBERS(project=project.id).all()


def gold(project: Project, *, everything: bool = False, retired: bool = False) -> Iterator[Rows]:
    """Item id, post's id, text, target, context, time, label, best, majority, confidence, votes, source."""
    for window in corpus.windows(project.id_base, project.last_item_id):
        if rows := _fetch(_GOLD_IN_WINDOW, **window, everything=everything, retired=retired):
            yield rows


def gold_of(item_ids: Ids) -> Iterator[Rows]:
    for batch in corpus.batches(item_ids):
        yield _fetch(_GOLD_OF, items=batch)


def votes(project: Project) -> Iterator[Rows]:
    """Vote id, post's id, text, target, context, member id, label, stream, time and ms, in the order cast."""
    after = 0
    while rows := _fetch(_VOTES, project=project.id, after=after, most=corpus.WINDOW):
        yield rows
        after = rows[-1][0]


def posts(project: Project, split: Sequence[tuple[int, int]]) -> Iterator[Rows]:
    """Post's id, text, target, time, region and item id. In the `split` ranges, a row is a sentence."""
    edges = sorted({project.id_base, project.last_post_id, *(edge for edges in split for edge in edges)})
    for after, last in pairwise(edges):
        for window in corpus.windows(after, last):
            if rows := _fetch(_POSTS, **window, sentences=(after, last) in split):
                yield rows
