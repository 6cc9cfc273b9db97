"""Hands out items that nobody has had yet, in a stored order, at the same cost however many there are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import delete, insert, select, update

from labeling.assignment import random_keys
from webapp.db.database import db, writing
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.db.tables.sampling import Lineup, LineupChunk
from webapp.gold import tallies

CHUNK = 128
_CHUNKS_AT_ONCE = 500
# The next item is nearly always free, so a click first asks about this few, and only then about a chunk.
_FIRST_LOOK = 4
# A click gives up after passing this many items; its progress is kept and the settle job tidies the lineup.
_MOST_PASSED = 4096

# These statements are part of every click, so they are plain SQL.
# The stratum whose next key is smallest goes next, so all are sampled at one rate and a new one catches up.
# A stratum with fewer than two draws goes before that, since a variance needs two.
_NEXT_STRATUM = Query("""
    SELECT id, position, size FROM lineups
    WHERE project_id = :project AND stratum_id IS NOT NULL AND position < size
      AND NOT id IN :tried
    ORDER BY drawn >= 2, next_key / weight LIMIT 1""")
_RANKING = Query("""
    SELECT id, position, size FROM lineups
    WHERE project_id = :project AND stratum_id IS NULL AND position < size AND NOT id IN :tried""")
_CHUNK = Query("SELECT items FROM lineup_chunks WHERE lineup_id = :lineup AND number = :number")
_WAITING = Query("""
    SELECT i.id FROM items i LEFT JOIN tallies t ON t.item_id = i.id
    WHERE i.id IN :items AND NOT i.retired AND (t.item_id IS NULL OR (NOT t.opened AND t.status = 'open'))""")
# The position only saves passing taken items again, so a click skips this if another holds the row.
_ADVANCE = Query("""
    UPDATE lineups SET position = :position, next_key = :key, drawn = drawn + :drawn
    WHERE id = (SELECT id FROM lineups WHERE id = :lineup AND position < :position FOR UPDATE SKIP LOCKED)""")
_ANY_LEFT = Query("SELECT 1 FROM lineups WHERE project_id = :project AND position < size LIMIT 1")


def pack(project: Project, item_ids: ArrayLike) -> bytes:
    return (np.asarray(item_ids, np.int64) - project.id_base).astype("<u4").tobytes()


def unpack(project: Project, packed: bytes) -> NDArray[np.int64]:
    return np.frombuffer(packed, "<u4").astype(np.int64) + project.id_base


def publish_ranking(project: Project, item_ids: ArrayLike) -> None:
    """Replace the order of the `uncertain` stream, in one step. Items left out are still reached."""
    replace(project, None, np.asarray(item_ids, np.int64))


def replace(
    project: Project, stratum_id: int | None, item_ids: NDArray[np.int64], weight: float = 1, drawn: int = 0
) -> None:
    with writing(keep_loaded=True):
        db.session.execute(delete(Lineup).filter_by(project_id=project.id, stratum_id=stratum_id))
        reveal(stage(project, stratum_id, item_ids, weight, drawn), len(item_ids))


def stage(
    project: Project, stratum_id: int | None, item_ids: NDArray[np.int64], weight: float = 1, drawn: int = 0
) -> int:
    """Store a lineup in short transactions, and return its id. It counts as empty until `reveal`."""
    lineup = Lineup(
        project_id=project.id,
        stratum_id=stratum_id,
        size=0,
        position=0,
        weight=weight,
        drawn=drawn,
        next_key=_key(project, item_ids[0]) if len(item_ids) else 1.0,
    )
    with writing(keep_loaded=True):
        db.session.add(lineup)
        db.session.flush()
    packed, step = pack(project, item_ids), CHUNK * 4
    chunks = [
        {"lineup_id": lineup.id, "number": start // step, "items": packed[start : start + step]}
        for start in range(0, len(packed), step)
    ]
    for start in range(0, len(chunks), _CHUNKS_AT_ONCE):
        with writing(background=True, keep_loaded=True):
            db.session.connection().execute(insert(LineupChunk), chunks[start : start + _CHUNKS_AT_ONCE])
    return lineup.id


def reveal(lineup_id: int, size: int) -> None:
    db.session.execute(update(Lineup).filter_by(id=lineup_id).values(size=size))


def remaining(project: Project) -> dict[int | None, NDArray[np.int64]]:
    """What is left of each lineup that is not used up, by stratum."""
    query = select(Lineup.id, Lineup.stratum_id, Lineup.position).filter_by(project_id=project.id)
    found = {}
    for lineup in db.session.execute(query.where(Lineup.position < Lineup.size)).all():
        chunks = select(LineupChunk.items).filter_by(lineup_id=lineup.id).order_by(LineupChunk.number)
        found[lineup.stratum_id] = unpack(project, b"".join(db.session.scalars(chunks)))[lineup.position :]
    return found


def any_left(project: Project) -> bool:
    return _ANY_LEFT.row(project=project.id) is not None


def open_next(project: Project, stream: str) -> dict[str, Any] | None:
    """Open the stream's next item and return its tally."""
    choose = _NEXT_STRATUM if stream == "sample" else _RANKING
    tried = [0]
    while lineup := choose.row(project=project.id, tried=tried):
        if tally := _open_from(project, lineup, stream):
            return tally
        tried.append(lineup.id)
    return None


def _open_from(project: Project, lineup: Any, stream: str) -> dict[str, Any] | None:
    at = taken_up_to = lineup.position
    last_taken = None
    tally = None
    look = _FIRST_LOOK
    while tally is None and at < min(lineup.size, lineup.position + _MOST_PASSED):
        packed = _CHUNK.value(lineup=lineup.id, number=at // CHUNK)
        if packed is None:  # replaced a moment ago
            break
        window = unpack(project, packed)[at % CHUNK :][:look].tolist()
        waiting = {row.id for row in _WAITING.rows(items=window)}
        look = CHUNK
        for item_id in window:
            at += 1
            if item_id in waiting:
                if not tallies.try_lock(item_id):
                    continue
                (tally,) = tallies.rejudge(project, [item_id], opening=stream)
            if taken_up_to == at - 1:
                taken_up_to, last_taken = at, item_id
            if tally:
                break
    if last_taken is not None:
        _ADVANCE.rows(
            lineup=lineup.id, position=taken_up_to, key=_key(project, last_taken), drawn=int(bool(tally))
        )
    return tally


def _key(project: Project, item_id: int) -> float:
    return float(random_keys([item_id], project.salt)[0])
