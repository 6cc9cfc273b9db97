"""The random sample so far, and each item's chance of being in it.

Chances are worked out from the rates that were really used, so a lineup that lags behind a new model or a
new choice makes the sample less efficient, and never wrong.
"""

from typing import NamedTuple

import numpy as np

from labeling import clocks
from labeling.arrays import Flags, Floats, renumbered
from webapp.db.batching import Ids
from webapp.db.database import snapshot
from webapp.db.tables.projects import Project
from webapp.gold.tally_sheet import TallySheet
from webapp.sampling import draws, lineups, strata

# A smaller stratum may be handed out whole by luck, so it keeps its chances.
_SMALLEST_CENSUS = 20
_OWN_SAMPLE = 30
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


def read(project: Project, tallies: TallySheet | None = None) -> Sample:
    """Call it inside a snapshot, with the tallies if you have read them in it."""
    item_ids, stratum_ids, declared = strata.read(project)
    stratum = renumbered(stratum_ids)[1] + 1
    progress = draws.progress_of(project, item_ids, tallies)
    own, keys, clock = _clocks_now(project, item_ids)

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
    np.minimum.at(slowest, stratum, np.where(clock > 0, clock, np.inf))
    in_sample, share = drawn | (census & ~given), draws.share_by_stratum(stratum, declared)
    earlier = draws.where_it_ends("answered", own, keys, clock, declared, progress)
    turn, rows = np.full(len(keys), -1.0), np.flatnonzero(in_sample & ~declared)
    turn[rows] = clocks.turns(keys[rows], earlier[rows], np.where(census[rows], np.inf, clock[rows]))
    chance = np.where(census | given, 1.0, clocks.chance(clock, share))
    return Sample(
        item_ids,
        _joined(stratum, np.where(census | given | (share > 0), 0, chance)),
        chance=chance,
        in_sample=in_sample,
        given=given,
        drawn=drawn,
        declared=declared,
        census=census,
        even=declared | census | ((keys <= slowest[stratum]) & (clock > 0)),
        turn=turn,
        earlier_chance=np.where(given, 1.0, clocks.chance(earlier, share)),
    )


def _joined(stratum: Ids, chance: Floats) -> Ids:
    """Strata that came one after another, joined until they expect a sample of their own.

    Many small ones would often have no draw, and so be unknown. One without a `chance` stays apart.
    """
    joined, first, expected = np.arange(stratum.max(initial=0) + 1), 0, 0.0
    for number, own in enumerate(np.bincount(stratum, chance).tolist()):
        if own:
            first, expected = (first, expected + own) if 0 < expected < _OWN_SAMPLE else (number, own)
            joined[number] = first
    return renumbered(joined)[1][stratum]


def chance_of_gold(project: Project, drawn: Sample) -> Floats:
    """Each item's chance of being in the settled part of the sample, up to a common factor.

    Where one annotator is far ahead, the last draws and their tilt have barely reached the gold.
    """
    with snapshot():
        progress = draws.progress_of(project, drawn.item_ids)
        own, keys, clock = _clocks_now(project, drawn.item_ids)
    end = draws.where_it_ends("settled", own, keys, clock, drawn.declared, progress)
    lagging = (np.bincount(drawn.stratum, ~progress.settled, 1) > 0)[drawn.stratum] & ~drawn.given
    later = drawn.in_sample & lagging & ~drawn.declared & (keys > end)
    first = progress.settled[drawn.in_sample & ~later]
    if later.sum() <= _HARMLESS_LAG * drawn.in_sample.sum() or not first.any():
        return drawn.chance
    earlier = np.where(
        lagging, clocks.chance(end, draws.share_by_stratum(drawn.stratum, drawn.declared)), drawn.chance
    )
    chance = earlier + (drawn.chance - earlier) * min(progress.settled[later].mean() / first.mean(), 1)
    return np.where(chance > 0, chance, drawn.chance)  # The caller's gold may be a moment older.


def _clocks_now(project: Project, item_ids: Ids) -> tuple[np.ndarray, Floats, Floats]:
    """These items' records, keys and clocks."""
    lineup = lineups.live(project)
    records = draws.records_of(project, lineup, item_ids)
    own, level = records.take(item_ids - project.id_base), draws.level_of(project, lineup, records)
    return own, clocks.keys(item_ids, project.salt), lineups.clocks_in(own).at(level)
