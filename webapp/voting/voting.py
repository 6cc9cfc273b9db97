"""The click: store an annotator's answers and top up their claims, in one short transaction."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from labeling.corpus.targets import Target, spans
from webapp.accounts.identities import Membership
from webapp.corpus import corpus
from webapp.db import group_commit
from webapp.db.database import retrying_deadlocks, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.projects import archive, projects
from webapp.sampling import opening
from webapp.voting import answering, sent_votes
from webapp.voting.dealing import Dealer
from webapp.voting.queries import answers, claims
from webapp.voting.queries.answers import Progress

MAX_VOTES_A_CALL = 1000
MAX_HOLD = 50
# What is left of a lease once its page has closed: time enough for a reload to take it up again.
LEAVING_SECONDS = 20
# Has no state, so forked processes do not draw alike.
_RANDOM = random.SystemRandom()
# The claims that a member holds, to be read after the commit.
_Held = Callable[[], list[Any]]


@dataclass(frozen=True)
class _Click:
    project_id: int
    member_id: int
    votes: Sequence[Any]
    hold: int
    now: float
    rng: random.Random
    leaving: bool


def submit(
    member: Member | Membership,
    votes: Sequence[Any],
    hold: int,
    now: float | None = None,
    rng: random.Random = _RANDOM,
    leaving: bool = False,
) -> dict[str, Any]:
    """Once this returns, every claim in `saved` has its answer on disk."""
    click = _Click(member.project_id, member.id, votes, hold, now or time.time(), rng, leaving)
    project, reply, held = group_commit.run(_submit_all, click, member.id)
    # Highlighting a long text takes time, so it waits until the write lock is free again.
    return reply | {"claims": [_present(project, claim) for claim in held()]}


@retrying_deadlocks
def _submit_all(clicks: Sequence[_Click]) -> list[tuple[Project, dict[str, Any], _Held]]:
    """Several clicks in one transaction. Judging their items together costs little more than one.

    Each step asks for all that the next one reads, so that on PostgreSQL each is one round trip.
    """
    with writing(keep_loaded=True, pipelined=True):
        # 1. Who clicked, and on what.
        asked = {key: projects.ask_for(key) for key in {click.project_id for click in clicks}}
        locked = {key: answers.lock_member(key) for key in sorted({click.member_id for click in clicks})}
        named = [
            answers.ask_for_claims(each.member_id, sent_votes.claims_named(each.votes)) for each in clicks
        ]
        lineup = opening.ask_for_lineup(clicks[0].project_id)
        known = {key: project() for key, project in asked.items()}
        voters = {click.member_id: known[click.project_id] for click in clicks}
        progress = {key: answers.progress_in(project, locked[key]) for key, project in voters.items()}

        # 2. Store the votes, read their items, and look for more work.
        changed: dict[int, set[int]] = defaultdict(set)
        replies = []
        for key, project in sorted(known.items()):
            in_project = [found for each, found in zip(clicks, named, strict=True) if each.project_id == key]
            answers.lock_items(project, in_project)
        for click, found in zip(clicks, named, strict=True):
            project = known[click.project_id]
            if click.votes:
                archive.refuse_change(project)
            own, voter = answers.claims_in(found), progress[click.member_id]
            replies.append(answering.store(project, voter, click.votes, own, click.now, changed[project.id]))
        judging = [tallies.Judging(known[key], sorted(items)) for key, items in changed.items() if items]
        dealers = [
            Dealer(known[each.project_id], progress[each.member_id], each.rng, each.now) for each in clicks
        ]
        dealers[0].look_ahead(lineup)  # Later clicks must see what earlier ones have taken.

        # 3. Save the tallies and take the work. 4. Its claims go with the commit.
        for each in judging:
            each.save()
        dealt = [_deal(*each) for each in zip(dealers, clicks, replies, strict=True)]
        for voter in progress.values():
            answers.save_progress(voter)
    return dealt


def _deal(dealer: Dealer, click: _Click, reply: dict[str, Any]) -> tuple[Project, dict[str, Any], _Held]:
    project, progress = dealer.project, dealer.progress
    state = _why_stopped(project, progress)
    held: _Held = list
    if state in ("excluded", "quota"):
        claims.release(project, progress)
    elif click.leaving:
        claims.shorten(project, progress.id, click.now + LEAVING_SECONDS)
    elif state is None:
        if dealer.top_up(click.hold):
            held = claims.held(project, progress.id)
        elif click.hold:
            state = _why_idle(project, progress)
    done = {"done": progress.done, "quota": progress.quota}
    return project, reply | {"state": state or "open", "progress": done, "edition": project.edition}, held


def _why_stopped(project: Project, progress: Progress) -> str | None:
    if progress.excluded:
        return "excluded"
    if project.status != "active":
        return "paused"
    if progress.room == 0:
        return "quota"
    if project.practice_required and progress.role == "annotator" and progress.practised_at is None:
        return "practice" if claims.has_practice(project) else None
    return None


def _why_idle(project: Project, progress: Progress) -> str:
    if not corpus.live_items(project):
        return "empty"
    waits = claims.others_hold_work(project, progress.id) or opening.ask_for_lineup(project.id).row()
    return "waiting" if waits else "done"


def _present(project: Project, claim: Any) -> dict[str, Any]:
    return {
        "claim": claim.token,
        "text": claim.text,
        "target": claim.target,
        "revision": claim.revision + 1,
        "questions": [question.name for question in project.codebook.among(claim.asks)],
        "context": claim.context or None,
        "link_words": claim.link_words or None,
        "author": claim.author if project.show_author else None,
        "highlights": _highlights(claim.target, claim.aliases, claim.text) if claim.target else [],
    }


# Every click returns all that its page holds, and only one of those tweets is new.
@lru_cache(maxsize=4096)
def _highlights(target: str, aliases_json: str, text: str) -> list[tuple[int, int]]:
    return spans(Target(target, tuple(orjson.loads(aliases_json))), text)
