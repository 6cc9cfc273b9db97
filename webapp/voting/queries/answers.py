"""Stores what annotators answer, and the counters that a click keeps on their member row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold import tallies

_SEAT = Query("""
    SELECT id, excluded, region, quota, practised_at, issued, done, answers, last_vote_at, queue_places
    FROM members WHERE id = :member FOR NO KEY UPDATE""")
_SAVE_SEAT = Query("""
    UPDATE members SET issued = :issued, done = :done, answers = :answers, last_vote_at = :last_vote_at,
                       queue_places = :places
    WHERE id = :id""")
_CLAIMS = Query("""
    SELECT token, id, item_id, stream, status, revision, label FROM claims
    WHERE token IN :tokens AND member_id + 0 = :member""")
_SUPERSEDE = Query("UPDATE votes SET current = FALSE WHERE item_id = :item AND claim_id = :claim")
_ADD = Query("""
    INSERT INTO votes (project_id, item_id, member_id, label, stream, time, ms, current, claim_id, revision,
                       guidelines_version)
    VALUES (:project, :item, :member, :label, :stream, :time, :ms, :current, :claim, :revision, :guidelines)
""")
_CLOSE = Query("""
    UPDATE claims SET status = :status, revision = :revision, label = :label, expires_at = :expires_at
    WHERE id = :claim""")
_FLAG = Query("""
    INSERT INTO flags (project_id, item_id, member_id, note, resolved, time)
    VALUES (:project, :item, :member, :note, FALSE, :time)
    ON CONFLICT (item_id, member_id)
    DO UPDATE SET note = excluded.note, resolved = FALSE, time = excluded.time""")


@dataclass
class Seat:
    """A member's row, held for the length of one click, so that their two tabs take turns."""

    id: int
    excluded: bool
    region: str | None
    quota: int | None
    practised_at: float | None
    issued: int
    done: int
    answers: int
    last_vote_at: float | None
    places: dict[str, int]


@dataclass
class ClaimState:
    id: int
    item_id: int
    stream: str
    status: str
    revision: int
    label: int | None


@dataclass(frozen=True)
class Answer:
    claim: str
    label: int | None
    ms: int | None
    revision: int
    keep: bool  # an undo: retract the vote but go on holding the item
    flag: str | None


def take_seat(member_id: int) -> Seat:
    fields: list[Any] = list(_SEAT.row(member=member_id))
    fields[-1] = orjson.loads(fields[-1])
    return Seat(*fields)


def leave_seat(seat: Seat) -> None:
    _SAVE_SEAT.rows(**vars(seat) | {"places": orjson.dumps(seat.places).decode()})


def own_claims(seat: Seat, tokens: Sequence[str]) -> dict[str, ClaimState]:
    """The member's claims among these, by id, with their items locked."""
    rows = _CLAIMS.rows(tokens=list(tokens), member=seat.id)
    tallies.lock([row.item_id for row in rows])
    return {token: ClaimState(*fields) for token, *fields in rows}


def add(project: Project, seat: Seat, claim: ClaimState, answer: Answer, now: float) -> None:
    """Store an answer that is newer than the claim's last. The caller rejudges the item."""
    if answer.label is not None:
        status = "voted"
    elif answer.keep and claim.status in ("voted", "held"):
        status = "held"
    else:
        status = "skipped"
    where = {"project": project.id, "item": claim.item_id, "member": seat.id, "claim": claim.id, "time": now}
    what = {"label": answer.label, "revision": answer.revision}
    if claim.revision >= 0:
        _SUPERSEDE.rows(**where)
    _ADD.rows(
        **where,
        **what,
        stream=claim.stream,
        ms=answer.ms,
        current=status != "held",
        guidelines=project.guidelines_version,
    )
    _CLOSE.rows(**what, claim=claim.id, status=status, expires_at=now + project.lease_seconds)
    if answer.flag is not None:
        _FLAG.rows(**where, note=answer.flag)
    seat.done += (status == "voted") - (claim.status == "voted")
    seat.answers += 1
    seat.last_vote_at = now
    claim.status, claim.revision, claim.label = status, answer.revision, answer.label
