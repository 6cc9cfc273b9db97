"""Which of the answers sent are stored.

A claim can be answered more than once: by a replayed outbox, a correction or a second device. The answer
given last counts, whichever arrives last. An answer that gives no time is placed by its revision.
"""

from collections.abc import Sequence
from typing import Any

from webapp.db.tables.projects import Project
from webapp.voting import sent_votes
from webapp.voting.queries import answers
from webapp.voting.queries.answers import Answer, ClaimState, Progress

# Judging an item reads all of its votes, corrected ones too, while other clicks wait.
MAX_ANSWERS_A_CLAIM = 100


def store(
    project: Project,
    progress: Progress,
    votes: Sequence[Any],
    own: dict[str, ClaimState],
    now: float,
    changed: set[int],
) -> dict[str, Any]:
    """Returns `saved` and `rejected`, and adds the items that must be judged again to `changed`.

    `own` has the member's claims among those that the votes name.
    """
    sent = sent_votes.read(project, votes, now)
    answered = dict.fromkeys(answer.claim for answer in sent.answers)
    for token in answered | sent.flags:
        if token not in own:
            sent.reject(token, "You hold no such claim.")
    flagged = [token for token in sent.flags if token in own]
    for token in flagged:
        answers.flag(project, progress.id, own[token].item_id, sent.flags[token], now)
    # A claim that came with an answer is saved only if the answer is.
    saved = dict.fromkeys(token for token in flagged if token not in answered)
    pairs = [(answer, own[answer.claim]) for answer in sent.answers if answer.claim in own]
    # Skipped claims go last, so that labelling one cannot push a held claim's answer past the quota.
    for answer, claim in sorted(pairs, key=lambda pair: pair[1].status == "skipped"):
        try:
            cast = project.codebook.votes(answer.chosen, claim.asks)
            if not cast:
                raise _Refused("What this claim asked is no longer a question.", "invalid")
            if _is_news(answer, labels := answers.labels_in(cast), claim):
                if labels:
                    _check_quota(claim, progress, now)
                answers.add(project, progress, claim, answer, cast, now)
                changed.add(claim.item_id)
            saved[answer.claim] = None
        except _Refused as refusal:
            sent.reject(answer.claim, *refusal.args)
    return {"saved": list(saved), "rejected": sent.rejected}


class _Refused(Exception):
    """With a reason, and a code by which pages word it in their reader's language."""


def _is_news(answer: Answer, labels: dict[int, int], claim: ClaimState) -> bool:
    """False for an answer that is stored already."""
    if claim.revision < 0:
        return True
    stored = claim.stored.values()
    same_label = [vote for vote in stored if vote.labels == labels]
    if answer.time is not None and any(answer.time <= vote.time for vote in stored):
        if not same_label:
            raise _Refused(
                "A vote was not used, because you gave the same tweet a later answer elsewhere.", "superseded"
            )
        return False
    if answer.time is None and answer.revision <= claim.revision:
        if not any(vote.revision == answer.revision for vote in same_label):
            raise _Refused(
                "This claim has another answer already. Send a higher revision to correct it.", "superseded"
            )
        return False
    # A claim that is held must stay answerable, or it would be shown for ever.
    if len(stored) >= MAX_ANSWERS_A_CLAIM and (answer.keep or claim.status != "held"):
        raise _Refused(f"A claim can be answered {MAX_ANSWERS_A_CLAIM} times at most.", "invalid")
    return True


def _check_quota(claim: ClaimState, progress: Progress, now: float) -> None:
    """Work that was handed out counts even past the quota, unless it was skipped or taken back since."""
    taken_back = claim.status == "expired" and claim.expires_at > now
    if progress.room == 0 and (claim.status == "skipped" or taken_back):
        raise _Refused("A vote was not used, because you have already done your share.", "quota")
