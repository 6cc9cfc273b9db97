"""Everything that gold derives from, read into arrays.

Clicks go on between the many short reads, so a sheet may hold some votes that are newer than its stamp.
Items and members are renumbered from 0, in order of id. Only items that somebody touched are included.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labeling.arrays import Flags, Floats, Ints, last_of_each
from labeling.consensus.verdict import Rule
from labeling.labels import Label
from labeling.quality.answers import Answers
from labeling.quality.review import AUTOMATIC, DISCARD, KEEP, Review, review_annotators
from labeling.votes import Votes
from webapp.corpus import corpus, import_records
from webapp.db import summaries
from webapp.db.database import db, snapshot
from webapp.db.query import Query
from webapp.db.scanning import Scan
from webapp.db.tables.projects import Project
from webapp.gold.deriving import CONSENSUS, SOURCES, STATUSES, Tallies, derive
from webapp.gold.tallies import in_force, published

IMPORTED, SAMPLE, UNCERTAIN, REPEAT, CHECK = range(5)
_STREAMS = ("imported", "sample", "uncertain", "repeat", "check")
_MILLION = 1_000_000


def _coded(column: str, names: tuple[str, ...]) -> str:
    """SQL for the place of a column's value among the names, and 0 for NULL."""
    cases = " ".join(f"WHEN '{name}' THEN {code}" for code, name in enumerate(names))
    return f"CASE {column} {cases} ELSE 0 END"


_VOTES = Scan(
    *("v.id", "v.item_id - :base", "v.member_id", "coalesce(v.label, -1)", "coalesce(v.ms, -1)"),
    # Only the pace needs times, and it leaves imported votes out.
    "CASE v.stream WHEN 'imported' THEN 0 ELSE coalesce(CAST(v.time AS BIGINT), 0) END",
    _coded("v.stream", _STREAMS),
    source=f"votes v WHERE v.project_id = :project AND v.current AND {published('v')}",
)
_DECISIONS = Scan(
    *("d.id", "d.item_id - :base", "d.label", _coded("d.source", SOURCES)),
    source=f"decisions d WHERE d.project_id = :project AND {in_force('d')}",
)
_STORED = {
    "status": _coded("status", STATUSES),
    "source": _coded("source", SOURCES),
    "best": "coalesce(best, -1)",
    "majority": "coalesce(majority, -1)",
    "confidence": f"CAST(coalesce(confidence, 0) * {_MILLION} AS INTEGER)",
    **{name: name for name in ("votes", "skips", "wanted")},
}
_TALLIES = Scan(
    "item_id", *_STORED.values(), "CAST(sampled AS INTEGER)", source="tallies WHERE item_id <= :last"
)
_MEMBERS = Query("""
    SELECT id, CAST(excluded AS INTEGER), CAST(overruled AS INTEGER) FROM members
    WHERE project_id = :project ORDER BY id""")
_TARGETS = Scan(
    "t.item_id",
    "i.target_id",
    source="tallies t JOIN items i ON i.id = t.item_id WHERE t.item_id <= :last AND i.target_id IS NOT NULL",
)
_ANY_TARGET = Query("SELECT 1 FROM targets WHERE project_id = :project LIMIT 1")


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
    stored: dict[str, Any]  # columns of `Tallies`; status is -1 where there is no tally yet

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

    def review(self) -> Review:
        """The weights and exclusions that follow from the votes and the rulings."""
        unruled = AUTOMATIC if self.auto_discard else KEEP
        return review_annotators(
            self.votes,
            known=self.known,
            repeats=self.repeats,
            checks=self.checks,
            ms=self.ms,
            overrule=np.where(self.overrule == AUTOMATIC, unruled, self.overrule),
            excluded=self.excluded,
        )

    def tallies(self, review: Review) -> Tallies:
        """What the tallies should say with these weights and exclusions."""
        votes, skips = (own.select(~review.excluded[own.annotator]) for own in (self.votes, self.skips))
        skipped = np.bincount(skips.item, minlength=skips.n_items)
        return derive(votes, skipped, self.known, self.known_source, review.crowd, self.rule)


def read(project: Project) -> Sheet:
    if sheet := _read(project):
        return sheet
    with snapshot():
        sheet = _read(project)
    assert sheet
    return sheet


def _outline(project: Project) -> object:
    """What has to stand still for separate reads to fit together."""
    db.session.refresh(project)
    return project.last_item_id, project.labels, import_records.published_ids(project)


def _read(project: Project) -> Sheet | None:
    stamp, outline = summaries.current_stamp(project), _outline(project)
    base, last = project.id_base, project.last_item_id
    labels, rule, auto_discard = project.labels, project.rule, project.auto_discard
    item, member, label, ms, time, stream = _VOTES(project=project.id, base=base)[1:]
    decided, decided_label, decided_source = _DECISIONS(project=project.id, base=base)[1:]
    tallied, *tally, was_sampled = _TALLIES(base, last=last)
    # After the votes, so that everybody who cast one is here.
    member_ids, excluded, overruled = _MEMBERS.columns(project=project.id)
    retired = corpus.retired_ids(project, last)
    if _outline(project) != outline:
        return None

    tallied -= base
    touched = np.zeros(max(last - base, 0) + 1, bool)
    for places in (item, decided, tallied):
        touched[places] = True
    item_ids, number = np.flatnonzero(touched) + base, np.cumsum(touched) - 1
    size = len(item_ids)

    def by_item(places: Ints, values: np.ndarray, missing: int, dtype: type = np.int64) -> np.ndarray:
        column: np.ndarray = np.full(size, missing, dtype)
        column[number[places]] = values
        return column

    stored = {name: by_item(tallied, cells, -1, np.int32) for name, cells in zip(_STORED, tally, strict=True)}
    known = by_item(decided, decided_label, -1)

    rows = Votes(number[item], _places(member_ids, member), label, size, len(member_ids), len(labels))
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
        live_items=last - base - len(retired),
        item_ids=item_ids,
        known=known,
        known_source=by_item(decided, decided_source, CONSENSUS),
        sampled=by_item(tallied, was_sampled, False, bool),
        retired=np.isin(item_ids, retired),
        stored=stored | {"confidence": stored["confidence"] / _MILLION},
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
    """Each of these sorted items' target id, or -1. An item without a tally has none."""
    if not len(item_ids) or not _ANY_TARGET(project=project.id).first():
        return np.full(len(item_ids), -1)
    base, last = project.id_base, int(item_ids[-1])
    target = np.full(last - base + 1, -1)
    found, target_ids = _TARGETS(base, last=last)
    target[found - base] = target_ids
    return target[item_ids - base]


def _places(sorted_ids: Ints, ids: Ints) -> Ints:
    """By a table, which is ten times as fast as searching."""
    place = np.zeros(sorted_ids.max(initial=0) + 1, np.intp)
    place[sorted_ids] = np.arange(len(sorted_ids))
    return place[ids]


def _keys(votes: Votes) -> Ints:
    return votes.item * votes.n_annotators + votes.annotator


def _beside_first_votes(again: Votes, votes: Votes) -> Answers:
    first = votes.select(np.isin(votes.item, again.item, kind="table"))
    first = first.select(np.argsort(_keys(first)))
    places = np.searchsorted(_keys(first), _keys(again))
    found = np.append(_keys(first), -1)[places] == _keys(again)
    earlier = first.label[places[found]]
    return Answers.against(again.annotator[found], again.label[found], earlier, votes.n_labels)
