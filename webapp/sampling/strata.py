"""The sampling design: which stratum each item is in, and which items are in the random sample.

Within a stratum the sample is a simple random one. Splitting keeps that true, because each part inherits
the items drawn so far, and those are its smallest keys.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import delete, select, update

from labeling.arrays import distinct
from labeling.assignment import random_keys, sample_of
from webapp.corpus import corpus
from webapp.db.database import db, writing
from webapp.db.query import Query
from webapp.db.scanning import Scan
from webapp.db.tables.projects import Project
from webapp.db.tables.sampling import Lineup, Stratum
from webapp.gold import tallies
from webapp.projects import projects
from webapp.sampling import lineups

Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]

# A text with more copies is likelier to be in a sample of rows, so such samples are stratified by copies.
_COPY_BANDS = (2, 3, 5, 9, 17, 65)

_OPENED, _OPEN, _SAMPLED = 1, 2, 4
_STATE = Scan(
    "item_id",
    f"""CAST(opened AS INTEGER) * {_OPENED} + CAST(status = 'open' AS INTEGER) * {_OPEN}
        + CAST(sampled AS INTEGER) * {_SAMPLED}""",
    source="tallies WHERE item_id <= :last",
)
_UNDECLARE = Query("""
    UPDATE tallies SET sampled = FALSE, opened = FALSE, queued = NULL
    WHERE item_id IN :items AND (sampled OR opened)""")


class Design(NamedTuple):
    """An entry per item that is not retired, in order of id."""

    item_ids: Ids
    stratum: Ids  # the stratum's id
    in_sample: Flags
    drawn: Flags  # in the sample by a draw or a declaration, and not only because its stratum is a census
    declared: Flags  # in the sample because an import said so


class _Standing(NamedTuple):
    """Flags by item number (id less the project's base)."""

    retired: Flags
    waiting: Flags
    sampled: Flags
    in_play: Flags


class Prepared(NamedTuple):
    """What `publish` has left to do."""

    strata: list[tuple[int, int, Ids]]  # each new one's id, its lineup's id, and its items
    declared: Ids


def prepare(
    project: Project, new_items: ArrayLike, row_items: ArrayLike = (), labelled_items: ArrayLike = ()
) -> Prepared:
    """The long part of adding items. Their strata stay empty until `publish`, and `sweep` removes those.

    To declare that an import's labelled rows are a random sample of it, give each row's items too. A file
    with nothing but labels for existing items is taken as a sample of the strata that they are in.
    """
    new, labelled = (distinct(np.asarray(ids, np.int64)) for ids in (new_items, labelled_items))
    population, copies = np.unique(np.asarray(row_items, np.int64), return_counts=True)
    groups = []
    if len(labelled) < len(population):
        bands = np.digitize(copies, _COPY_BANDS)
        for band in distinct(bands):
            alike = population[bands == band]
            is_new = np.isin(alike, new)
            groups.append(alike[is_new])
            if not is_new.all():
                split(project, alike[~is_new])
        new = new[~np.isin(new, population)]
    staged = []
    for ids in filter(len, [*groups, new]):
        ordered = ids[np.argsort(random_keys(ids, project.salt))]
        with writing(keep_loaded=True):
            stratum_id = _create(project, ids[:0], ids[:0], 1.0).id
        staged.append((stratum_id, lineups.stage(project, stratum_id, ordered), ordered))
    return Prepared(staged, labelled)


def publish(project: Project, prepared: Prepared) -> None:
    """Call it in the transaction that publishes the items."""
    with writing(keep_loaded=True):
        for stratum_id, lineup_id, ordered in prepared.strata:
            members = lineups.pack(project, ordered)
            db.session.execute(update(Stratum).filter_by(id=stratum_id).values(members=members))
            lineups.reveal(lineup_id, len(ordered))
        if len(prepared.declared):
            projects.touch(project)
            _declare(project, prepared.declared)


def sweep(project: Project) -> None:
    """Remove what was prepared and never published."""
    with writing(keep_loaded=True):
        db.session.execute(delete(Stratum).filter_by(project_id=project.id, members=b""))


def design(project: Project) -> Design:
    strata = _strata(project)
    standing = _standing(project)
    size = len(standing.retired)
    stratum_of = np.zeros(size, np.int64)
    in_sample, drawn, declared = np.zeros((3, size), bool)
    for stratum in strata:
        numbers, sample = _sample(project, stratum, standing)
        declared[lineups.unpack(project, stratum.declared) - project.id_base] = True
        stratum_of[numbers] = stratum.id
        in_sample[numbers] = sample
        drawn[numbers] = sample & (standing.sampled[numbers] | declared[numbers]).any()
    live = np.flatnonzero(stratum_of)
    return Design(live + project.id_base, stratum_of[live], in_sample[live], drawn[live], declared[live])


def split(project: Project, item_ids: ArrayLike, weight: float | None = None) -> None:
    """Give these items strata of their own, sampled at `weight` times the usual rate if that is given."""
    chosen = np.asarray(item_ids, np.int64)
    standing = _standing(project)
    with writing():
        projects.touch(project)
        for stratum in _strata(project):
            inside = np.isin(lineups.unpack(project, stratum.members), chosen)
            if inside.any() and (weight or not inside.all()):
                _divide(project, stratum, inside, standing, weight)


def sample_evenly(project: Project) -> None:
    """End any steering."""
    with writing():
        for table in (Stratum, Lineup):
            db.session.execute(update(table).filter_by(project_id=project.id).values(weight=1.0))


def is_steered(project: Project) -> bool:
    query = select(Lineup.id).filter_by(project_id=project.id).where(Lineup.weight != 1).limit(1)
    return db.session.scalar(query) is not None


def forget(project: Project, removed_items: ArrayLike, undeclared_items: ArrayLike = ()) -> None:
    """Take back an import: drop its items, and what it declared about others. Follow it with `refresh`."""
    with writing():
        projects.touch(project)
        for stratum in _strata(project):
            members = lineups.unpack(project, stratum.members)
            kept = members[~np.isin(members, removed_items)]
            declared = lineups.unpack(project, stratum.declared)
            declared = declared[np.isin(declared, kept) & ~np.isin(declared, undeclared_items)]
            stratum.members = lineups.pack(project, kept)
            stratum.declared = lineups.pack(project, declared)
            if not len(kept):
                db.session.delete(stratum)
        _UNDECLARE.rows(items=np.asarray(undeclared_items, np.int64).tolist())
        lineups.publish_ranking(project, [])


def refresh(project: Project) -> None:
    """Record items that the draw has passed as sampled, and hold lineups to the items that wait."""
    strata = _strata(project)
    # Read first, so that what clicks take meanwhile is not missed from them.
    lined_up = lineups.remaining(project)
    standing = _standing(project)
    for stratum in strata:
        numbers, sample = _sample(project, stratum, standing)
        # A census may stop being one, so its items are not recorded as drawn.
        if standing.waiting[numbers].any():
            passed = numbers[sample & standing.in_play[numbers] & ~standing.sampled[numbers]]
            tallies.rejudge_all(project, passed + project.id_base, opening="sample")
            standing.waiting[passed] = False
        left = lined_up.get(stratum.id, numbers[:0]) - project.id_base
        waiting = standing.waiting[numbers].sum()
        if standing.waiting[left].sum() < waiting or len(left) > 4 * waiting:
            with writing(background=True, keep_loaded=True):
                still_there = select(Stratum.id).filter_by(id=stratum.id).with_for_update()
                if db.session.scalar(still_there):
                    _line_up(project, stratum, standing)
    if None in lined_up and not standing.waiting.any():
        lineups.publish_ranking(project, [])


def _declare(project: Project, item_ids: Ids) -> None:
    declared = np.zeros(project.last_item_id - project.id_base + 1, bool)
    declared[item_ids - project.id_base] = True
    for stratum in _strata(project):
        declared[lineups.unpack(project, stratum.declared) - project.id_base] = True
        members = lineups.unpack(project, stratum.members)
        stratum.declared = lineups.pack(project, members[declared[members - project.id_base]])


def _strata(project: Project) -> list[Stratum]:
    """Those that are published."""
    query = (
        select(Stratum).filter_by(project_id=project.id).where(Stratum.members != b"").order_by(Stratum.id)
    )
    return list(db.session.scalars(query.execution_options(populate_existing=True)))


def _standing(project: Project) -> _Standing:
    last = db.session.scalar(select(Project.last_item_id).filter_by(id=project.id)) or 0
    retired, taken, sampled, in_play = np.zeros((4, max(last - project.id_base, 0) + 1), bool)
    retired[0] = True
    retired[corpus.retired_ids(project, last) - project.id_base] = True
    ids, state = _STATE(project.id_base, last=last)
    opened, is_open, recorded = (state & flag > 0 for flag in (_OPENED, _OPEN, _SAMPLED))
    numbers = ids - project.id_base
    taken[numbers] = opened | ~is_open
    sampled[numbers] = recorded
    in_play[numbers] = opened | is_open
    return _Standing(retired, ~taken & ~retired, sampled, in_play | ~taken)


def _sample(project: Project, stratum: Stratum, standing: _Standing) -> tuple[Ids, Flags]:
    numbers = lineups.unpack(project, stratum.members) - project.id_base
    numbers = numbers[~standing.retired[numbers]]
    declared = np.isin(numbers, lineups.unpack(project, stratum.declared) - project.id_base)
    return numbers, sample_of(standing.waiting[numbers], standing.sampled[numbers] & ~declared, declared)


def _create(project: Project, members: Ids, declared: Ids, weight: float) -> Stratum:
    stratum = Stratum(
        project_id=project.id,
        weight=weight,
        members=lineups.pack(project, members),
        declared=lineups.pack(project, declared),
    )
    db.session.add(stratum)
    db.session.flush()
    return stratum


def _divide(
    project: Project, whole: Stratum, inside: Flags, standing: _Standing, weight: float | None
) -> None:
    members = lineups.unpack(project, whole.members)
    declared = lineups.unpack(project, whole.declared)
    for part, rate in ((members[inside], weight or whole.weight), (members[~inside], whole.weight)):
        if len(part):
            _line_up(project, _create(project, part, declared[np.isin(declared, part)], rate), standing)
    db.session.execute(delete(Stratum).filter_by(id=whole.id))


def _line_up(project: Project, stratum: Stratum, standing: _Standing) -> None:
    numbers, sample = _sample(project, stratum, standing)
    waiting = numbers[standing.waiting[numbers]] + project.id_base
    lineups.replace(project, stratum.id, waiting, stratum.weight, int(sample.sum()))
