"""Stores what annotators answer, and the counters that a click keeps on their member row."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from labeling.questions import Answers
from webapp.db.pipeline import Statement
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold import tallies

# By variable. None is a skip.
Votes = dict[int, int | None]

_PROGRESS = Query("""
    SELECT id, role, excluded, region, quota, practised_at, issued, done, answers, last_vote_at, queue_places
    FROM members WHERE id = :member FOR NO KEY UPDATE""")
_SAVE_PROGRESS = Query("""
    UPDATE members SET issued = :issued, done = :done, answers = :answers, last_vote_at = :last_vote_at,
                       queue_places = :bookmarks
    WHERE id = :id""")
# "+ 0" hides the index on member_id, by which the planner would walk all that the member ever claimed.
# Votes have no index on claim_id. Naming the item too lets both statements use the one on item_id.
_CLAIMS = Query("""
    SELECT c.token, c.id, c.item_id, c.stream, c.status, c.revision, c.expires_at, c.asks,
           v.revision AS voted, v.time, v.variable, v.label
    FROM claims c LEFT JOIN votes v ON c.revision >= 0 AND v.item_id = c.item_id AND v.claim_id = c.id
    WHERE c.token IN :tokens AND c.member_id + 0 = :member""")
_SUPERSEDE = Query("UPDATE votes SET current = FALSE WHERE item_id = :item AND claim_id = :claim AND current")
_ADD = Query("""
    INSERT INTO votes (project_id, item_id, member_id, label, stream, time, ms, current, claim_id, revision,
                       guidelines_version, variable)
    VALUES (:project, :item, :member, :label, :stream, :time, :ms, :current, :claim, :revision, :guidelines,
            :variable)""")
_CLOSE = Query("""
    UPDATE claims SET status = :status, revision = :revision, expires_at = :expires_at WHERE id = :claim""")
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


class Stored(NamedTuple):
    """An earlier answer to a claim."""

    revision: int
    time: float
    labels: dict[int, int]


@dataclass
class ClaimState:
    id: int
    item_id: int
    stream: str
    status: str
    revision: int
    expires_at: float
    asks: int
    stored: dict[int, Stored] = field(default_factory=dict)  # by revision


@dataclass(frozen=True)
class Answer:
    claim: str
    chosen: Answers
    revision: int
    keep: bool  # an undo: retract the vote but go on holding the item
    ms: int | None
    time: float | None  # when it was given
    guidelines_version: int


def labels_in(votes: Votes) -> dict[int, int]:
    return {variable: label for variable, label in votes.items() if label is not None}


def lock_member(member_id: int) -> Statement:
    return _PROGRESS.send(member=member_id)


def progress_in(project: Project, locked: Statement) -> Progress:
    fields: list[Any] = list(locked.row())
    fields[-1] = orjson.loads(fields[-1])
    progress = Progress(*fields)
    progress.quota = project.quota if progress.quota is None else progress.quota
    return progress


def save_progress(progress: Progress) -> None:
    _SAVE_PROGRESS.send(**vars(progress) | {"bookmarks": orjson.dumps(progress.bookmarks).decode()})


def ask_for_claims(member_id: int, tokens: list[str]) -> Statement | None:
    return _CLAIMS.ask(tokens=tokens, member=member_id) if tokens else None


def lock_items(project: Project, found: list[Statement | None]) -> None:
    """Those of all these claims at once and in order, or two groups of clicks could deadlock."""
    if items := {row.item_id for each in found if each for row in each.rows()}:
        tallies.lock_to_rejudge(project, sorted(items))


def claims_in(found: Statement | None) -> dict[str, ClaimState]:
    """The member's claims among those that were asked for, by token."""
    own: dict[str, ClaimState] = {}
    for token, *fields, revision, time, variable, label in found.rows() if found else ():
        claim = own.setdefault(token, ClaimState(*fields))
        if revision is not None:
            labels = claim.stored.setdefault(revision, Stored(revision, time, {})).labels
            labels |= labels_in({variable: label})
    return own


def add(
    project: Project, progress: Progress, claim: ClaimState, answer: Answer, votes: Votes, now: float
) -> None:
    """Store an answer, as these votes, in place of the claim's last. The caller rejudges the item."""
    if labels_in(votes):
        status = "voted"
    elif answer.keep:
        # A skipped or expired claim has given its slot away, so an undo cannot hold it again.
        status = "held" if claim.status == "voted" else claim.status
    else:
        status = "skipped"
    if claim.revision >= 0:
        _SUPERSEDE.send(item=claim.item_id, claim=claim.id)
    revision = max(answer.revision, claim.revision + 1)
    what: dict[str, Any] = {"claim": claim.id, "revision": revision}
    shared = what | {"project": project.id, "item": claim.item_id, "member": progress.id}
    shared |= {"stream": claim.stream, "time": answer.time or now, "guidelines": answer.guidelines_version}
    shared["current"] = status in ("voted", "skipped")
    # The time taken is that for the whole tweet, so only its first vote has it.
    _ADD.many(
        [
            shared | {"variable": variable, "label": label, "ms": None if place else answer.ms}
            for place, (variable, label) in enumerate(votes.items())
        ]
    )
    _CLOSE.send(**what, status=status, expires_at=now + project.lease_seconds)
    progress.done += (status == "voted") - (claim.status == "voted")
    progress.answers += 1
    progress.last_vote_at = now
    claim.status, claim.revision = status, revision
    claim.stored[revision] = Stored(revision, shared["time"], labels_in(votes))


def flag(project: Project, member_id: int, item_id: int, note: str, now: float) -> None:
    _FLAG.send(project=project.id, item=item_id, member=member_id, note=note, time=now)
