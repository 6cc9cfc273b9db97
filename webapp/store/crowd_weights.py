"""The fitted crowd model, stored so that a click reads only the few annotators that it needs."""

from collections.abc import Sequence

import numpy as np

from labeling.consensus.crowd import Crowd
from webapp.store.database import db, writing
from webapp.store.query import Query
from webapp.store.tables.projects import Project

_SAVE_EVIDENCE = Query("UPDATE members SET evidence = :evidence WHERE id = :member")
_BATCH = 500


def load(project: Project, evidence: Sequence[bytes | None]) -> Crowd:
    """A crowd whose annotator number n has the n-th of these members' `evidence`."""
    size = len(project.label_list)
    prior = np.frombuffer(project.crowd_prior or b"")
    # Weights fitted before a label was added no longer apply.
    if len(prior) != size or project.crowd_newcomer is None:
        return Crowd.untrained(len(evidence), size)
    newcomer = project.crowd_newcomer
    packed = b"".join(own if own and len(own) == len(newcomer) else newcomer for own in evidence)
    return Crowd(
        prior,
        np.frombuffer(packed).reshape(-1, size, size),
        np.frombuffer(newcomer).reshape(size, size),
    )


def save(project: Project, crowd: Crowd, member_ids: Sequence[int]) -> None:
    """Store a crowd whose annotator number n is `member_ids[n]`."""
    rows = [
        {"member": int(member), "evidence": _packed(evidence)}
        for member, evidence in zip(member_ids, crowd.evidence, strict=True)
    ]
    for start in range(0, len(rows), _BATCH):
        with writing(patient=True, keep_loaded=True):
            _SAVE_EVIDENCE.many(rows[start : start + _BATCH])
    with writing(keep_loaded=True):
        project.crowd_prior = _packed(crowd.prior)
        project.crowd_newcomer = _packed(crowd.newcomer)
        db.session.add(project)


def _packed(values: np.ndarray) -> bytes:
    return np.asarray(values, np.float64).tobytes()
