"""The votes and gold of an import. They are written first and count once the import is done."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from labeling.arrays import distinct, stable_order
from labeling.corpus.found_labels import STREAMS, VOTE
from webapp.corpus import corpus
from webapp.db import batching, bulk
from webapp.db.batching import Ids
from webapp.db.database import db
from webapp.db.query import Query
from webapp.db.tables import people
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.gold.tallies import published

_LARGE_CROWD = 500

_STORED_VOTES = Query(f"""
    SELECT v.item_id, v.member_id, v.label,
           CASE WHEN v.current AND v.stream NOT IN ('repeat', 'check') THEN 0 ELSE 1 END
    FROM votes v WHERE v.item_id IN :items AND v.label IS NOT NULL AND {published("v")}""")
_STORED_GOLD = Query(f"""
    SELECT d.item_id, d.label FROM decisions d
    WHERE d.item_id IN :items AND d.source = 'imported' AND NOT d.undone AND {published("d")}
    ORDER BY d.id""")


def members_for(
    project: Project, names: Sequence[str], needed: Ids, excluded: set[int]
) -> tuple[Ids, list[dict[str, Any]]]:
    """Each name's member id, and the rows to insert on publishing for those who are new."""
    known = dict(
        db.session.execute(select(Member.folded_name, Member.id).filter_by(project_id=project.id)).all()
    )
    new: dict[str, dict[str, Any]] = {}
    for place in needed.tolist():
        if (folded := people.name_key(names[place])) not in known:
            is_out = place in excluded
            new[folded] = {
                "project_id": project.id,
                "name": names[place],
                "folded_name": folded,
                "excluded": is_out,
                "overruled": is_out,
                "exclusion_reason": "Excluded in the imported file." if is_out else None,
            }
    for row, member_id in zip(new.values(), bulk.reserve_ids(Member, list(new.values())), strict=True):
        known[row["folded_name"]] = row["id"] = member_id
    return np.array([known.get(people.name_key(name), 0) for name in names], np.int64), list(new.values())


def _on_published_items(query: Query, project: Project, numbers: NDArray[Any]) -> Ids:
    ids = distinct(numbers) + corpus.first_id(project)
    ids = ids[ids <= project.last_item_id]
    parts = np.array_split(ids, len(ids) // batching.WINDOW + 1)
    found = np.concatenate([query.columns(items=part.tolist()) for part in parts], axis=1)
    found[0] -= corpus.first_id(project)
    return found


def stored_votes(project: Project, item_numbers: NDArray[Any]) -> NDArray[np.void]:
    found = _on_published_items(_STORED_VOTES, project, item_numbers)
    votes = np.zeros(found.shape[1], VOTE)
    votes["item"], votes["annotator"], votes["label"], votes["stream"] = found
    return votes


def stored_gold(project: Project, item_numbers: Ids) -> Ids:
    """Each item's latest imported label, or -1."""
    latest = dict(_on_published_items(_STORED_GOLD, project, item_numbers).T.tolist())
    return np.array([latest.get(number, -1) for number in item_numbers.tolist()], np.int64)


def write_votes(project: Project, import_id: int, votes: NDArray[np.void]) -> None:
    """`votes["annotator"]` holds member ids. Each member's votes keep their order."""
    size = len(votes)
    # Mixed as they come, a large crowd's votes would each rewrite a page of the index by member.
    if len(distinct(votes["annotator"])) > _LARGE_CROWD:
        votes = votes[stable_order(votes["annotator"])]
    bulk.insert_columns(
        "votes",
        {
            "project_id": [project.id] * size,
            "item_id": (votes["item"].astype(np.int64) + corpus.first_id(project)).tolist(),
            "member_id": votes["annotator"].tolist(),
            "label": votes["label"].tolist(),
            "stream": [STREAMS[stream] for stream in votes["stream"].tolist()],
            "time": [None if moment == -1 else moment for moment in votes["time"].tolist()],
            "ms": [None if ms == -1 else ms for ms in votes["ms"].tolist()],
            "current": [1] * size,
            "revision": [0] * size,
            "import_id": [import_id] * size,
        },
    )


def write_gold(project: Project, import_id: int, item_numbers: Ids, labels: Ids) -> None:
    same = {
        "project_id": project.id,
        "source": "imported",
        "import_id": import_id,
        "undone": 0,
        "time": time.time(),
    }
    own = {"item_id": (item_numbers + corpus.first_id(project)).tolist(), "label": labels.tolist()}
    bulk.insert_columns("decisions", own | {name: [value] * len(labels) for name, value in same.items()})
