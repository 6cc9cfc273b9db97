"""The fitted crowd model, stored so that a click reads only the few annotators that it needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import bindparam, update

from labeling.consensus.crowd import Crowd
from webapp.db.database import db, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project

_SAVE_EVIDENCE = update(Member).where(Member.id == bindparam("member"))
_BATCH = 500


class Weights(NamedTuple):
    """The project's own part of the model."""

    n_labels: int
    prior: bytes
    newcomer: bytes

    def crowd(self, evidence: Sequence[bytes | None]) -> Crowd:
        """A crowd whose annotator number n has the n-th of these members' `evidence`."""
        size, prior = self.n_labels, np.frombuffer(self.prior)
        # Weights fitted before a label was added no longer apply.
        if len(prior) != size:
            return Crowd.untrained(len(evidence), size)
        packed = b"".join(
            own if own and len(own) == len(self.newcomer) else self.newcomer for own in evidence
        )
        return Crowd(
            prior,
            np.frombuffer(packed).reshape(-1, size, size),
            np.frombuffer(self.newcomer).reshape(size, size),
        )


def of(project: Project) -> Weights:
    return Weights(len(project.label_list), project.crowd_prior or b"", project.crowd_newcomer or b"")


def save(project: Project, crowd: Crowd, member_ids: Sequence[int]) -> None:
    """Store a crowd whose annotator number n is `member_ids[n]`."""
    rows = [
        {"member": int(member), "evidence": _packed(evidence)}
        for member, evidence in zip(member_ids, crowd.evidence, strict=True)
    ]
    for start in range(0, len(rows), _BATCH):
        with writing(background=True, keep_loaded=True):
            db.session.connection().execute(_SAVE_EVIDENCE, rows[start : start + _BATCH])
    with writing(keep_loaded=True):
        project.crowd_prior = _packed(crowd.prior)
        project.crowd_newcomer = _packed(crowd.newcomer)
        db.session.add(project)


def _packed(values: np.ndarray) -> bytes:
    return np.asarray(values, np.float64).tobytes()
