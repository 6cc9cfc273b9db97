"""Everything that gold derives from, read into arrays.

Clicks go on between the many short reads, so a sheet may hold some votes that are newer than its stamp.
Items and members are renumbered from 0, in order of id. Only items that somebody touched are included.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import BigInteger, case, cast, func, select

from labeling.arrays import Flags, Floats, Ints, last_of_each
from labeling.consensus.verdict import Rule
from labeling.labels import Label
from labeling.quality.answers import Answers
from labeling.quality.review import AUTOMATIC, DISCARD, KEEP, Review, review_annotators
from labeling.votes import Votes
from webapp.corpus import corpus, import_records
from webapp.db.database import db, snapshot
from webapp.db.scanning import scan
from webapp.db.tables.corpus import Item, Target
from webapp.db.tables.labelling import Decision, Tally, Vote
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.gold.counting import DECISION_IN_FORCE, VOTE_PUBLISHED
from webapp.gold.deriving import CONSENSUS, SOURCES, Tallies, derive
from webapp.gold.tally_sheet import COLUMNS, MILLION, coded
from webapp.projects import projects, stamps

IMPORTED, SAMPLE, UNCERTAIN, REPEAT, CHECK = range(5)
_STREAMS = ("imported", "sample", "uncertain", "repeat", "check")

_VOTES = (
    *(Vote.id, Vote.item_id, Vote.member_id, func.coalesce(Vote.label, -1), func.coalesce(Vote.ms, -1)),
    # Only the pace needs times, and it leaves imported votes out.
    case((Vote.stream == "imported", 0), else_=func.coalesce(cast(Vote.time, BigInteger), 0)),
    coded(Vote.stream, _STREAMS),
)
_DECISIONS = (Decision.id, Decision.item_id, Decision.label, coded(Decision.source, SOURCES))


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
    retired: Flags
    stored: dict[str, Any]  # columns of `Tallies`; status is -1 where there is no tally yet

    # Per member.
    member_ids: Ints
    excluded: Flags
    overrule: Ints
    cast: Ints  # votes, repeats and checks included
    imported: Ints  # those of them that came in a file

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


def current_stamp(project: Project) -> str:
    return stamps.of(project, "changes", "votes", "corpus")


def read(project: Project) -> Sheet:
    """In short reads. If an import or a new label comes between them, again in one long one."""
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
    stamp, outline = current_stamp(project), _outline(project)
    base, last = project.id_base, project.last_item_id
    labels, rule, auto_discard = project.labels, project.rule, project.auto_discard
    own_votes = select(*_VOTES).where(Vote.project_id == project.id, Vote.current, VOTE_PUBLISHED)
    _, item, member, label, ms, time, stream = scan(own_votes)
    own_decisions = select(*_DECISIONS).where(Decision.project_id == project.id, DECISION_IN_FORCE)
    _, decided, decided_label, decided_source = scan(own_decisions)
    own_tallies = select(Tally.item_id, *COLUMNS.values()).where(Tally.item_id <= last)
    tallied, *tally = scan(own_tallies, after=base)
    # After the votes, so that everybody who cast one is here.
    members = select(Member.id, Member.excluded, Member.overruled).filter_by(project_id=project.id)
    member_ids, excluded, overruled = scan(members)
    retired = corpus.retired_ids(project, last)
    if _outline(project) != outline:
        return None

    touched = np.zeros(max(last - base, 0) + 1, bool)
    for places in (item, decided, tallied):
        places -= base
        touched[places] = True
    item_ids, number = np.flatnonzero(touched) + base, np.cumsum(touched) - 1
    size = len(item_ids)

    def by_item(places: Ints, values: np.ndarray, missing: int, dtype: type = np.int64) -> np.ndarray:
        column: np.ndarray = np.full(size, missing, dtype)
        column[number[places]] = values
        return column

    stored = {name: by_item(tallied, cells, -1, np.int32) for name, cells in zip(COLUMNS, tally, strict=True)}
    known = by_item(decided, decided_label, -1)

    rows = Votes(number[item], np.searchsorted(member_ids, member), label, size, len(member_ids), len(labels))
    ordinary = np.flatnonzero(stream < REPEAT)
    ordinary = ordinary[last_of_each(_pair_numbers(rows)[ordinary])]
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
        retired=np.isin(item_ids, retired),
        stored=stored | {"confidence": stored["confidence"] / MILLION},
        member_ids=member_ids,
        excluded=excluded.astype(bool),
        overrule=np.where(overruled, np.where(excluded, DISCARD, KEEP), AUTOMATIC),
        cast=np.bincount(rows.annotator[label >= 0], minlength=len(member_ids)),
        imported=np.bincount(rows.annotator[(label >= 0) & (stream == IMPORTED)], minlength=len(member_ids)),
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
    if not len(item_ids) or not projects.count(project, Target):
        return np.full(len(item_ids), -1)
    base, last = project.id_base, int(item_ids[-1])
    target = np.full(last - base + 1, -1)
    query = select(Tally.item_id, Item.target_id).join(Item, Item.id == Tally.item_id)
    found, target_ids = scan(query.where(Tally.item_id <= last, Item.target_id.is_not(None)), after=base)
    target[found - base] = target_ids
    return target[item_ids - base]


def _pair_numbers(votes: Votes) -> Ints:
    """For each vote, a number that only the same annotator's votes on the same item share."""
    return votes.item * votes.n_annotators + votes.annotator


def _beside_first_votes(again: Votes, votes: Votes) -> Answers:
    """Each hidden repeat beside the same annotator's vote on the item."""
    first = votes.select(np.isin(votes.item, again.item))
    _, repeat, earlier = np.intersect1d(_pair_numbers(again), _pair_numbers(first), return_indices=True)
    return Answers.against(again.annotator[repeat], again.label[repeat], first.label[earlier], votes.n_labels)
