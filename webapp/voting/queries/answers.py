"""Stores what annotators answer, and the counters that a click keeps on their member row."""

from dataclasses import dataclass
from typing import Any

import orjson

from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold import tallies

_PROGRESS = Query("""
    SELECT id, role, excluded, region, coalesce(quota, :quota), practised_at, issued, done, answers,
           last_vote_at, queue_places
    FROM members WHERE id = :member FOR NO KEY UPDATE""")
_SAVE_PROGRESS = Query("""
    UPDATE members SET issued = :issued, done = :done, answers = :answers, last_vote_at = :last_vote_at,
                       queue_places = :bookmarks
    WHERE id = :id""")
# "+ 0" hides the index on member_id, by which the planner would walk all that the member ever claimed.
_CLAIMS = Query("""
    SELECT token, id, item_id, stream, status, revision, expires_at FROM claims
    WHERE token IN :tokens AND member_id + 0 = :member""")
# Votes have no index on claim_id. Naming the item too lets both statements use the one on item_id.
_STORED = Query("SELECT revision, label, time FROM votes WHERE item_id = :item AND claim_id = :claim")
_SUPERSEDE = Query("UPDATE votes SET current = FALSE WHERE item_id = :item AND claim_id = :claim AND current")
_ADD = Query("""
    INSERT INTO votes (project_id, item_id, member_id, label, stream, time, ms, current, claim_id, revision,
                       guidelines_version)
    VALUES (:project, :item, :member, :label, :stream, :time, :ms, :current, :claim, :revision, :guidelines)
""")
_CLOSE = Query("""
    UPDATE claims SET status = :status, revision = :revision, label = :label, expires_at = :expires_at
    WHERE id = :claim""")
# The same note again is a replay, and must not bring back a flag that the coordinator has dismissed.
_FLAG = Query("""
    INSERT INTO flags (project_id, item_id, member_id, note, resolved, time)
    VALUES (:project, :item, :member, :note, FALSE, :time)
    ON CONFLICT (item_id, member_id) DO UPDATE
    SET note = excluded.note, resolved = FALSE, time = excluded.time WHERE flags.note != excluded.note""")


@dataclass
class Progress:
    """What a click reads and changes of a member's row. It stays locked, so their tabs take turns."""

    id: int
    role: str
    excluded: bool
    region: str | None
    quota: int | None  # their own, or else the project's
    practised_at: float | None
    issued: int
    done: int
    answers: int
    last_vote_at: float | None
    bookmarks: dict[str, int]  # how far they have read in each of the queues

    @property
    def room(self) -> int | None:
        """How many more labels the quota allows."""
        return None if self.quota is None else max(self.quota - self.done, 0)


@dataclass
class ClaimState:
    id: int
    item_id: int
    stream: str
    status: str
    revision: int
    expires_at: float


@dataclass(frozen=True)
class Answer:
    claim: str
    label: int | None
    revision: int
    keep: bool  # an undo: retract the vote but go on holding the item
    ms: int | None
    time: float | None  # when it was given
    guidelines_version: int


def lock_progress(project: Project, member_id: int) -> Progress:
    fields: list[Any] = list(_PROGRESS.row(member=member_id, quota=project.quota))
    fields[-1] = orjson.loads(fields[-1])
    return Progress(*fields)


def save_progress(progress: Progress) -> None:
    _SAVE_PROGRESS.rows(**vars(progress) | {"bookmarks": orjson.dumps(progress.bookmarks).decode()})


def own_claims(member_id: int, tokens: list[str]) -> dict[str, ClaimState]:
    """The member's claims among these, by token, with their items locked."""
    rows = _CLAIMS.rows(tokens=tokens, member=member_id)
    tallies.lock([row.item_id for row in rows])
    return {token: ClaimState(*fields) for token, *fields in rows}


def stored_for(claim: ClaimState) -> list[Any]:
    return _STORED.rows(item=claim.item_id, claim=claim.id)


def add(project: Project, progress: Progress, claim: ClaimState, answer: Answer, now: float) -> None:
    """Store an answer in place of the claim's last. The caller rejudges the item."""
    if answer.label is not None:
        status = "voted"
    elif answer.keep:
        # A skipped or expired claim has given its slot away, so an undo cannot hold it again.
        status = "held" if claim.status == "voted" else claim.status
    else:
        status = "skipped"
    if claim.revision >= 0:
        _SUPERSEDE.rows(item=claim.item_id, claim=claim.id)
    revision = max(answer.revision, claim.revision + 1)
    what = {"claim": claim.id, "label": answer.label, "revision": revision}
    _ADD.rows(
        **what,
        project=project.id,
        item=claim.item_id,
        member=progress.id,
        stream=claim.stream,
        time=answer.time or now,
        ms=answer.ms,
        current=status in ("voted", "skipped"),
        guidelines=answer.guidelines_version,
    )
    _CLOSE.rows(**what, status=status, expires_at=now + project.lease_seconds)
    progress.done += (status == "voted") - (claim.status == "voted")
    progress.answers += 1
    progress.last_vote_at = now
    claim.status, claim.revision = status, revision


def flag(project: Project, member_id: int, item_id: int, note: str, now: float) -> None:
    _FLAG.rows(project=project.id, item=item_id, member=member_id, note=note, time=now)
