"""Leases on items, and the queue of opened items that still have a free slot."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from webapp.db.database import writing
from webapp.db.pipeline import Statement
from webapp.db.query import Query
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.gold import siblings, tallies
from webapp.voting.queries.answers import Progress


class Work(NamedTuple):
    item_id: int
    stream: str
    asks: int  # a bit for each variable


# The variables of the rows `r`.
_BITS = "CAST(sum(DISTINCT CAST(1 AS BIGINT) << CAST(r.variable AS INTEGER)) AS BIGINT)"


def _on_siblings(item: str, table: str) -> str:
    """SQL for the member's rows `r` on the item's siblings. "+ 0" keeps the planner off all their others."""
    return f"""FROM items i {siblings.JOIN} JOIN {table} r ON r.item_id = s.id
        WHERE i.id = {item} AND r.member_id + 0 = :member"""


def _any(rows: str) -> str:
    """Not EXISTS, for which PostgreSQL may first gather all that the member ever answered."""
    return f"(SELECT 1 {rows} LIMIT 1) IS NOT NULL"


def _answered(item: str) -> str:
    """SQL for the variables that the member has answered or skipped on an item, as bits.

    An answer about the post counts for its other targets too. One that only a hidden repeat got does not.
    """
    counts = "r.current AND r.stream != 'repeat'"
    own = f"FROM votes r WHERE r.item_id = {item} AND r.member_id = :member AND {counts}"
    shared = f"{_on_siblings(item, 'votes')} AND {counts}"
    # There are usually none, and looking for one is quicker than summing none.
    return f"""(CASE WHEN {_any(own)} THEN (SELECT {_BITS} {own}) ELSE 0 END
        | CASE WHEN :post != 0 AND {_any(shared)} THEN :post & (SELECT {_BITS} {shared}) ELSE 0 END)"""


def _not_held(item: str) -> str:
    """SQL for: the member holds neither the item nor, with questions about the post, one of its siblings."""
    held = "r.status || '' = 'held'"
    own = f"FROM claims r WHERE r.item_id = {item} AND r.member_id = :member AND {held}"
    shared = f"{_on_siblings(item, 'claims')} AND {held}"
    return f"NOT ({_any(own)} OR (:post != 0 AND {_any(shared)}))"


def _first_in_queue(condition: str) -> Query:
    return Query(f"""
        SELECT q.item_id, q.queued, {_answered("q.item_id")} AS answered FROM queue q
        WHERE q.project_id = :project AND q.queued > :after {condition}
          AND {_not_held("q.item_id")} AND q.ready & ~{_answered("q.item_id")} != 0
        ORDER BY q.queued LIMIT 1""")


# Two statements, since a region that may be NULL would keep the planner from the regional index.
_ANY_REGION = _first_in_queue("")
_OWN_REGION = _first_in_queue("AND q.region = :region")
_LOCK_FOR_MEMBER = Query(f"""
    SELECT {_answered("o.id")} AS answered, {_not_held("o.id")} AS not_held
    FROM ({tallies.UNLESS_LOCKED}) o""")
_TAKE_SLOT = Query(f"""
    UPDATE queue SET free = free - 1, queued = CASE WHEN free > 1 THEN queued END
    WHERE item_id = ({tallies.UNLESS_LOCKED}) AND free > 0 AND ready & ~CAST(:answered AS BIGINT) != 0
    RETURNING wanted""")
# The inner LIMIT stops the count early.
_QUEUE_LENGTH = Query("""
    SELECT count(*)
    FROM (SELECT 1 FROM queue WHERE project_id = :project AND queued IS NOT NULL LIMIT :most) q
""")
# An expired claim is taken up again under the same token.
_ISSUE = Query("""
    INSERT INTO claims (token, project_id, member_id, item_id, ordinal, stream, is_repeat, status, expires_at,
                        revision, asks)
    VALUES (:token, :project, :member, :item, :ordinal, :stream, :is_repeat, 'held', :expires_at, -1, :asks)
    ON CONFLICT (item_id, member_id, is_repeat, asks) DO UPDATE
    SET status = 'held', ordinal = excluded.ordinal, stream = excluded.stream,
        expires_at = excluded.expires_at""")
_REPEATABLE = Query("""
    SELECT c.item_id, c.asks FROM claims c JOIN items i ON i.id = c.item_id
    WHERE c.member_id = :member AND c.ordinal = :ordinal AND c.status = 'voted' AND NOT i.retired
      AND c.stream IN ('sample', 'uncertain')
      AND NOT EXISTS (SELECT 1 FROM claims r
                      WHERE r.item_id = c.item_id AND r.member_id = :member AND r.is_repeat)
""")
_UNSEEN_CHECK = Query(f"""
    SELECT k.item_id FROM known_answers k JOIN tallies t ON t.item_id = k.item_id AND t.variable = k.variable
    WHERE k.project_id = :project AND NOT k.practice AND t.source IN ('coordinator', 'imported')
      AND NOT (SELECT retired FROM items WHERE id = k.item_id)
      AND {_answered("k.item_id")} = 0 AND {_not_held("k.item_id")}
    ORDER BY random() LIMIT 1""")
_SETTLED = Query(f"SELECT {_BITS} FROM tallies r WHERE r.item_id = :item AND r.label IS NOT NULL")
_ANY_PRACTICE = Query("SELECT 1 FROM known_answers WHERE project_id = :project AND practice LIMIT 1")

# The status is spelled out: given as a parameter, it would not match the partial index of held claims.
_HELD = "c.project_id = :project AND c.member_id = :member AND c.status = 'held'"
_SHOWN = Query(f"""
    SELECT c.token, c.ordinal, c.revision, c.asks, i.text, p.context, p.link_words, p.author,
           g.name AS target, CAST(g.aliases AS TEXT) AS aliases
    FROM claims c JOIN items i ON i.id = c.item_id LEFT JOIN posts p ON p.id = i.post_id
    LEFT JOIN targets g ON g.id = i.target_id WHERE {_HELD}""")
_COUNT_HELD = Query(f"SELECT count(*), min(c.expires_at) FROM claims c WHERE {_HELD}")
_RENEW = Query(f"UPDATE claims AS c SET expires_at = :expires_at WHERE {_HELD} RETURNING id")
_SHORTEN = Query(f"UPDATE claims AS c SET expires_at = :until WHERE {_HELD} AND c.expires_at > :until")
_HELD_BY_OTHERS = Query(f"""
    SELECT 1 FROM claims c JOIN queue q ON q.item_id = c.item_id
    WHERE c.project_id = :project AND c.status = 'held' AND c.member_id != :member
      AND c.stream IN ('sample', 'uncertain') AND q.wanted & ~{_answered("q.item_id")} != 0 LIMIT 1""")
_OVERDUE = Query("""
    SELECT id, item_id FROM claims WHERE project_id = :project AND status = 'held' AND expires_at <= :now
    LIMIT :most""")
_OWN = Query(f"SELECT c.id, c.item_id, c.ordinal FROM claims c WHERE {_HELD}")
# "|| ''" hides the index of held claims, which PostgreSQL may read whole instead of looking up the ids.
_EXPIRE = Query("""
    UPDATE claims SET status = 'expired'
    WHERE id IN :claims AND status || '' = 'held' AND expires_at <= :now""")


def _who(project: Project, member_id: int) -> dict[str, int]:
    return {"project": project.id, "member": member_id, "post": project.codebook.about_post}


def first_in_queue(project: Project, member_id: int, after: int, region: str | None) -> Statement:
    """The item queued soonest after `after` that has a question for the member."""
    query = _OWN_REGION if region else _ANY_REGION
    return query.ask(**_who(project, member_id), after=after, region=region)


def take_queued(project: Project, found: Any) -> Work | None:
    """Reserve a slot of the item that `first_in_queue` found, if it still has one."""
    wanted = _TAKE_SLOT.value(item=found.item_id, answered=found.answered)
    return None if wanted is None else _in_slot(project, found.item_id, wanted, found.answered)


def try_lock(project: Project, member_id: int, item_id: int) -> Statement:
    """A row for `take_opened`, or none if somebody else has the item locked."""
    return _LOCK_FOR_MEMBER.send(**_who(project, member_id), item=item_id)


def take_opened(project: Project, entry: dict[str, Any], locked: Any) -> Work | None:
    """Reserve a slot of an item that this click has opened, and so knows without asking the database."""
    if not (locked.not_held and entry["free"] and entry["ready"] & ~locked.answered):
        return None
    _TAKE_SLOT.send(item=entry["item_id"], answered=locked.answered)
    return _in_slot(project, entry["item_id"], entry["wanted"], locked.answered)


def _in_slot(project: Project, item_id: int, wanted: int, answered: int) -> Work | None:
    asks = project.codebook.to_ask(wanted & project.codebook.asked, answered)
    if not asks:  # the questions have changed since the item was last judged, so the slot goes back
        tallies.rejudge(project, [item_id])
    return _work(item_id, "sample", asks)


def _work(item_id: int, stream: str, asks: int) -> Work | None:
    return Work(item_id, stream, asks) if asks else None


def queue_length(project: Project, most: int) -> Statement:
    return _QUEUE_LENGTH.ask(project=project.id, most=most)


def repeatable(project: Project, member_id: int, ordinal: int) -> Callable[[], Work | None]:
    asked = _REPEATABLE.ask(member=member_id, ordinal=ordinal)
    return lambda: (row := asked.row()) and _work(row.item_id, "repeat", row.asks & project.codebook.asked)


def unseen_check(project: Project, member_id: int) -> Callable[[], Work | None]:
    asked = _UNSEEN_CHECK.ask(**_who(project, member_id))
    return lambda: _as_check(project, asked.value())


def _as_check(project: Project, item_id: Any) -> Work | None:
    # Answers to a check are no votes, so it leaves out the questions that may still need this member's.
    return item_id and _work(item_id, "check", project.codebook.asked & (_SETTLED.value(item=item_id) or 0))


def has_practice(project: Project) -> bool:
    return _ANY_PRACTICE.row(project=project.id) is not None


def issue(project: Project, member_id: int, work: Work, ordinal: int, now: float) -> None:
    _ISSUE.send(
        token=secrets.token_hex(12),
        project=project.id,
        member=member_id,
        item=work.item_id,
        asks=work.asks,
        ordinal=ordinal,
        stream=work.stream,
        is_repeat=work.stream == "repeat",
        expires_at=now + project.lease_seconds,
    )


def count_held(project: Project, member_id: int) -> Statement:
    return _COUNT_HELD.ask(project=project.id, member=member_id)


def renew(project: Project, member_id: int, counted: Statement, now: float) -> int:
    """Extend the member's leases once they are half used, and return how many there are."""
    count, soonest = counted.row()
    if count and soonest < now + project.lease_seconds / 2:
        # Counted again, since another click may have freed overdue ones meanwhile.
        return len(_RENEW.rows(project=project.id, member=member_id, expires_at=now + project.lease_seconds))
    return count


def shorten(project: Project, member_id: int, until: float) -> None:
    _SHORTEN.send(project=project.id, member=member_id, until=until)


def held(project: Project, member_id: int) -> Callable[[], list[Any]]:
    shown = _SHOWN.send(project=project.id, member=member_id)
    # Sorted here: asked to sort, SQLite would walk all of the member's claims in order.
    return lambda: sorted(shown.rows(), key=lambda claim: claim.ordinal)


def others_hold_work(project: Project, member_id: int) -> bool:
    return _HELD_BY_OTHERS.row(**_who(project, member_id)) is not None


def release(project: Project, member: Member | Progress, keep: int = 0) -> None:
    """End the member's leases, but for the first `keep`. Votes that arrive later are still kept."""
    with writing(keep_loaded=True):
        own = sorted(_OWN.rows(project=project.id, member=member.id), key=lambda claim: claim.ordinal)
        expire(project, own[keep:], float("inf"))


def overdue(project: Project, now: float) -> list[Any]:
    return _OVERDUE.rows(project=project.id, now=now, most=tallies.BATCH)


def expire(project: Project, claims: Sequence[Any], now: float) -> None:
    """Those of these claims that have been answered or renewed meanwhile are left alone."""
    if items := [claim.item_id for claim in claims]:
        tallies.lock_to_rejudge(project, items)
        _EXPIRE.send(claims=[claim.id for claim in claims], now=now)
        tallies.rejudge(project, items)
