"""Everything that gold derives from, read at one moment into arrays.

Items and members are renumbered from 0, in order of id. Only items that somebody touched are included.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labeling.consensus.verdict import Rule
from labeling.labels import Label
from labeling.quality.answers import Answers
from labeling.quality.review import AUTOMATIC, DISCARD, KEEP
from labeling.votes import Flags, Floats, Ints, Votes, last_of_each
from webapp.store import summaries
from webapp.store.database import snapshot
from webapp.store.query import Query
from webapp.store.tables.projects import Project
from webapp.store.tallies import published

SAMPLE, UNCERTAIN, IMPORTED, REPEAT, CHECK = range(5)
OPEN, SETTLED, CONTESTED = range(3)
CONSENSUS, COORDINATOR, IMPORTED_GOLD = range(3)

_VOTES = Query(f"""
    SELECT v.item_id, v.member_id, coalesce(v.label, -1), coalesce(v.ms, -1),
           coalesce(CAST(v.time AS BIGINT), 0),
           CASE v.stream WHEN 'sample' THEN {SAMPLE} WHEN 'uncertain' THEN {UNCERTAIN}
                WHEN 'repeat' THEN {REPEAT} WHEN 'check' THEN {CHECK} ELSE {IMPORTED} END
    FROM votes v WHERE v.project_id = :project AND v.current AND {published("v")} ORDER BY v.id""")
_DECISIONS = Query(f"""
    SELECT item_id, label, CASE source WHEN 'imported' THEN {IMPORTED_GOLD} ELSE {COORDINATOR} END
    FROM decisions WHERE project_id = :project AND NOT undone AND {published("decisions")} ORDER BY id""")
_TALLIES = Query(f"""
    SELECT item_id, CASE status WHEN 'open' THEN {OPEN} WHEN 'settled' THEN {SETTLED} ELSE {CONTESTED} END,
           CASE source WHEN 'imported' THEN {IMPORTED_GOLD} WHEN 'coordinator' THEN {COORDINATOR}
                ELSE {CONSENSUS} END,
           coalesce(best, -1), coalesce(majority, -1), coalesce(confidence, 0), votes, skips, wanted,
           CAST(sampled AS INTEGER)
    FROM tallies WHERE item_id > :base AND item_id <= :last""")
_MEMBERS = Query("""
    SELECT id, CAST(excluded AS INTEGER), CAST(overruled AS INTEGER) FROM members
    WHERE project_id = :project ORDER BY id""")
_RETIRED = Query("SELECT id FROM items WHERE id > :base AND id <= :last AND retired")
_TARGETS = Query("SELECT id, target_id FROM items WHERE id IN :items AND target_id IS NOT NULL")
_ANY_TARGET = Query("SELECT 1 FROM targets WHERE project_id = :project LIMIT 1")
_COUNT_ITEMS = Query("SELECT count(*) FROM items WHERE id > :base AND id <= :last")
_COUNT_VOTES = Query("SELECT count(*) FROM (SELECT 1 FROM votes WHERE project_id = :project LIMIT :most) v")


class Standing(NamedTuple):
    """The derived part of a tally, with an entry per item."""

    status: Ints
    source: Ints
    best: Ints
    majority: Ints
    confidence: Floats
    votes: Ints
    skips: Ints
    wanted: Ints


@dataclass(frozen=True, eq=False)
class Sheet:
    stamp: str
    labels: list[Label]
    rule: Rule
    auto_discard: bool
    live_items: int  # in the whole project, touched or not

    # Per item.
    item_ids: Ints
    known: Ints  # the decided label, or -1
    known_source: Ints
    sampled: Flags
    retired: Flags
    stored: Standing  # status is -1 where there is no tally yet

    # Per member.
    member_ids: Ints
    excluded: Flags
    overrule: Ints
    cast: Ints  # votes, repeats and checks included

    # Per vote, in the order cast. Excluded members' votes are among them.
    votes: Votes
    ms: Floats
    time: Ints
    stream: Ints

    skips: Votes
    repeats: Answers
    checks: Answers


def is_small(project: Project, votes: int, items: int) -> bool:
    few_items = project.last_item_id - project.id_base <= items
    return few_items and _COUNT_VOTES(project=project.id, most=votes).scalar_one() < votes


def read(project: Project) -> Sheet:
    with snapshot():
        base, labels, rule, auto_discard = project.id_base, project.labels, project.rule, project.auto_discard
        bounds = {"base": base, "last": project.last_item_id}
        stamp = summaries.current_stamp(project)
        item, member, label, ms, time, stream = _VOTES.columns(project=project.id)
        decided, decided_label, decided_source = _DECISIONS.columns(project=project.id)
        tallied, *tally, was_sampled = _TALLIES.columns(float, **bounds)
        member_ids, excluded, overruled = _MEMBERS.columns(project=project.id)
        retired = _RETIRED.columns(**bounds)[0]
        live_items = _COUNT_ITEMS(**bounds).scalar_one() - len(retired)

    tallied = tallied.astype(np.int64)
    touched = np.zeros(max(bounds["last"] - base, 0) + 1, bool)
    for ids in (item, decided, tallied):
        touched[ids - base] = True
    item_ids, number = np.flatnonzero(touched) + base, np.cumsum(touched) - 1
    size = len(item_ids)

    def by_item(ids: Ints, values: np.ndarray, missing: int, dtype: type = np.int64) -> np.ndarray:
        column: np.ndarray = np.full(size, missing, dtype)
        column[number[ids - base]] = values
        return column

    ranked = np.argsort(decided_source == COORDINATOR, kind="stable")
    final = ranked[last_of_each(decided[ranked])]
    known = by_item(decided[final], decided_label[final], -1)

    rows = Votes(
        number[item - base], np.searchsorted(member_ids, member), label, size, len(member_ids), len(labels)
    )
    ordinary = np.flatnonzero(stream < REPEAT)
    ordinary = ordinary[last_of_each(_keys(rows)[ordinary])]
    voted = ordinary[label[ordinary] >= 0]
    votes = rows.select(voted)
    checks = rows.select((stream == CHECK) & (label >= 0) & (known[rows.item] >= 0))
    return Sheet(
        stamp=stamp,
        labels=labels,
        rule=rule,
        auto_discard=auto_discard,
        live_items=live_items,
        item_ids=item_ids,
        known=known,
        known_source=by_item(decided[final], decided_source[final], CONSENSUS),
        sampled=by_item(tallied, was_sampled, False, bool),
        retired=np.isin(item_ids, retired),
        stored=Standing._make(
            by_item(tallied, column, -1, float if name == "confidence" else np.int32)
            for name, column in zip(Standing._fields, tally, strict=True)
        ),
        member_ids=member_ids,
        excluded=excluded.astype(bool),
        overrule=np.where(overruled, np.where(excluded, DISCARD, KEEP), AUTOMATIC),
        cast=np.bincount(rows.annotator[label >= 0], minlength=len(member_ids)),
        votes=votes,
        ms=np.where(ms[voted] >= 0, ms[voted], np.nan),
        time=time[voted],
        stream=stream[voted].astype(np.int8),
        skips=rows.select(ordinary[label[ordinary] < 0]),
        repeats=_beside_first_votes(rows.select((stream == REPEAT) & (label >= 0)), votes),
        checks=Answers.against(checks.annotator, checks.label, known[checks.item], len(labels)),
    )


def targets(project: Project, item_ids: Ints) -> Ints:
    """Each of these sorted items' target id, or -1."""
    target = np.full(len(item_ids), -1)
    if _ANY_TARGET(project=project.id).first():
        found, target_ids = _TARGETS.columns(items=item_ids.tolist())
        target[np.searchsorted(item_ids, found)] = target_ids
    return target


def _keys(votes: Votes) -> Ints:
    return votes.item * votes.n_annotators + votes.annotator


def _beside_first_votes(again: Votes, votes: Votes) -> Answers:
    first = votes.select(np.isin(_keys(votes), _keys(again)))
    first = first.select(np.argsort(_keys(first)))
    again = again.select(np.isin(_keys(again), _keys(first)))
    earlier = first.label[np.searchsorted(_keys(first), _keys(again))]
    return Answers.against(again.annotator, again.label, earlier, votes.n_labels)
