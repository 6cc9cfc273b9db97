"""Rewrites items' tallies from their votes, claims and decisions.

Everything that changes one of those ends in `rejudge`, the click included. Nothing is counted up or down in
place, so tallies cannot drift from the votes, and running it again is always safe.
"""

import functools
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select

from labeling.consensus.verdict import Rule
from labeling.votes import Votes
from webapp.db.database import db, on_postgres, writing
from webapp.db.query import Query
from webapp.db.scanning import among
from webapp.db.tables.labelling import Tally
from webapp.db.tables.projects import Project
from webapp.gold import crowd_weights
from webapp.gold.counting import in_force, standing
from webapp.gold.deriving import SOURCES, Tallies, derive, free_slots

BATCH = 150


class _Ballot(NamedTuple):
    """All that one item's tally depends on, besides the project's rule and weights."""

    answers: tuple[tuple[int | None, bytes | None], ...]  # each annotator's label or skip, and their weights
    decided: int
    source: str


_LOCK = Query("SELECT id FROM items WHERE id IN :items ORDER BY id FOR NO KEY UPDATE")
_TRY_LOCK = Query("SELECT id FROM items WHERE id = :item FOR NO KEY UPDATE SKIP LOCKED")
_VOTES = Query(f"""
    SELECT v.item_id, v.member_id, v.label, m.evidence FROM votes v JOIN members m ON m.id = v.member_id
    WHERE v.item_id IN :items AND {standing("v")} AND NOT m.excluded ORDER BY v.id""")
# Adding '' to the status keeps the planner on the item's few claims, and off the index of all held ones.
_ITEMS = Query(f"""
    SELECT i.id, i.retired, p.region, t.status, t.opened, t.free, t.queued,
           coalesce(d.label, -1) AS decided, coalesce(d.source, 'consensus') AS source,
           (SELECT count(*) FROM claims c JOIN members m ON m.id = c.member_id
            WHERE c.item_id = i.id AND c.status || '' = 'held' AND c.stream IN ('sample', 'uncertain')
              AND NOT m.excluded) AS held
    FROM items i
    LEFT JOIN posts p ON p.id = i.post_id
    LEFT JOIN tallies t ON t.item_id = i.id
    LEFT JOIN decisions d ON d.item_id = i.id AND {in_force("d")}
    WHERE i.id IN :items""")
_FIELDS = ("project_id", *Tallies._fields, "opened", "free", "queued", "region")
_SAVE = Query(f"""
    INSERT INTO tallies (item_id, {", ".join(_FIELDS)}) VALUES (:item_id, :{", :".join(_FIELDS)})
    ON CONFLICT (item_id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _FIELDS)}""")


def queue_time() -> int:
    return time.time_ns() // 1000


def lock(item_ids: Sequence[int]) -> None:
    """On PostgreSQL, whoever changes an item's votes, claims or tally holds the item's row."""
    if on_postgres():
        _LOCK.rows(items=list(item_ids))


def try_lock(item_id: int) -> bool:
    return not on_postgres() or _TRY_LOCK.row(item=item_id) is not None


def existing(item_ids: Sequence[int]) -> list[int]:
    """Those of these items that have a tally."""
    return list(db.session.scalars(select(Tally.item_id).where(among(Tally.item_id, item_ids))))


def rejudge_all(project: Project, item_ids: Iterable[int]) -> None:
    """`rejudge` any number of items, in transactions short enough for labelling to go on."""
    ordered = sorted({int(item) for item in item_ids})
    for start in range(0, len(ordered), BATCH):
        with writing(background=True):
            rejudge(project, ordered[start : start + BATCH])


def rejudge(project: Project, item_ids: Sequence[int], opening: bool = False) -> list[dict[str, Any]]:
    """Rewrite these items' tallies, inside the caller's transaction, and return them.

    `opening` says that they are being handed out for the first time.
    """
    item_ids = [int(item) for item in item_ids]
    lock(item_ids)
    items = _ITEMS.rows(items=item_ids)
    if not items:
        return []
    answers = counted_answers([item.id for item in items])
    ballots = tuple(_Ballot(tuple(answers[item.id].values()), item.decided, item.source) for item in items)
    # A click judges one item, and often one with the same ballot as another just before.
    derived = (_remembered if len(items) == 1 else _derived)(project.rule, crowd_weights.of(project), ballots)
    now = queue_time()
    rows = [
        {"item_id": item.id, "project_id": project.id, "region": item.region}
        | tally
        | _place_in_queue(item, tally, opening, now + number)
        for number, (item, tally) in enumerate(zip(items, derived, strict=True))
    ]
    _SAVE.many(rows)
    return rows


def counted_answers(item_ids: list[int]) -> dict[int, dict[int, tuple[int | None, bytes | None]]]:
    """By item and member: the label, which is None for a skip, and the member's stored weights."""
    answers: dict[int, dict[int, Any]] = {item: {} for item in item_ids}
    for vote in _VOTES.rows(items=item_ids):
        answers[vote.item_id][vote.member_id] = (vote.label, vote.evidence)
    return answers


def _derived(rule: Rule, weights: crowd_weights.Weights, ballots: Sequence[_Ballot]) -> list[dict[str, Any]]:
    answers, decided, sources = zip(*ballots, strict=True)
    cast: list[Any] = [(item, *one) for item, own in enumerate(answers) for one in own if one[0] is not None]
    items, labels = (np.array([vote[part] for vote in cast], np.intp) for part in (0, 1))
    columns = derive(
        Votes(items, np.arange(len(cast)), labels, len(ballots), len(cast), weights.n_labels),
        skips=np.array([sum(label is None for label, _ in own) for own in answers]),
        decided=np.array(decided),
        source=np.array([SOURCES.index(source) for source in sources]),
        crowd=weights.crowd([evidence for *_, evidence in cast]),
        rule=rule,
    ).as_stored()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


_remembered = functools.lru_cache(2048)(_derived)


def _place_in_queue(item: Any, tally: dict[str, Any], opening: bool, now: int) -> dict[str, Any]:
    opened = bool(item.opened or opening)
    free = free_slots(tally["wanted"], tally["votes"], item.retired, item.held)
    queued = None
    if opened and free:
        # A new slot goes to the back of the queue, where annotators who have passed the item meet it again.
        queued = item.queued if item.queued and free <= item.free else now
    return {"opened": opened, "free": free, "queued": queued}
