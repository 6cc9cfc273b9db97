"""Reads the votes that a page or script has sent. A bad one gets a reason, and blocks no other."""

from collections.abc import Sequence
from typing import Any

from labeling.errors import InputError
from webapp.db.tables.projects import Project
from webapp.voting.queries.answers import Answer

MAX_NOTE_LENGTH = 1000
_LARGEST_NUMBER = 2**31 - 1


def read_all(project: Project, votes: Sequence[Any]) -> tuple[list[Answer], list[dict[str, Any]]]:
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
