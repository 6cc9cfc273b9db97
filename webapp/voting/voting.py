"""The click: store an annotator's answers and top up their claims, in one short transaction."""

import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Row, select

from labeling.corpus import targets as aliasing
from webapp.accounts.identities import Membership
from webapp.corpus import corpus
from webapp.db.database import db, retrying_deadlocks, writing
from webapp.db.tables.corpus import Item, Post, Target
from webapp.db.tables.labelling import Claim
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.projects import projects
from webapp.sampling import lineups
from webapp.voting import sent_votes
from webapp.voting.dealing import Dealer
from webapp.voting.queries import answers, claims
from webapp.voting.queries.answers import Seat

MAX_VOTES_A_CALL = 1000
MAX_HOLD = 50
# What is left of a lease once its page has closed: time enough for a reload to take it up again.
LEAVING_SECONDS = 20
# Has no state, so forked processes do not draw alike.
_RANDOM = random.SystemRandom()


@dataclass(frozen=True)
class Click:
    member: Member | Membership
    votes: Sequence[Any]
    hold: int
    leaving: bool = False


def submit(
    member: Member,
    votes: Sequence[Any],
    hold: int,
    now: float | None = None,
    rng: random.Random = _RANDOM,
    leaving: bool = False,
) -> dict[str, Any]:
    """Once this returns, every claim in `saved` has its answer on disk."""
    return submit_all([Click(member, votes, hold, leaving)], now, rng)[0]


@retrying_deadlocks
def submit_all(
    clicks: Sequence[Click], now: float | None = None, rng: random.Random = _RANDOM
) -> list[dict[str, Any]]:
    """Several clicks in one transaction. Judging their items together costs little more than one."""
    now = time.time() if now is None else now
    with writing(keep_loaded=True):
        known = {key: projects.read_only(key) for key in {click.member.project_id for click in clicks}}
        seats = {key: answers.take_seat(key) for key in {click.member.id for click in clicks}}
        places = [(known[click.member.project_id], seats[click.member.id], click) for click in clicks]
        changed: dict[int, set[int]] = defaultdict(set)
        stored = [_store(project, seat, click, changed[project.id], now) for project, seat, click in places]
        for key, items in changed.items():
            if items:
                tallies.rejudge(known[key], sorted(items))
        dealt = [_deal(project, seat, click, rng, now) for project, seat, click in places]
        for seat in seats.values():
            answers.leave_seat(seat)
    return [first | second for first, second in zip(stored, dealt, strict=True)]


def _store(project: Project, seat: Seat, click: Click, changed: set[int], now: float) -> dict[str, Any]:
    """Adds the items that must be judged again to `changed`."""
    readable, rejected = sent_votes.read_all(project, click.votes)
    own = answers.own_claims(seat, [answer.claim for answer in readable]) if readable else {}
    saved: dict[str, None] = {}
    for answer in readable:
        claim = own.get(answer.claim)
        if claim is None:
            rejected.append({"claim": answer.claim, "reason": "You hold no such claim."})
        elif answer.revision == claim.revision and answer.label != claim.label:
            reason = "This claim has another answer already. Send a higher revision to correct it."
            rejected.append({"claim": answer.claim, "reason": reason})
        else:
            saved[answer.claim] = None
            if answer.revision > claim.revision:
                answers.add(project, seat, claim, answer, now)
                changed.add(claim.item_id)
    return {"saved": list(saved), "rejected": rejected}


def _deal(project: Project, seat: Seat, click: Click, rng: random.Random, now: float) -> dict[str, Any]:
    quota = seat.quota if seat.quota is not None else project.quota
    state = _why_stopped(project, click.member.role, seat, quota)
    shown = []
    if state in ("excluded", "quota"):
        claims.release(project, click.member)
    elif click.leaving:
        claims.shorten(project, seat.id, now + LEAVING_SECONDS)
    elif state is None:
        wanted = click.hold if quota is None else min(click.hold, quota - seat.done)
        Dealer(project, seat, rng, now).top_up(claims.renew(project, seat.id, now), wanted)
        shown = claims.held(project, seat.id)
        if click.hold and not shown:
            state = _why_idle(project, seat)
    return {
        "state": state or "open",
        "claims": [_present(project, claim) for claim in shown],
        "progress": {"done": seat.done, "quota": quota},
        "edition": project.edition,
    }


def _why_stopped(project: Project, role: str, seat: Seat, quota: int | None) -> str | None:
    if seat.excluded:
        return "excluded"
    if project.status != "active":
        return "paused"
    if quota is not None and seat.done >= quota:
        return "quota"
    if project.practice_required and role == "annotator" and seat.practised_at is None:
        return "practice" if claims.has_practice(project) else None
    return None


def _why_idle(project: Project, seat: Seat) -> str:
    if not corpus.live_items(project):
        return "empty"
    return "waiting" if claims.others_hold_work(project, seat.id) or lineups.any_left(project) else "done"


def _present(project: Project, claim: Any) -> dict[str, Any]:
    return {
        "claim": claim.token,
        "text": claim.text,
        "target": claim.target,
        "revision": claim.revision + 1,
        "context": claim.context or None,
        "link_words": claim.link_words or None,
        "author": claim.author if project.show_author else None,
        "highlights": _highlights(claim),
    }


def _highlights(claim: Any) -> list[tuple[int, int]]:
    if claim.target is None:
        return []
    return aliasing.spans(aliasing.Target(claim.target, tuple(orjson.loads(claim.aliases))), claim.text)


def latest_answers(member: Member, count: int) -> Sequence[Row[Any]]:
    query = (
        select(Claim.token, Claim.revision, Claim.label, Item.text, Post.context, Post.link_words)
        .add_columns(Target.name.label("target"))
        .join(Item, Item.id == Claim.item_id)
        .outerjoin(Post, Post.id == Item.post_id)
        .outerjoin(Target, Target.id == Item.target_id)
        .where(Claim.member_id == member.id, Claim.status.in_(["voted", "skipped"]))
    )
    return db.session.execute(query.order_by(Claim.ordinal.desc()).limit(count)).all()
