"""The votes and gold of an import. They are written first and count once the import is done."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, case, delete, exists, func, select, union, update
from sqlalchemy.orm import aliased

from labeling.arrays import distinct, stable_order
from labeling.corpus.found_labels import COUNTED, REPEAT, STREAMS, VOTE
from webapp.corpus import corpus
from webapp.db import bulk
from webapp.db.batching import Ids, batches
from webapp.db.database import db, writing
from webapp.db.scanning import among, integers
from webapp.db.tables.labelling import Decision, Vote
from webapp.db.tables.people import Member, name_key
from webapp.db.tables.projects import Project
from webapp.gold.counting import DECISION_PUBLISHED, VOTE_PUBLISHED

_LARGE_CROWD = 500
_BATCH = 1000
_TIMES = (Vote.time, Vote.ms)


def members_for(
    project: Project, names: Sequence[str], needed: Ids, excluded: set[int], former: Mapping[str, int]
) -> tuple[Ids, list[dict[str, Any]]]:
    """Each name's member id, and the rows to insert on publishing for those who are new.

    `former` has the members whose votes came under these names, whoever has the names now.
    """
    known = dict(
        db.session.execute(select(Member.folded_name, Member.id).filter_by(project_id=project.id)).all()
    )
    present = set(known.values())
    known |= {name_key(name): member_id for name, member_id in former.items() if member_id in present}
    new: list[dict[str, Any]] = [
        {"project_id": project.id, "name": names[place], "folded_name": name_key(names[place])}
        | dict.fromkeys(("excluded", "overruled"), place in excluded)
        | {"exclusion_reason": "Excluded in the imported file." if place in excluded else None}
        for place in needed.tolist()
        if name_key(names[place]) not in known
    ]
    for row, member_id in zip(new, bulk.reserve_ids(Member, new), strict=True):
        known[row["folded_name"]] = row["id"] = member_id
    return np.array([known.get(name_key(name), 0) for name in names], np.int64), new


def _on_items(query: Any, project: Project, numbers: NDArray[Any]) -> Ids:
    """The columns of a query whose first is an item's id, which comes back as a number."""
    ids = distinct(numbers) + corpus.first_id(project)
    ids = ids[ids <= project.last_item_id]
    parts = [integers(query.where(among(query.selected_columns[0], part))) for part in batches(ids)]
    found = np.concatenate([np.empty((len(query.selected_columns), 0), np.int64), *parts], 1)
    found[0] -= corpus.first_id(project)
    return found


def stored_votes(project: Project, item_numbers: NDArray[Any]) -> tuple[Ids, NDArray[np.void]]:
    """The ids of the votes on these items, oldest first, and the votes."""
    stream = case((Vote.current & Vote.stream.not_in(("repeat", "check")), COUNTED), else_=REPEAT)
    query = select(Vote.item_id, Vote.member_id, Vote.label, stream, Vote.id)
    query = query.filter_by(variable=project.variable.number)
    found = _on_items(query.where(Vote.label.is_not(None), VOTE_PUBLISHED), project, item_numbers)
    votes = np.zeros(found.shape[1], VOTE)
    votes["item"], votes["annotator"], votes["label"], votes["stream"], ids = found[:, np.argsort(found[-1])]
    return ids, votes


def stored_gold(project: Project, item_numbers: Ids) -> Ids:
    """The id and the label of each item's latest imported gold, or -1."""
    query = select(Decision.item_id, Decision.id, Decision.label)
    query = query.filter_by(source="imported", variable=project.variable.number)
    found = _on_items(
        query.where(~Decision.undone, DECISION_PUBLISHED).order_by(Decision.id), project, item_numbers
    )
    latest = {item: gold for item, *gold in found.T.tolist()}
    return np.array([latest.get(item, (-1, -1)) for item in item_numbers.tolist()], np.int64).reshape(-1, 2).T


def for_siblings(project: Project, pairs: Ids) -> tuple[NDArray[np.void], Ids]:
    """The imported votes and gold of each pair's first item, for its second. Items come back as numbers."""
    labelled, siblings = (pairs - corpus.first_id(project)).T
    query = select(Vote.item_id, Vote.member_id, Vote.label, *(func.coalesce(each, -1) for each in _TIMES))
    query = query.where(Vote.stream == "imported", Vote.current, VOTE_PUBLISHED).order_by(Vote.id)
    query = query.filter_by(variable=project.variable.number)
    cast = defaultdict(list)
    for item, *vote in _on_items(query, project, labelled).T.tolist():
        cast[item].append(vote)
    votes = [(to, *vote, COUNTED) for item, to in zip(labelled, siblings, strict=True) for vote in cast[item]]
    gold = np.array([siblings, stored_gold(project, labelled)[1]])
    gold = gold[:, gold[1] >= 0]
    return np.array(votes, VOTE), gold[:, np.unique(gold[0], return_index=True)[1]]


def take_from_siblings(import_id: int, pairs: Ids) -> None:
    """Delete the labels that an import gave each pair's second item, if the first has them no longer."""
    tables: list[Any] = [Vote, Decision]
    for table in tables:
        first = aliased(table)
        same = first.label == table.label, first.member_id.is_not_distinct_from(table.member_id)
        stays = exists().where(first.item_id == bindparam("first"), first.variable == table.variable, *same)
        statement = delete(table).filter_by(import_id=import_id, item_id=bindparam("second")).where(~stays)
        for batch in batches(pairs, _BATCH):
            with writing(background=True, keep_loaded=True):
                db.session.connection().execute(statement, [{"first": a, "second": b} for a, b in batch])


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
        }
        # Most imports are of variable 0, which is the column's default.
        | ({"variable": [number] * size} if (number := project.variable.number) else {}),
    )


def write_gold(project: Project, import_id: int, item_numbers: Ids, labels: Ids) -> None:
    same = {
        "project_id": project.id,
        "source": "imported",
        "import_id": import_id,
        "undone": 0,
        "variable": project.variable.number,
        "time": time.time(),
    }
    own = {"item_id": (item_numbers + corpus.first_id(project)).tolist(), "label": labels.tolist()}
    bulk.insert_columns("decisions", own | {name: [value] * len(labels) for name, value in same.items()})


def labelled_by(project: Project, import_id: int) -> Ids:
    """The items that have a vote or gold of this import."""
    each = (
        select(table.item_id).filter_by(project_id=project.id, import_id=import_id)
        for table in (Vote, Decision)
    )
    return np.array(db.session.scalars(union(*each)).all(), np.int64)


def labelled_by_others(item_ids: Ids, import_id: int, count_imported: bool = True) -> set[int]:
    found: set[int] = set()
    tables: dict[type[Vote | Decision], Any] = {
        Vote: Vote.current & Vote.label.is_not(None) & VOTE_PUBLISHED,
        Decision: ~Decision.undone & DECISION_PUBLISHED,
    }
    for table, counts in tables.items():
        whose = (
            func.coalesce(table.import_id, 0) != import_id if count_imported else table.import_id.is_(None)
        )
        query = select(table.item_id).where(counts, whose)
        found.update(db.session.scalars(query.where(among(table.item_id, item_ids))))
    return found


def hand_over(import_id: int, heir_id: int, vote_ids: Ids, decision_ids: Ids) -> None:
    """Those of these labels that belong to the first import become the second's."""
    for table, ids in ((Vote, vote_ids), (Decision, decision_ids)):
        statement = update(table).filter_by(import_id=import_id).values(import_id=heir_id)
        for batch in batches(ids, _BATCH):
            with writing(background=True, keep_loaded=True):
                db.session.connection().execute(statement.where(among(table.id, batch)))


def count_repeats_instead(import_id: int, item_ids: Ids) -> None:
    """Where another import's vote was a repeat only because this import's came first, it now counts."""
    other, repeat = aliased(Vote), aliased(Vote)
    counted = (
        other.item_id == repeat.item_id,
        other.member_id == repeat.member_id,
        other.variable == repeat.variable,
        other.stream == "imported",
    )
    query = (
        select(func.min(repeat.id))
        .where(repeat.stream == "repeat", repeat.import_id != import_id)
        .where(exists().where(*counted, other.import_id == import_id))
        .where(~exists().where(*counted, other.import_id != import_id))
        .group_by(repeat.item_id, repeat.member_id, repeat.variable)
    )
    for batch in batches(item_ids, _BATCH):
        if ids := db.session.scalars(query.where(among(repeat.item_id, batch))).all():
            with writing(background=True, keep_loaded=True):
                db.session.connection().execute(
                    update(Vote).where(among(Vote.id, ids)).values(stream="imported")
                )
