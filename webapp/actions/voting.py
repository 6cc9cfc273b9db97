"""The click: store an annotator's answers and top up their claims, in one short transaction."""

import random
import time
from collections.abc import Sequence
from typing import Any

import orjson

from labeling.corpus.targets import Target, spans
from labeling.errors import InputError
from webapp.actions.dealing import Dealer
from webapp.store import answers, claims, corpus, lineups, projects, tallies
from webapp.store.answers import Answer, Seat
from webapp.store.database import retrying_deadlocks, writing
from webapp.store.identities import Place
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project

MAX_VOTES_A_CALL = 1000
MAX_HOLD = 50
MAX_NOTE_LENGTH = 1000
# What is left of a lease once its page has closed: time enough for a reload to take it up again.
LEAVING_SECONDS = 20
_LARGEST_NUMBER = 2**31 - 1
# Has no state, so forked processes do not draw alike.
_RANDOM = random.SystemRandom()


@retrying_deadlocks
def submit(
    member: Member | Place,
    votes: Sequence[Any],
    hold: int,
    now: float | None = None,
    rng: random.Random | None = None,
    leaving: bool = False,
) -> dict[str, Any]:
    """Once this is committed, every claim in `saved` has its answer on disk."""
    now = time.time() if now is None else now
    with writing(keep_loaded=True):
        project = projects.read_only(member.project_id)
        seat = answers.take_seat(member.id)
        readable, rejected = _read_all(project, votes)
        saved = _store(project, seat, readable, rejected, now) if readable else []
        quota = seat.quota if seat.quota is not None else project.quota
        state = _why_stopped(project, member.role, seat, quota)
        shown = []
        if state in ("excluded", "quota"):
            claims.release(project, member)
        elif leaving:
            claims.shorten(project, seat.id, now + LEAVING_SECONDS)
        elif state is None:
            wanted = hold if quota is None else min(hold, quota - seat.done)
            Dealer(project, seat, rng or _RANDOM, now).top_up(claims.renew(project, seat.id, now), wanted)
            shown = claims.held(project, seat.id)
            state = "open" if shown or not hold else _why_idle(project, seat)
        answers.leave_seat(seat)
    return {
        "saved": saved,
        "rejected": rejected,
        "state": state or "open",
        "claims": [_present(project, claim) for claim in shown],
        "progress": {"done": seat.done, "quota": quota},
        "edition": project.edition,
    }


def _read_all(project: Project, votes: Sequence[Any]) -> tuple[list[Answer], list[dict[str, Any]]]:
    readable, rejected = [], []
    for vote in votes:
        try:
            readable.append(_read(project, vote))
        except InputError as error:
            claim = vote.get("claim") if isinstance(vote, dict) else None
            rejected.append({"claim": claim if isinstance(claim, str) else None, "reason": str(error)})
    return readable, rejected


def _read(project: Project, vote: Any) -> Answer:
    if not isinstance(vote, dict) or not isinstance(claim := vote.get("claim"), str):
        raise InputError('A vote is an object with a "claim".')
    if not claim.isalnum():
        raise InputError("You hold no such claim.")
    if "label" not in vote:
        raise InputError('A vote needs a "label"; null is a skip.')
    revision, ms, flag = vote.get("revision", 0), vote.get("ms"), vote.get("flag")
    if type(revision) is not int or not 0 <= revision <= _LARGEST_NUMBER:
        raise InputError('"revision" is a whole number, from 0.')
    if flag is not None and not isinstance(flag, str):
        raise InputError('"flag" is a note, as text.')
    return Answer(
        claim=claim,
        label=_label_index(project, vote["label"]),
        # A wrong clock or a long note is no reason to lose the vote.
        ms=round(ms) if isinstance(ms, int | float) and 0 <= ms <= _LARGEST_NUMBER else None,
        revision=revision,
        keep=vote.get("keep") is True,
        flag=flag and flag.replace("\0", "")[:MAX_NOTE_LENGTH],
    )


def _label_index(project: Project, name: Any) -> int | None:
    if name is None:
        return None
    names = [label["name"] for label in project.label_list]
    if name in names:
        return names.index(name)
    if isinstance(name, str) and name in project.former_label_names:
        return project.former_label_names[name]
    raise InputError(f"The label must be one of: {', '.join(names)}.")


def _store(
    project: Project, seat: Seat, readable: list[Answer], rejected: list[dict[str, Any]], now: float
) -> list[str]:
    own = answers.own_claims(seat, [answer.claim for answer in readable])
    saved: dict[str, None] = {}
    changed = set()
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
    if changed:
        tallies.rejudge(project, sorted(changed))
    return list(saved)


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
    return spans(Target(claim.target, tuple(orjson.loads(claim.aliases))), claim.text)
