"""Reads the votes that a page or script has sent. A bad one gets a reason, and blocks no other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from labeling.errors import InputError
from labeling.questions import Answers, Codebook, Question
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


def claims_named(votes: Sequence[Any]) -> list[str]:
    """Those that could be a token."""
    named = (vote.get("claim") for vote in votes if isinstance(vote, dict))
    return [claim for claim in named if isinstance(claim, str) and claim.isalnum()]


def read(project: Project, votes: Sequence[Any], now: float) -> SentVotes:
    """Leaves out answers that a higher revision in the same call corrects."""
    sent = SentVotes()
    for vote in votes:
        claim = vote.get("claim") if isinstance(vote, dict) else None
        try:
            _check(claim, vote)
            if _is_answer(vote):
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
    if not _is_answer(vote) and not vote.get("flag"):
        raise InputError('A vote needs a "label" or "answers"; a null label is a skip.')


def _is_answer(vote: dict[str, Any]) -> bool:
    return "label" in vote or vote.get("answers") is not None


def _answer(project: Project, vote: dict[str, Any], now: float) -> Answer:
    revision = vote.get("revision", 0)
    if type(revision) is not int or not 0 <= revision <= _LARGEST_NUMBER:
        raise InputError('"revision" is a whole number, from 0.')
    ms = _within(vote.get("ms"), 0, _LARGEST_NUMBER)
    version = _within(vote.get("guidelines"), 0, project.guidelines_version)
    return Answer(
        claim=vote["claim"],
        chosen=_chosen(project.codebook, vote),
        revision=revision,
        keep=vote.get("keep") is True,
        ms=None if ms is None else round(ms),
        time=_within(vote.get("time"), project.created_at, now + _CLOCK_TOLERANCE_SECONDS),
        guidelines_version=project.guidelines_version if version is None else int(version),
    )


def _within(value: Any, lowest: float, highest: float) -> float | None:
    """An impossible figure counts as not given: a wrong clock is no reason to lose the vote."""
    return value if isinstance(value, int | float) and lowest <= value <= highest else None


def _chosen(codebook: Codebook, vote: dict[str, Any]) -> Answers:
    if (given := vote.get("answers")) is None:
        return {codebook.main.name: _places(codebook.main, vote["label"])}
    if not isinstance(given, dict) or vote.get("label") is not None:
        raise InputError('"answers" is an object with a label for each question, in place of "label".')
    chosen = {}
    for name, labels in given.items():
        question = codebook.named(name)
        try:
            chosen[question.name] = _places(question, labels)
        except InputError as error:
            raise InputError(f"{question.name}: {error}") from None
    return chosen


def _places(question: Question, labels: Any) -> list[int] | None:
    if labels is None:
        return None
    names = labels if question.several and isinstance(labels, list) else [labels]
    return [question.place_of(name) for name in names]
