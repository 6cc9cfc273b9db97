"""The one stream of new items: each item's rate, the order that follows, and the sample drawn so far.

`labeling.clocks` has the method. Chances are worked out from the rates that were really used, so a lineup
that lags behind a new model or a new choice makes the sample less efficient, and never wrong.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from labeling import clocks
from labeling.arrays import Flags, Floats, renumbered
from labeling.clocks import Clocks
from training.estimates.design import worth_keeping
from training.strategies import PURPOSES
from webapp.db.batching import Ids
from webapp.db.database import db, snapshot
from webapp.db.scanning import scan
from webapp.db.tables.labelling import Tally
from webapp.db.tables.projects import Project
from webapp.gold import tally_sheet
from webapp.gold.deriving import IMPORTED_GOLD, OPEN, SETTLED
from webapp.gold.tally_sheet import TallySheet
from webapp.projects import stamps
from webapp.sampling import lineups, strata, weights

# Steering makes an item this many times as likely.
BOOST = 4.0
# A smaller stratum may be handed out whole by luck, so it keeps its chances.
_SMALLEST_CENSUS = 20
_QUICK_ITEMS = 200_000
# Scores keep the plain chances, which a reader has too, while the gold lags by this share of the sample.
_HARMLESS_LAG = 0.1


class Sample(NamedTuple):
    """An entry per item that is not retired, in order of id."""

    item_ids: Ids
    stratum: Ids  # 1, 2, 3...
    chance: Floats  # of being in the sample by now; 1 for a given item
    in_sample: Flags
    given: Flags  # came with its gold and was not sampled, so it stands for itself alone
    drawn: Flags  # in the sample by a draw or a declaration, and not only because its stratum is a census
    declared: Flags  # in the sample because an import said so
    census: Flags  # nothing in its stratum waits to be handed out
    even: Flags  # in the part of the sample that would have been drawn at its stratum's lowest rate
    turn: Floats  # the order of the draw, which is 1 where the answers end and a run of skips may begin
    earlier_chance: Floats  # by then


class Scores(NamedTuple):
    item_ids: Ids
    by_purpose: dict[str, Floats]


class _Progress(NamedTuple):
    waiting: Flags  # open, and not handed out yet
    opened: Flags
    imported: Flags  # has imported gold and no vote
    answered: Flags
    skipped: Flags
    settled: Flags


def sample(project: Project, tallies: TallySheet | None = None) -> Sample:
    """Call it inside a snapshot, with the tallies if you have read them in it."""
    item_ids, stratum_ids, declared = strata.read(project)
    stratum = renumbered(stratum_ids)[1] + 1
    progress, lineup = _progress(project, item_ids, tallies), lineups.live(project)
    records = _records(project, lineup, item_ids)
    own, keys = records.take(item_ids - project.id_base), clocks.keys(item_ids, project.salt)
    clock = _clocks(own).at(_level(project, lineup, records))

    def in_stratum(marked: Flags) -> Flags:
        return (np.bincount(stratum, marked, 1) > 0)[stratum]

    by_luck = in_stratum(progress.opened) & (np.bincount(stratum, minlength=1) < _SMALLEST_CENSUS)[stratum]
    census = ~in_stratum(progress.waiting) & ~(by_luck & progress.waiting.any())
    # Declared labels that fill their strata stand for no other item, so they are no sample.
    has_declared = in_stratum(declared)
    has_declared &= declared.all() or (has_declared & ~declared).any()
    given = progress.imported & ~has_declared
    drawn = (declared | (keys <= clock) | (census & progress.opened)) & ~given
    slowest = np.full(stratum.max(initial=0) + 1, np.inf)
    np.minimum.at(slowest, stratum, clock)
    in_sample, share = drawn | (census & ~given), _share(stratum, declared)
    earlier = _where_it_ends("answered", own, keys, clock, declared, progress)
    turn, rows = np.full(len(keys), -1.0), np.flatnonzero(in_sample & ~declared)
    turn[rows] = clocks.turns(keys[rows], earlier[rows], np.where(census[rows], np.inf, clock[rows]))
    return Sample(
        item_ids,
        stratum,
        chance=np.where(census | given, 1.0, clocks.chance(clock, share)),
        in_sample=in_sample,
        given=given,
        drawn=drawn,
        declared=declared,
        census=census,
        even=declared | census | (keys <= slowest[stratum]),
        turn=turn,
        earlier_chance=np.where(given, 1.0, clocks.chance(earlier, share)),
    )


def chance_of_gold(project: Project, drawn: Sample) -> Floats:
    """Each item's chance of being in the settled part of the sample, up to a common factor.

    Where one annotator is far ahead, the last draws and their tilt have barely reached the gold.
    """
    with snapshot():
        progress, lineup = _progress(project, drawn.item_ids), lineups.live(project)
        records = _records(project, lineup, drawn.item_ids)
        own, keys = records.take(drawn.item_ids - project.id_base), clocks.keys(drawn.item_ids, project.salt)
        clock = _clocks(own).at(_level(project, lineup, records))
    end = _where_it_ends("settled", own, keys, clock, drawn.declared, progress)
    lagging = (np.bincount(drawn.stratum, ~progress.settled, 1) > 0)[drawn.stratum] & ~drawn.given
    later = drawn.in_sample & lagging & ~drawn.declared & (keys > end)
    first = progress.settled[drawn.in_sample & ~later]
    if later.sum() <= _HARMLESS_LAG * drawn.in_sample.sum() or not first.any():
        return drawn.chance
    earlier = np.where(lagging, clocks.chance(end, _share(drawn.stratum, drawn.declared)), drawn.chance)
    chance = earlier + (drawn.chance - earlier) * min(progress.settled[later].mean() / first.mean(), 1)
    return np.where(chance > 0, chance, drawn.chance)  # The caller's gold may be a moment older.


def is_steered(project: Project) -> bool:
    lineup = lineups.live(project)
    return bool(lineup and lineup.steered)


def lacks_scores(project: Project) -> bool:
    lineup = lineups.live(project)
    return bool(lineup and not lineup.scored)


def follow_choices(project: Project) -> None:
    """After a changed choice and a `projects.touch`. A large project is left to its next settling."""
    if project.last_item_id - project.id_base <= _QUICK_ITEMS:
        refresh(project)


def refresh(project: Project) -> None:
    """Line the items up again if the corpus, a choice or what waits has changed."""
    with snapshot():
        lineup = lineups.live(project)
        if is_current := lineup is not None and lineup.basis == _basis(project):
            left = lineups.items(project, lineup, lineup.position, lineup.size)
            item_ids = strata.read(project)[0]
            waiting = item_ids[_progress(project, item_ids).waiting]
            # It must hold all that waits, and not be mostly items that clicks would have to pass.
            is_current = np.isin(waiting, left, kind="table").all() and len(left) <= 4 * len(waiting)
    if not is_current:
        line_up(project)


def line_up(project: Project, scores: Scores | None = None, steered: Ids | None = None) -> None:
    """Set the rates anew. The model's scores and the steered items stay as they are, unless given."""
    while not _try_lining_up(project, scores, steered):
        pass


def _try_lining_up(project: Project, scores: Scores | None, steered: Ids | None) -> bool:
    base = project.id_base
    with snapshot():
        basis, old = _basis(project), lineups.live(project)
        item_ids, stratum, declared = strata.read(project)
        progress = _progress(project, item_ids)
        before = _records(project, old, item_ids, scores.item_ids if scores else None, steered)
        purpose, floor = _tilt(project)
        weight = weights.of(project, item_ids)[1] if purpose == "estimate" else 1.0
    records, numbers = before.copy(), item_ids - base
    if scores:
        for name, values in scores.by_purpose.items():
            records[name] = np.nan
            records[name][scores.item_ids - base] = values
    if steered is not None:
        records["steered"] = False
        records["steered"][steered - base] = True
    score, boost = records[purpose][numbers], np.where(records["steered"][numbers], BOOST, 1)
    # An item that the model has not seen is an average one.
    known = ~np.isnan(score)
    score[~known] = score[known].mean() if score[known].any() else 1
    records["rate"] = 0
    records["rate"][numbers] = clocks.rates(score * weight, floor) * boost
    records["head_start"][numbers] = clocks.head_start(_share(stratum, declared))
    waiting, keys = progress.waiting, clocks.keys(item_ids, project.salt)
    order = item_ids[waiting][np.argsort(_clocks(records[numbers[waiting]]).arrivals(keys[waiting]))]
    staged = lineups.stage(
        project, order, basis, bool((boost > 1).any()), bool(scores or (old and old.scored))
    )
    # Clicks have gone on meanwhile, so the clocks are read last. What is handed out from now until the
    # swap joins the sample when its new clock passes its key.
    with snapshot():
        if old and (now := lineups.live(project)).id == old.id:
            records["start"] = _clocks(before).at(_level(project, now, before))
    clock = records["start"][numbers]
    for state in ("answered", "settled"):
        records[state][numbers] = _where_it_ends(state, before[numbers], keys, clock, declared, progress)
    return lineups.put_in_place(project, staged, records, old)


def _where_it_ends(
    state: str, records: NDArray[np.void], keys: Floats, clock: Floats, declared: Flags, progress: _Progress
) -> Floats:
    """The clocks before a last run of draws that are not "answered", or not "settled".

    Estimates and scores go without that run, and so need the chances as they were before it.
    """
    rows = np.flatnonzero((progress.answered | progress.skipped) & (declared | (keys <= clock)))
    if not (done := getattr(progress, state)[rows]).any():
        return records[state]
    key, own = keys[rows], records[rows]
    # The order of the draws under earlier rates is not kept, so they go in two blocks.
    blocks = [declared[rows] | (key <= own[state]), key <= own["start"]]
    level = np.select(blocks, [-1, 0], _clocks(own).arrivals(key))
    order = np.argsort(level)
    last = level[order[worth_keeping(done[order], level[order], len(keys)) - 1]]
    return records[state] if last < 0 else np.minimum(_clocks(records).at(last * 1.00001), clock)


def _tilt(project: Project) -> Any:
    return db.session.execute(select(Project.purpose, Project.sample_share).filter_by(id=project.id)).one()


def _basis(project: Project) -> str:
    return f"{stamps.of(project, 'corpus')} {_tilt(project)} {weights.choices(project)}"


def _records(project: Project, lineup: Any, *item_ids: Ids | None) -> NDArray[np.void]:
    """The lineup's, and enough more for these items. An item that it does not know has no chance yet."""
    stored = lineups.records(lineup) if lineup else np.zeros(0, lineups.RECORD)
    last = max(ids.max(initial=project.id_base) for ids in item_ids if ids is not None)
    added = np.zeros(max(last - project.id_base + 1 - len(stored), 0), lineups.RECORD)
    for purpose in PURPOSES:
        added[purpose] = np.nan
    return np.concatenate([stored, added]) if len(added) else stored


def _clocks(records: NDArray[np.void]) -> Clocks:
    # A rate of 0 would put an arrival at infinity, with a warning.
    return Clocks(records["start"], np.maximum(records["rate"], 1e-30), records["head_start"])


def _level(project: Project, lineup: Any, records: NDArray[np.void]) -> float:
    if not lineup or not lineup.position:
        return 0.0
    edge = lineups.items(project, lineup, lineup.position - 1, lineup.position + 1)
    last, *ahead = _clocks(records[edge - project.id_base]).arrivals(clocks.keys(edge, project.salt))
    return clocks.level_between(last, ahead[0] if ahead else None)


def _share(stratum: Ids, marked: Flags) -> Floats:
    """For each item, the marked share of its stratum."""
    return (np.bincount(stratum, marked, 1) / np.maximum(np.bincount(stratum, minlength=1), 1))[stratum]


def _progress(project: Project, item_ids: Ids, tallies: TallySheet | None = None) -> _Progress:
    base, last, tallies = project.id_base, project.last_item_id, tallies or tally_sheet.read(project)
    opened, closed, imported, answered, skipped, settled = np.zeros((6, max(last - base, 0) + 1), bool)
    opened[scan(select(Tally.item_id).where(Tally.opened, Tally.item_id <= last), base)[0] - base] = True
    closed[tallies.number] = tallies.status != OPEN
    imported[tallies.number] = (tallies.source == IMPORTED_GOLD) & (tallies.votes == 0)
    settled[tallies.number] = tallies.status == SETTLED
    answered[tallies.number] = (tallies.votes > 0) | (tallies.status == SETTLED)
    skipped[tallies.number] = tallies.skips > 0
    numbers, flags = item_ids - base, (~(opened | closed), opened, imported, answered, skipped, settled)
    return _Progress(*(each[numbers] for each in flags))
