"""The stored order of the items that nobody has had yet. `opening` hands them out."""

import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import bindparam, delete, func, insert, select, update

from labeling.clocks import Clocks
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.projects import Project
from webapp.db.tables.sampling import Lineup, LineupChunk, LineupClocks
from webapp.sampling import fronts

CHUNK = 128
# One for each item number: its `labeling.clocks.Clocks`, its clock where the answers and the gold ended,
# its score for each purpose, and whether it is steered.
RECORD = np.dtype(
    [
        (name, "<f4")
        for name in ("start", "rate", "head_start", "answered", "settled", "estimate", "classifier")
    ]
    + [("steered", "?")]
)
_CHUNKS_AT_ONCE, _PARTS_AT_ONCE = 500, 8
# A lineup that is still not live after this long was left by a process that died.
_ABANDONED_SECONDS = 3600
_LIVE = select(Lineup.__table__).filter_by(project_id=bindparam("project"), live=True)


def pack(project: Project, item_ids: ArrayLike) -> bytes:
    return (np.asarray(item_ids, np.int64) - project.id_base).astype("<u4").tobytes()


def unpack(project: Project, packed: bytes) -> Ids:
    return np.frombuffer(packed, "<u4").astype(np.int64) + project.id_base


def live(project: Project) -> Any:
    """Its columns as they are now, or None before the first import."""
    return db.session.execute(_LIVE, {"project": project.id}).first()


def empty_if_unused(project: Project) -> bool:
    """Hand out nothing until the next lining up. False if the draw has begun. Call it while writing."""
    if (lineup := live(project)) is None:
        return True
    unused = update(Lineup).filter_by(id=lineup.id, position=0).values(size=0)
    return not records(lineup)["start"].any() and bool(db.session.connection().execute(unused).rowcount)


def items(project: Project, lineup: Any, start: int, stop: int) -> Ids:
    chunks = select(LineupChunk.items).filter_by(lineup_id=lineup.id).order_by(LineupChunk.number)
    chunks = chunks.where(LineupChunk.number.between(start // CHUNK, stop // CHUNK))
    return unpack(project, b"".join(db.session.scalars(chunks)))[start % CHUNK :][: stop - start]


def blank(size: int) -> NDArray[np.void]:
    """Records of items that have no chance yet, and no score."""
    made = np.zeros(size, RECORD)
    made["estimate"] = made["classifier"] = np.nan
    return made


def padded(own: NDArray[np.void], size: int) -> NDArray[np.void]:
    return np.concatenate([own, blank(size - len(own))]) if size > len(own) else own


def clocks_in(own: NDArray[np.void]) -> Clocks:
    return Clocks(own["start"], own["rate"], own["head_start"])


def records(lineup: Any, parts: Ids | None = None, front: fronts.Front | None = None) -> NDArray[np.void]:
    """All, or those of these parts. Pass its front if you have it."""
    query = select(LineupClocks.records).filter_by(lineup_id=lineup.base_id or lineup.id)
    query = query if parts is None else query.where(among(LineupClocks.number, parts))
    found = np.frombuffer(bytearray().join(db.session.scalars(query.order_by(LineupClocks.number))), RECORD)
    if lineup.base_id and (front := front or fronts.of(lineup)):
        reached = front.reached if parts is None else front.reached[parts[parts < len(front.reached)]]
        found["start"] = clocks_in(found).at(np.repeat(reached, fronts.PART)[: len(found)])
    return found


def stage(project: Project, item_ids: Ids, facts: dict[str, Any], base_id: int | None = None) -> int:
    """Store an order in short transactions, and return its id. Nothing is handed out from it yet."""
    row = {"project_id": project.id, "live": False, "position": 0, "size": len(item_ids), **facts}
    row["base_id"] = base_id
    chunks = _cut(pack(project, item_ids), CHUNK * 4)
    with writing(background=True, keep_loaded=True):
        lineup_id = db.session.connection().execute(insert(Lineup).returning(Lineup.id), row).scalar_one()
        _store(LineupChunk.items, lineup_id, chunks[:_CHUNKS_AT_ONCE], _CHUNKS_AT_ONCE)
    _store(LineupChunk.items, lineup_id, chunks[_CHUNKS_AT_ONCE:], _CHUNKS_AT_ONCE)
    return lineup_id


def put_in_place(
    project: Project,
    staged_id: int,
    own: NDArray[np.void],
    front: fronts.Front,
    instead_of: Any,
    parts: Ids | None,
) -> bool:
    """Give a staged lineup its records and make it live. False if another has replaced `instead_of` first.

    With `parts`, it has only the records of those, and shares the others with `instead_of`.
    """
    rows = _cut(own.tobytes(), fronts.PART * RECORD.itemsize, parts)
    old_id, base_id = (instead_of.id, instead_of.base_id or instead_of.id) if instead_of else (0, 0)
    if parts is None:
        _store(LineupClocks.records, staged_id, rows, _PARTS_AT_ONCE)
    ours = Lineup.project_id == project.id
    with writing(keep_loaded=True):
        connection = db.session.connection()
        connection.execute(select(Project.id).filter_by(id=project.id).with_for_update(key_share=True))
        if unchanged := (connection.scalar(select(Lineup.id).where(ours, Lineup.live)) or 0) == old_id:
            if parts is not None:
                replaced = delete(LineupClocks).filter_by(lineup_id=base_id)
                connection.execute(replaced.where(among(LineupClocks.number, parts)))
                _store(LineupClocks.records, base_id, rows, _PARTS_AT_ONCE)
            fronts.store(staged_id, front)
            both = update(Lineup).where(Lineup.id.in_((old_id, staged_id)))
            connection.execute(both.values(live=Lineup.id == staged_id))
    with writing(background=True, keep_loaded=True):
        needed = select(func.coalesce(Lineup.base_id, 0)).where(ours, Lineup.live).correlate(None)
        spent = Lineup.id.in_((old_id, base_id, staged_id)) | (
            Lineup.made_at < time.time() - _ABANDONED_SECONDS
        )
        db.session.connection().execute(
            delete(Lineup).where(ours, ~Lineup.live, spent, Lineup.id.not_in(needed))
        )
    return unchanged


def _cut(packed: bytes, size: int, numbers: Ids | None = None) -> list[tuple[int, bytes]]:
    pieces = [packed[start : start + size] for start in range(0, len(packed), size)]
    return list(enumerate(pieces) if numbers is None else zip(numbers.tolist(), pieces, strict=True))


def _store(column: Any, lineup_id: int, pieces: list[tuple[int, bytes]], rows_at_once: int) -> None:
    rows = [{"lineup_id": lineup_id, "number": number, column.key: piece} for number, piece in pieces]
    for start in range(0, len(rows), rows_at_once):
        with writing(background=True, keep_loaded=True):
            db.session.connection().execute(insert(column.class_), rows[start : start + rows_at_once])
