"""The sampling design: which stratum each item is in, and which items are in the random sample.

Each import's new items are a stratum. Every item has a permanent random key, and a stratum is drawn in the
order of its keys, so its sample is a simple random one. That stays true of the parts of a split stratum.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import delete, select, update

from labeling.arrays import Flags, distinct
from labeling.assignment import random_keys, sample_of
from webapp.corpus import corpus
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.scanning import among, scan
from webapp.db.tables.labelling import Tally
from webapp.db.tables.projects import Project
from webapp.db.tables.sampling import Lineup, Stratum
from webapp.gold import tallies
from webapp.projects import projects
from webapp.sampling import lineups


class Design(NamedTuple):
    """An entry per item that is not retired, in order of id."""

    item_ids: Ids
    stratum: Ids  # the stratum's id
    in_sample: Flags
    drawn: Flags  # in the sample by a draw or a declaration, and not only because its stratum is a census
    declared: Flags  # in the sample because an import said so


class _Progress(NamedTuple):
    """How far labelling has got. Flags by item number, which is the id less the project's base."""

    retired: Flags
    waiting: Flags  # open, and not handed out yet
    sampled: Flags
    not_given: Flags  # handed out or still open, unlike an item that came with its gold


class Prepared(NamedTuple):
    """A stratum of new items that is stored, and stays empty until `publish`."""

    stratum_id: int
    lineup_id: int
    members: Ids


def prepare(project: Project, new_items: ArrayLike) -> Prepared | None:
    """The long part of adding items. `sweep` removes what is never published."""
    members = _in_key_order(project, distinct(np.asarray(new_items, np.int64)))
    if not len(members):
        return None
    with writing(keep_loaded=True):
        stratum_id = _create(project, members[:0], members[:0], 1.0).id
    return Prepared(stratum_id, lineups.stage(project, stratum_id, members), members)


def publish(project: Project, prepared: Prepared | None) -> None:
    """Call it in the transaction that publishes the items."""
    if prepared:
        with writing(keep_loaded=True):
            members = lineups.pack(project, prepared.members)
            db.session.execute(update(Stratum).filter_by(id=prepared.stratum_id).values(members=members))
            lineups.reveal(prepared.lineup_id, len(prepared.members))


def sweep(project: Project) -> None:
    """Remove what was prepared and never published."""
    with writing(keep_loaded=True):
        db.session.execute(delete(Stratum).filter_by(project_id=project.id, members=b""))


def design(project: Project) -> Design:
    strata = _strata(project)
    progress = _progress(project)
    size = len(progress.retired)
    stratum_of = np.zeros(size, np.int64)
    in_sample, drawn, declared = np.zeros((3, size), bool)
    for stratum in strata:
        numbers, sample = _sample(project, stratum, progress)
        declared[lineups.unpack(project, stratum.declared) - project.id_base] = True
        stratum_of[numbers] = stratum.id
        in_sample[numbers] = sample
        drawn[numbers] = sample & (progress.sampled[numbers] | declared[numbers]).any()
    live = np.flatnonzero(stratum_of)
    return Design(live + project.id_base, stratum_of[live], in_sample[live], drawn[live], declared[live])


def declare(project: Project, sample: Ids, groups: Sequence[Ids]) -> None:
    """Record that `sample` was drawn at random within each of these groups, or else within its strata."""
    with writing(keep_loaded=True):
        projects.touch(project)
        split(project, groups)
        for stratum in _strata(project):
            members, declared = (lineups.unpack(project, ids) for ids in (stratum.members, stratum.declared))
            stratum.declared = lineups.pack(project, members[np.isin(members, np.append(declared, sample))])
        for group in groups:
            _rejoin(project, group, sample)


def split(project: Project, groups: Sequence[Ids], weight: float | None = None) -> None:
    """Give each group strata of its own, sampled at `weight` times the usual rate if that is given."""
    progress = _progress(project)
    group_of = np.zeros(len(progress.retired), int)
    for number, item_ids in enumerate(groups, 1):
        group_of[item_ids - project.id_base] = number
    with writing(keep_loaded=True):
        projects.touch(project)
        for whole in _strata(project):
            members, declared = (lineups.unpack(project, ids) for ids in (whole.members, whole.declared))
            own = group_of[members - project.id_base]
            if np.ptp(own) or (weight and own.any()):
                for number in distinct(own):
                    part, rate = members[own == number], weight if weight and number else whole.weight
                    _line_up(project, _create(project, part, declared, rate), progress)
                db.session.execute(delete(Stratum).filter_by(id=whole.id))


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
        _set_tallies(undeclared_items, sampled=False, opened=False, queued=None)
        lineups.publish_ranking(project, [])


def refresh(project: Project) -> None:
    """Mark as sampled what the draw passed over for being in work already, and rebuild outdated lineups."""
    strata = _strata(project)
    # Read first, so that what clicks take meanwhile is not missed from them.
    lined_up = lineups.remaining(project)
    progress = _progress(project)
    for stratum in strata:
        numbers, sample = _sample(project, stratum, progress)
        # Where nothing waits, all items are in the sample only for as long as that lasts: none is marked.
        if progress.waiting[numbers].any():
            passed = numbers[sample & progress.not_given[numbers] & ~progress.sampled[numbers]]
            tallies.rejudge_all(project, passed + project.id_base, opening="sample")
            progress.waiting[passed] = False
        left = lined_up.get(stratum.id, numbers[:0]) - project.id_base
        waiting = progress.waiting[numbers].sum()
        # Outdated: it lacks an item that waits, or is mostly items that clicks would have to pass.
        if progress.waiting[left].sum() < waiting or len(left) > 4 * waiting:
            with writing(background=True, keep_loaded=True):
                still_there = select(Stratum.id).filter_by(id=stratum.id).with_for_update()
                if db.session.scalar(still_there):
                    _line_up(project, stratum, progress)
    if None in lined_up and not progress.waiting.any():
        lineups.publish_ranking(project, [])


def _rejoin(project: Project, group: Ids, sample: Ids) -> None:
    """Make one stratum of a group whose sample was imported apart from the items that it stands for."""
    parts = {stratum.id: lineups.unpack(project, stratum.members) for stratum in _strata(project)}
    shares = {key: np.isin(ids, sample).mean() for key, ids in parts.items() if ids[0] in group}
    if 1 in shares.values() and min(shares.values()) < 1:
        members = _in_key_order(project, np.concatenate([parts[key] for key in shares]))
        # The parts were sampled at different rates, so the draw starts again. Their labels stay.
        _set_tallies(members[_progress(project).sampled[members - project.id_base]], sampled=False)
        db.session.execute(delete(Stratum).where(Stratum.id.in_(shares)))
        _line_up(project, _create(project, members, sample, 1.0), _progress(project))


def _set_tallies(item_ids: ArrayLike, **columns: bool | None) -> None:
    db.session.connection().execute(update(Tally).where(among(Tally.item_id, item_ids)).values(**columns))


def _in_key_order(project: Project, item_ids: Ids) -> Ids:
    return item_ids[np.argsort(random_keys(item_ids, project.salt))]


def _strata(project: Project) -> list[Stratum]:
    """Those that are published."""
    query = (
        select(Stratum).filter_by(project_id=project.id).where(Stratum.members != b"").order_by(Stratum.id)
    )
    return list(db.session.scalars(query.execution_options(populate_existing=True)))


def _progress(project: Project) -> _Progress:
    last = db.session.scalar(select(Project.last_item_id).filter_by(id=project.id)) or 0
    retired, taken, sampled, not_given = np.zeros((4, max(last - project.id_base, 0) + 1), bool)
    retired[0] = True
    retired[corpus.retired_ids(project, last) - project.id_base] = True
    state = select(Tally.item_id, Tally.opened, Tally.status == "open", Tally.sampled)
    ids, *flags = scan(state.where(Tally.item_id <= last), project.id_base)
    opened, is_open, recorded = np.array(flags, bool)
    numbers = ids - project.id_base
    taken[numbers] = opened | ~is_open
    sampled[numbers] = recorded
    not_given[numbers] = opened | is_open
    return _Progress(retired, ~taken & ~retired, sampled, not_given | ~taken)


def _sample(project: Project, stratum: Stratum, progress: _Progress) -> tuple[Ids, Flags]:
    numbers = lineups.unpack(project, stratum.members) - project.id_base
    numbers = numbers[~progress.retired[numbers]]
    declared = np.isin(numbers, lineups.unpack(project, stratum.declared) - project.id_base)
    return numbers, sample_of(progress.waiting[numbers], progress.sampled[numbers] & ~declared, declared)


def _create(project: Project, members: Ids, declared: Ids, weight: float) -> Stratum:
    """Of `declared`, it keeps those that are among its members."""
    stratum = Stratum(
        project_id=project.id,
        weight=weight,
        members=lineups.pack(project, members),
        declared=lineups.pack(project, members[np.isin(members, declared)]),
    )
    db.session.add(stratum)
    db.session.flush()
    return stratum


def _line_up(project: Project, stratum: Stratum, progress: _Progress) -> None:
    numbers, sample = _sample(project, stratum, progress)
    waiting = numbers[progress.waiting[numbers]] + project.id_base
    lineups.replace(project, stratum.id, waiting, stratum.weight, int(sample.sum()))
