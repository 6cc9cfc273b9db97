"""Rewrites items' tallies from their votes, claims and decisions.

Everything that changes one of those ends in `rejudge`, the click included. Nothing is counted up or down in
place, so tallies cannot drift from the votes, and running it again is always safe.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select, union

from labeling.consensus.verdict import Rule
from labeling.questions import Codebook
from labeling.votes import Votes
from webapp.db.database import db, on_postgres, retrying_deadlocks, writing
from webapp.db.pipeline import Statement
from webapp.db.query import Query
from webapp.db.scanning import among
from webapp.db.tables.labelling import QueueEntry, Tally
from webapp.db.tables.projects import Project
from webapp.gold import conditions, crowd_weights, queue_entries, siblings
from webapp.gold.counting import in_force, standing
from webapp.gold.deriving import SOURCES, Tallies, derive

BATCH = 150
_Answers = dict[tuple[int, int], Any]


class _Ballot(NamedTuple):
    """All that one item's tally of one variable depends on, besides the rule, weights and condition."""

    answers: tuple[tuple[int | None, bytes | None], ...]  # each annotator's label or skip, and their weights
    decided: int
    source: str


class _ForItems:
    """A statement about `{items}`, which with questions about the post are also their siblings."""

    def __init__(self, sql: str) -> None:
        related = f"""= ANY(ARRAY(SELECT id FROM items WHERE id IN :items
            UNION SELECT s.id FROM items i {siblings.JOIN} WHERE i.id IN :items))"""
        self.alone = Query(sql.replace("{items}", "IN :items"))
        self._with_siblings = Query(sql.replace("{items}", related))

    def of(self, codebook: Codebook) -> Query:
        return self._with_siblings if codebook.about_post else self.alone


_LOCK = _ForItems("SELECT id FROM items WHERE id {items} ORDER BY id FOR NO KEY UPDATE")
_SIBLINGS = Query(f"SELECT i.id, s.id FROM items i {siblings.JOIN} WHERE i.id IN :items AND s.id != i.id")
# "+ 0" keeps the planner from walking all of a member's votes, or all votes in order.
_VOTES = _ForItems(f"""
    SELECT v.item_id, v.variable, v.member_id, v.label, m.evidence
    FROM votes v JOIN members m ON m.id = v.member_id + 0
    WHERE v.item_id {{items}} AND {standing("v")} AND NOT m.excluded ORDER BY v.id + 0""")
# A row for each decision in force, or one without. Adding '' to the status keeps the planner on the item's
# few claims, and off the index of all held ones.
_ITEMS = _ForItems(f"""
    SELECT q.wanted, q.ready, q.free, q.queued, q.region AS queued_in, p.region, i.id, i.retired,
           d.id AS decision, d.variable, d.label, d.source,
           (SELECT count(*) FROM claims c JOIN members m ON m.id = c.member_id + 0
            WHERE c.item_id = i.id AND c.status || '' = 'held' AND c.stream IN ('sample', 'uncertain')
              AND NOT m.excluded) AS held
    FROM items i
    LEFT JOIN posts p ON p.id = i.post_id
    LEFT JOIN queue q ON q.item_id = i.id
    LEFT JOIN decisions d ON d.item_id = i.id AND {in_force("d")}
    WHERE i.id {{items}}""")
# SQL for the id of `:item`, unless somebody else has it locked. A claim waits for nobody.
UNLESS_LOCKED = "SELECT id FROM items WHERE id = :item FOR NO KEY UPDATE SKIP LOCKED"


def _saving(table: str, key: Sequence[str], fields: Sequence[str]) -> Query:
    return Query(f"""
        INSERT INTO {table} ({", ".join([*key, *fields])}) VALUES (:{", :".join([*key, *fields])})
        ON CONFLICT ({", ".join(key)}) DO UPDATE SET {", ".join(f"{n} = excluded.{n}" for n in fields)}""")


_ENTRY = queue_entries.Entry._fields  # as `_ITEMS` begins
_SAVE = _saving("tallies", ("item_id", "variable"), ("project_id", *Tallies._fields))
_ENQUEUE = _saving("queue", ("item_id",), ("project_id", *_ENTRY))


def lock(item_ids: Sequence[int]) -> None:
    """On PostgreSQL, whoever changes an item's votes, claims or tally holds the item's row."""
    if on_postgres():
        _LOCK.alone.send(items=list(item_ids))


def lock_to_rejudge(project: Project, item_ids: list[int]) -> None:
    """With their siblings, all in one order. Whoever locked those later could deadlock with a click."""
    if on_postgres():
        _LOCK.of(project.codebook).send(items=item_ids)


def existing(item_ids: Sequence[int], *of_variable: Any) -> list[int]:
    """Those of these items that have a tally or were handed out."""
    tallied = select(Tally.item_id).where(among(Tally.item_id, item_ids), *of_variable)
    opened = select(QueueEntry.item_id).where(among(QueueEntry.item_id, item_ids))
    return list(db.session.scalars(union(tallied, opened)))


def rejudge_all(project: Project, item_ids: Iterable[int], opening: bool = False) -> None:
    """`rejudge` any number of items, in transactions short enough for labelling to go on."""
    ordered = list(dict.fromkeys(map(int, item_ids)))
    size = max(BATCH // len(project.codebook.variables), 10)
    for start in range(0, len(ordered), size):
        _rejudge_batch(project, ordered[start : start + size], opening)


# Clicks that free overdue claims lock those items after their own, and so out of order.
@retrying_deadlocks
def _rejudge_batch(project: Project, item_ids: list[int], opening: bool) -> None:
    with writing(background=True):
        rejudge(project, item_ids, opening)


def rejudge(project: Project, item_ids: Sequence[int], opening: bool = False) -> list[dict[str, Any]]:
    """Rewrite these items' tallies and queue entries, inside the caller's transaction. Returns the entries.

    `opening` says that they are being handed out for the first time, which changes no tally.
    """
    item_ids = [int(item) for item in item_ids]
    if opening:
        lock(item_ids)
    else:
        lock_to_rejudge(project, item_ids)
    return Judging(project, item_ids, opening).save()


class Judging:
    """`rejudge` in two steps, for a caller that holds the locks and has other things to read meanwhile."""

    def __init__(self, project: Project, item_ids: list[int], opening: bool = False) -> None:
        self._project, self._item_ids, self._opening = project, item_ids, opening
        self._siblings = _ask_for_siblings(project.codebook, item_ids)
        self._items = _ITEMS.of(project.codebook).ask(items=item_ids)
        self._votes = _VOTES.of(project.codebook).ask(items=item_ids)

    def save(self) -> list[dict[str, Any]]:
        project, opening = self._project, self._opening
        codebook, first, found = project.codebook, _first_siblings(self._siblings), self._items.rows()
        by_id = {row.id: row for row in found}
        item_ids = self._item_ids if opening else dict.fromkeys([*self._item_ids, *first])
        if not (items := [by_id[item] for item in item_ids if item in by_id]):
            return []
        answers = _answers(codebook, self._votes, first)
        tallies = _judged(project, [item.id for item in items], answers, first, found)
        if not opening:
            _SAVE.many(
                [
                    {"item_id": item.id, "variable": number, "project_id": project.id} | tally
                    for item, own in zip(items, tallies, strict=True)
                    for number, tally in own.items()
                ]
            )
        now = queue_entries.clock()
        entries, changed = [], []
        for place, (item, own) in enumerate(zip(items, tallies, strict=True)):
            if opening or item.free is not None:
                entry = queue_entries.derive(codebook, item, own, now + place)
                entries.append(dict(entry._asdict(), item_id=item.id, project_id=project.id))
                if entry != item[: len(_ENTRY)]:
                    changed.append(entries[-1])
        _ENQUEUE.many(changed)
        return entries


def counted_labels(project: Project, item_ids: list[int]) -> dict[int, list[int | None]]:
    """By item: each annotator's label for the project's variable, which is None for a skip."""
    codebook, number = project.codebook, project.variable.number
    first = _first_siblings(_ask_for_siblings(codebook, item_ids))
    answers = _answers(codebook, _VOTES.of(codebook).ask(items=item_ids), first)
    own = {item: answers.get(_shared_key(codebook, first, item, number), {}) for item in item_ids}
    return {item: [label for label, _ in said.values()] for item, said in own.items()}


def _ask_for_siblings(codebook: Codebook, item_ids: list[int]) -> Statement | None:
    return _SIBLINGS.ask(items=item_ids) if codebook.about_post else None


def _first_siblings(found: Statement | None) -> dict[int, int]:
    """The first sibling of each item that has any, and of those siblings."""
    first: dict[int, int] = {}
    pairs = found.rows() if found else []
    for item, sibling in pairs:
        first[item] = min(first.get(item, item), sibling)
    return first | {sibling: first[item] for item, sibling in pairs}


def _shared_key(codebook: Codebook, first: dict[int, int], item: int, variable: int) -> tuple[int, int]:
    return first.get(item, item) if codebook.about_post >> variable & 1 else item, variable


def _answers(codebook: Codebook, votes: Statement, first: dict[int, int]) -> _Answers:
    """By `_shared_key` and member: the label and the member's stored weights."""
    answers: _Answers = defaultdict(dict)
    for item, variable, member, label, evidence in votes.rows():
        said = answers[_shared_key(codebook, first, item, variable)]
        # Two claims may ask one person the same. A skip in one does not take back the label in the other.
        if label is not None or member not in said:
            said[member] = (label, evidence)
    return answers


def _judged(
    project: Project, item_ids: list[int], answers: _Answers, first: dict[int, int], found: list[Any]
) -> list[dict[int, dict[str, Any]]]:
    """For each item, each variable's tally."""
    codebook, weights = project.codebook, crowd_weights.by_variable(project)
    # Of siblings' decisions, as of one item's, a coordinator's outranks an imported one.
    ranked = sorted((row.source == "coordinator", row.decision, row) for row in found if row.source)
    decisions = {
        _shared_key(codebook, first, row.id, row.variable): (row.label, row.source) for *_, row in ranked
    }

    def ballot(item: int, number: int) -> _Ballot:
        key = _shared_key(codebook, first, item, number)
        said = answers[key].values()
        own = tuple((label, weights[number].part_of(evidence)) for label, evidence in said)
        return _Ballot(own, *decisions.get(key, (-1, "consensus")))

    ballots = tuple((n, own, tuple(ballot(item, n) for item in item_ids)) for n, own in weights.items())
    # A click judges one item, and often one with the same ballots as another just before.
    return (_remembered if len(item_ids) == 1 else _as_stored)(codebook, project.rule, ballots)


def _as_stored(codebook: Codebook, rule: Rule, ballots: Sequence[Any]) -> list[dict[int, dict[str, Any]]]:
    deriving = _derived_before if len(ballots[0][2]) == 1 else _derived
    derived = {number: deriving(rule, weights, own) for number, weights, own in ballots}
    rows = {}
    for number, tallies in conditions.apply(codebook, derived).items():
        columns = tallies.as_stored()
        rows[number] = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [dict(zip(rows, own, strict=True)) for own in zip(*rows.values(), strict=True)]


def _derived(rule: Rule, weights: crowd_weights.Weights, ballots: Sequence[_Ballot]) -> Tallies:
    answers, decided, sources = zip(*ballots, strict=True)
    cast: list[Any] = [(item, *one) for item, own in enumerate(answers) for one in own if one[0] is not None]
    items, labels = (np.array([vote[part] for vote in cast], np.intp) for part in (0, 1))
    return derive(
        Votes(items, np.arange(len(cast)), labels, len(ballots), len(cast), weights.n_labels),
        skips=np.array([sum(label is None for label, _ in own) for own in answers]),
        decided=np.array(decided),
        source=np.array([SOURCES.index(source) for source in sources]),
        crowd=weights.crowd([evidence for *_, evidence in cast]),
        rule=rule,
    )


_remembered = functools.lru_cache(2048)(_as_stored)
_derived_before = functools.lru_cache(2048)(_derived)
