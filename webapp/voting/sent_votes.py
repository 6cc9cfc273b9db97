"""Reads the votes that a page or script has sent. A bad one gets a reason, and blocks no other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from labeling.errors import InputError
from webapp.db.tables.projects import Project
from webapp.voting.queries.answers import Answer

MAX_NOTE_LENGTH = 1000
_LARGEST_NUMBER = 2**31 - 1
_CLOCK_TOLERANCE_SECONDS = 2


@dataclass
class SentVotes:
    answers: list[Answer] = field(default_factory=list)
    flags: dict[str, str] = field(default_factory=dict)  # notes, by claim
    rejected: list[dict[str, Any]] = field(default_factory=list)

    def reject(self, claim: Any, reason: str, code: str = "invalid") -> None:
        self.rejected.append(
            {"claim": claim if isinstance(claim, str) else None, "code": code, "reason": reason}
        )


def read(project: Project, votes: Sequence[Any], now: float) -> SentVotes:
    """Leaves out answers that a higher revision in the same call corrects."""
    sent = SentVotes()
    for vote in votes:
        claim = vote.get("claim") if isinstance(vote, dict) else None
        try:
            _check(claim, vote)
            if "label" in vote:
                sent.answers.append(_answer(project, vote, now))
            if vote.get("flag") is not None:
                sent.flags[vote["claim"]] = vote["flag"].replace("\0", "")[:MAX_NOTE_LENGTH]
        except InputError as error:
            sent.reject(claim, str(error))
    newest = {
        answer.claim: answer.revision for answer in sorted(sent.answers, key=lambda each: each.revision)
    }
    sent.answers = [answer for answer in sent.answers if answer.revision == newest[answer.claim]]
    return sent


def _check(claim: Any, vote: Any) -> None:
    if not isinstance(claim, str):
        raise InputError('A vote is an object with a "claim".')
    if not claim.isalnum():
        raise InputError("You hold no such claim.")
    if not isinstance(vote.get("flag"), str | None):
        raise InputError('"flag" is a note, as text.')
    if "label" not in vote and not vote.get("flag"):
        raise InputError('A vote needs a "label"; null is a skip.')


def _answer(project: Project, vote: dict[str, Any], now: float) -> Answer:
    revision = vote.get("revision", 0)
    if type(revision) is not int or not 0 <= revision <= _LARGEST_NUMBER:
        raise InputError('"revision" is a whole number, from 0.')
    ms = _within(vote.get("ms"), 0, _LARGEST_NUMBER)
    version = _within(vote.get("guidelines"), 0, project.guidelines_version)
    return Answer(
        claim=vote["claim"],
        label=_label_index(project, vote["label"]),
        revision=revision,
        keep=vote.get("keep") is True,
        ms=None if ms is None else round(ms),
        time=_within(vote.get("time"), project.created_at, now + _CLOCK_TOLERANCE_SECONDS),
        guidelines_version=project.guidelines_version if version is None else int(version),
    )


def _within(value: Any, lowest: float, highest: float) -> float | None:
    """An impossible figure counts as not given: a wrong clock is no reason to lose the vote."""
    return value if isinstance(value, int | float) and lowest <= value <= highest else None


def _label_index(project: Project, name: Any) -> int | None:
    if name is None:
        return None
    names = [label["name"] for label in project.label_list]
    if name in names:
        return names.index(name)
    if isinstance(name, str) and name in project.former_label_names:
        return project.former_label_names[name]
    raise InputError(f"The label must be one of: {', '.join(names)}.")
