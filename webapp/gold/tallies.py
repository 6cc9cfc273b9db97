"""Derives where items stand from their votes, claims and decisions.

Everything that changes one of those ends in `rejudge`, the click included. Nothing is counted up or down in
place, so tallies cannot drift from the votes, and running it again is always safe.
"""

import functools
import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from labeling.consensus.verdict import Rule, judge
from labeling.votes import Votes
from webapp.db.database import on_postgres, writing
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold import crowd_weights

BATCH = 150

# For each item, each annotator's label (None for a skip) and stored weights.
Ballots = tuple[tuple[tuple[int | None, bytes | None], ...], ...]


def published(table: str) -> str:
    """SQL for: this vote or decision does not belong to an unfinished import."""
    return (
        f"({table}.import_id IS NULL OR {table}.import_id IN (SELECT id FROM imports WHERE status = 'done'))"
    )


# SQL for: the vote `v` is its annotator's standing answer, or skip, and was not a test of the annotator.
STANDING = f"v.current AND v.stream NOT IN ('repeat', 'check') AND {published('v')}"

_LOCK = Query("SELECT id FROM items WHERE id IN :items ORDER BY id FOR NO KEY UPDATE")
_TRY_LOCK = Query("SELECT id FROM items WHERE id = :item FOR NO KEY UPDATE SKIP LOCKED")
_EXISTING = Query("SELECT item_id FROM tallies WHERE item_id IN :items")
_VOTES = Query(f"""
    SELECT v.item_id, v.member_id, v.label, m.evidence FROM votes v JOIN members m ON m.id = v.member_id
    WHERE v.item_id IN :items AND {STANDING} AND NOT m.excluded ORDER BY v.id""")
_ITEMS = Query(f"""
    SELECT i.id, i.retired, p.region, t.status, t.opened, t.sampled, t.free, t.queued,
           d.label AS decided, d.source,
           (SELECT count(*) FROM claims c JOIN members m ON m.id = c.member_id
            WHERE c.item_id = i.id AND c.status || '' = 'held' AND c.stream IN ('sample', 'uncertain')
              AND NOT m.excluded) AS held
    FROM items i
    LEFT JOIN posts p ON p.id = i.post_id
    LEFT JOIN tallies t ON t.item_id = i.id
    LEFT JOIN decisions d ON d.id = (
        SELECT id FROM decisions WHERE item_id = i.id AND NOT undone AND {published("decisions")}
        ORDER BY source = 'imported', id DESC LIMIT 1)
    WHERE i.id IN :items""")
_FIELDS = (
    *("project_id", "status", "label", "source", "best", "majority", "confidence", "posterior"),
    *("votes", "skips", "wanted", "opened", "sampled", "free", "queued", "region"),
)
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
    return [row.item_id for row in _EXISTING.rows(items=list(item_ids))]


def rejudge_all(project: Project, item_ids: Iterable[int], opening: str | None = None) -> None:
    """`rejudge` any number of items, in transactions short enough for labelling to go on."""
    ordered = sorted({int(item) for item in item_ids})
    for start in range(0, len(ordered), BATCH):
        with writing(background=True):
            rejudge(project, ordered[start : start + BATCH], opening)


def rejudge(project: Project, item_ids: Sequence[int], opening: str | None = None) -> list[dict[str, Any]]:
    """Rewrite these items' tallies, inside the caller's transaction, and return them.

    `opening` names the stream that is handing them out for the first time.
    """
    item_ids = [int(item) for item in item_ids]
    lock(item_ids)
    items = _ITEMS.rows(items=item_ids)
    if not items:
        return []
    answers: dict[int, dict[int, Any]] = {item.id: {} for item in items}
    for vote in _VOTES.rows(items=list(answers)):
        answers[vote.item_id][vote.member_id] = (vote.label, vote.evidence)
    ballots = tuple(tuple(own.values()) for own in answers.values())
    # A click judges one item, and often one with the same ballots as another just before.
    verdicts = (_remembered if len(items) == 1 else _verdicts)(
        project.rule, crowd_weights.of(project), ballots
    )

    now = queue_time()
    rows = []
    for number, (item, verdict) in enumerate(zip(items, verdicts, strict=True)):
        tally = verdict | {"item_id": item.id, "project_id": project.id, "region": item.region}
        if item.decided is not None:
            tally.update(status="settled", source=item.source, label=item.decided, best=item.decided)
            tally.update(confidence=1.0, wanted=tally["votes"])
        rows.append(tally | _place_in_queue(item, tally, opening, now + number))
    _SAVE.many(rows)
    return rows


def _verdicts(rule: Rule, weights: crowd_weights.Weights, ballots: Ballots) -> list[dict[str, Any]]:
    cast = [(item, *vote) for item, own in enumerate(ballots) for vote in own if vote[0] is not None]
    items, labels = (np.array([vote[part] for vote in cast], np.intp) for part in (0, 1))
    votes = Votes(items, np.arange(len(cast)), labels, len(ballots), len(cast), weights.n_labels)
    counts = votes.counts()
    posterior = weights.crowd([evidence for *_, evidence in cast]).posterior(votes)
    columns = (column.tolist() for column in (*judge(counts, posterior, rule), counts.sum(axis=1)))
    return [
        {
            "status": "settled" if label >= 0 else "contested" if contested else "open",
            "label": label if label >= 0 else None,
            "source": "consensus" if label >= 0 else None,
            "best": best if best >= 0 else None,
            "majority": majority if majority >= 0 else None,
            "confidence": confidence if total else None,
            "posterior": odds.tobytes() if total else None,
            "votes": total,
            "skips": len(own) - total,
            "wanted": wanted,
        }
        for label, best, majority, confidence, wanted, contested, total, odds, own in zip(
            *columns, posterior.astype(np.float32), ballots, strict=True
        )
    ]


_remembered = functools.lru_cache(2048)(_verdicts)


def _place_in_queue(item: Any, tally: dict[str, Any], opening: str | None, now: int) -> dict[str, Any]:
    opened = bool(item.opened or opening)
    sampled = bool(item.sampled or opening == "sample")
    free = 0 if item.retired else max(tally["wanted"] - tally["votes"] - item.held, 0)
    queued = None
    if opened and free:
        # A new slot goes to the back of its lane, where annotators who have passed the item meet it again.
        queued = item.queued if item.queued and free <= item.free and sampled == item.sampled else now
    return {"opened": opened, "sampled": sampled, "free": free, "queued": queued}
