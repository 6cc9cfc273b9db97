"""How far the draw has got, read from the live lineup and the tallies."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from labeling import clocks
from labeling.arrays import Flags, Floats, Ints
from training.estimates.design import worth_keeping
from webapp.db.batching import Ids
from webapp.db.scanning import scan
from webapp.db.tables.labelling import QueueEntry
from webapp.db.tables.projects import Project
from webapp.gold import tally_sheet
from webapp.gold.deriving import IMPORTED_GOLD, OPEN, SETTLED
from webapp.gold.tally_sheet import TallySheet
from webapp.projects import questions
from webapp.sampling import fronts, lineups
from webapp.sampling.lineups import clocks_in


class Progress(NamedTuple):
    waiting: Flags  # open, and not handed out yet
    opened: Flags
    imported: Flags  # has imported gold and no vote
    answered: Flags
    skipped: Flags
    settled: Flags


def opened(project: Project, item_ids: Ints) -> Flags:
    """Whether each was handed out."""
    query = select(QueueEntry.item_id).where(QueueEntry.item_id <= project.last_item_id)
    return np.isin(item_ids, scan(query, project.id_base)[0], kind="table")


def progress_of(project: Project, item_ids: Ids, tallies: TallySheet | None = None) -> Progress:
    """On the question that the project stands for."""
    base, last, tallies = project.id_base, project.last_item_id, tallies or tally_sheet.read(project)
    imported, answered, skipped, settled = np.zeros((4, max(last - base, 0) + 1), bool)
    imported[tallies.number] = (tallies.source == IMPORTED_GOLD) & (tallies.votes == 0)
    settled[tallies.number] = tallies.status == SETTLED
    answered[tallies.number] = tallies.best >= 0
    skipped[tallies.number] = tallies.skips > 0
    is_opened, numbers = opened(project, item_ids), item_ids - base
    flags = (each[numbers] for each in (imported, answered, skipped, settled))
    return Progress(~(is_opened | _closed(project, tallies, item_ids)), is_opened, *flags)


def progress_of_all(project: Project, item_ids: Ids) -> Progress:
    """On the main question, but an item waits while any question that is asked is open."""
    main = tally_sheet.read(project.whole)
    own, is_open = progress_of(project.whole, item_ids, main), np.zeros(len(item_ids), bool)
    for each in questions.every(project):
        if each.variable.question.asked:
            is_open |= ~_closed(each, main if each.is_main else tally_sheet.read(each), item_ids)
    return own._replace(waiting=is_open & ~own.opened)


def _closed(project: Project, tallies: TallySheet, item_ids: Ids) -> Flags:
    closed = np.zeros(max(project.last_item_id - project.id_base, 0) + 1, bool)
    closed[tallies.number] = tallies.status != OPEN
    return closed[item_ids - project.id_base]


def records_of(project: Project, lineup: Any, *item_ids: Ids | None) -> NDArray[np.void]:
    """The lineup's, and enough more for these items. An item that it does not know has no chance yet."""
    stored = lineups.records(lineup) if lineup else lineups.blank(0)
    last = max(ids.max(initial=project.id_base) for ids in item_ids if ids is not None)
    return lineups.padded(stored, last - project.id_base + 1)


def level_of(project: Project, lineup: Any, records: NDArray[np.void] | None = None) -> float:
    """Pass all its records if you have them."""
    if not lineup or not lineup.position:
        return 0.0
    if (front := fronts.of(lineup)) and lineup.position <= len(front.arrivals):
        return front.level(lineup.position)
    records = lineups.records(lineup) if records is None else records
    edge = lineups.items(project, lineup, lineup.position - 1, lineup.position + 1)
    last, *ahead = clocks_in(records[edge - project.id_base]).arrivals(clocks.keys(edge, project.salt))
    return clocks.level_between(last, ahead[0] if ahead else None)


def where_it_ends(
    state: str, records: NDArray[np.void], keys: Floats, clock: Floats, declared: Flags, progress: Progress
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
    level = np.select(blocks, [-1, 0], clocks_in(own).arrivals(key))
    order = np.argsort(level)
    last = level[order[worth_keeping(done[order], level[order], len(keys)) - 1]]
    return records[state] if last < 0 else np.minimum(clocks_in(records).at(last * 1.00001), clock)


def share_by_stratum(stratum: Ids, marked: Flags) -> Floats:
    """For each item, the marked share of its stratum."""
    return (np.bincount(stratum, marked, 1) / np.maximum(np.bincount(stratum, minlength=1), 1))[stratum]
