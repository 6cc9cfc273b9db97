"""The stored order of the items that nobody has had yet. `opening` hands them out."""

import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import delete, insert, select, update

from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.tables.projects import Project
from webapp.db.tables.sampling import Lineup, LineupChunk, LineupClocks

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
_CHUNKS_AT_ONCE, _RECORDS_AT_ONCE = 500, 32_768
# A lineup that is still not live after this long was left by a process that died.
_ABANDONED_SECONDS = 3600


def pack(project: Project, item_ids: ArrayLike) -> bytes:
    return (np.asarray(item_ids, np.int64) - project.id_base).astype("<u4").tobytes()


def unpack(project: Project, packed: bytes) -> Ids:
    return np.frombuffer(packed, "<u4").astype(np.int64) + project.id_base


def live(project: Project) -> Any:
    """Its columns as they are now, or None before the first import."""
    return db.session.execute(select(Lineup.__table__).filter_by(project_id=project.id, live=True)).first()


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


def records(lineup: Any) -> NDArray[np.void]:
    parts = select(LineupClocks.records).filter_by(lineup_id=lineup.id).order_by(LineupClocks.number)
    return np.frombuffer(b"".join(db.session.scalars(parts)), RECORD)


def stage(project: Project, item_ids: Ids, basis: str, steered: bool, scored: bool) -> int:
    """Store an order in short transactions, and return its id. Nothing is handed out from it yet."""
    facts = {"size": len(item_ids), "basis": basis, "steered": steered, "scored": scored}
    lineup = Lineup(project_id=project.id, live=False, position=0, **facts)
    with writing(keep_loaded=True):
        db.session.add(lineup)
        db.session.flush()
        lineup_id = lineup.id
    _store(LineupChunk.items, lineup_id, pack(project, item_ids), CHUNK * 4, _CHUNKS_AT_ONCE)
    return lineup_id


def put_in_place(project: Project, staged_id: int, own: NDArray[np.void], instead_of: Any) -> bool:
    """Give a staged lineup its records and make it live. False if another has replaced `instead_of` first."""
    _store(LineupClocks.records, staged_id, own.tobytes(), _RECORDS_AT_ONCE * RECORD.itemsize, 1)
    old_id = instead_of.id if instead_of else 0
    ours = Lineup.project_id == project.id
    with writing(keep_loaded=True):
        db.session.execute(select(Project.id).filter_by(id=project.id).with_for_update(key_share=True))
        if unchanged := (db.session.scalar(select(Lineup.id).where(ours, Lineup.live)) or 0) == old_id:
            both = update(Lineup).where(Lineup.id.in_((old_id, staged_id)))
            db.session.connection().execute(both.values(live=Lineup.id == staged_id))
    with writing(background=True, keep_loaded=True):
        abandoned = Lineup.made_at < time.time() - _ABANDONED_SECONDS
        unwanted = delete(Lineup).where(ours, ~Lineup.live, Lineup.id.in_((old_id, staged_id)) | abandoned)
        db.session.connection().execute(unwanted)
    return unchanged


def _store(column: Any, lineup_id: int, packed: bytes, row_bytes: int, rows_at_once: int) -> None:
    rows = [
        {"lineup_id": lineup_id, "number": start // row_bytes, column.key: packed[start : start + row_bytes]}
        for start in range(0, len(packed), row_bytes)
    ]
    for start in range(0, len(rows), rows_at_once):
        with writing(background=True, keep_loaded=True):
            db.session.connection().execute(insert(column.class_), rows[start : start + rows_at_once])
