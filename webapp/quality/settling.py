"""Brings weights, exclusions, gold and their summaries up to date with the votes.

A click judges its own item with the weights last stored. This refits the weights, works out what every
tally should now say, and has only those that differ rewritten. Interrupted, it simply runs again.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from labeling.arrays import Flags, Ints
from labeling.quality.review import Review
from webapp.db import summaries
from webapp.db.database import writing
from webapp.db.tables.projects import Project
from webapp.gold import bulk_tallies, crowd_weights, tallies, tally_sheet, vote_sheet
from webapp.gold.deriving import Tallies
from webapp.gold.vote_sheet import Sheet
from webapp.projects import projects, stamps
from webapp.quality import crowd_reports, crowd_summaries, rulings
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress
from webapp.sampling import stream

# Every vote moves the weights a little. A stored confidence is left alone while it is this close.
CONFIDENCE_DRIFT = 0.005
# Below these sizes, settling fits in a page load.
QUICK_VOTES, QUICK_ITEMS = 10_000, 100_000
# The share of a large project's votes that may be newer than the weights which a request uses.
MOST_UNWEIGHED = 0.01
ITEMS_A_BATCH, MEMBERS_A_BATCH = 1000, 20


def is_current(project: Project) -> bool:
    return summaries.stamp_of(project, "progress") == vote_sheet.current_stamp(project)


def settle(project: Project, progress: Progress | None = None) -> None:
    """Return once every vote so far is taken into account. Call it outside any transaction."""
    if not is_current(project):
        execution.run_now("settle", project, progress)


def may_lag(project: Project, clicks: int | None) -> bool:
    """Whether the caller may use a result that is so many clicks behind. None stands for other changes."""
    if clicks is None or not execution.would_slow_clicks(project):
        return clicks == 0
    return clicks <= MOST_UNWEIGHED * crowd_reports.stored_summary(project, "progress").data["votes"]


def settle_for_reading(project: Project, progress: Progress | None = None) -> None:
    """Like `settle`, but a request to a large project does not wait for weights that would barely move.

    The clicks have judged their own items with the last weights, so gold and counts include them.
    """
    if not may_lag(project, crowd_reports.unweighed_votes(project)):
        settle(project, progress)


def settle_soon(project: Project) -> bool:
    """Settle a small project now and leave a large one to a worker. Returns whether there are figures."""
    if is_current(project):
        return True
    if projects.is_small(project, QUICK_VOTES, QUICK_ITEMS):
        settle(project)
    elif not crowd_reports.is_ready(project):
        if not job_queue.active(project.id, "settle"):
            execution.request("settle", project)
        return False
    return True


def run(project: Project, progress: Progress) -> dict[str, Any]:
    """The job's work. Its mutex keeps two from running at once."""
    if is_current(project):
        return {"rejudged": 0}
    progress(0.0, "Reading votes")
    sheet = vote_sheet.read(project)
    progress(0.2, "Weighing annotators")
    review = sheet.review()
    stamp = _apply_exclusions(project, sheet, review)
    crowd_weights.save(project, review.crowd, sheet.member_ids.tolist())

    derived = sheet.tallies(review)
    rejudged = _write_tallies(project, sheet, derived, progress)
    tally_sheet.keep(project, len(sheet.item_ids))
    stream.refresh(project)
    progress(0.9, "Measuring agreement")
    crowd_summaries.store(project, sheet, review, derived, stamp)
    return {"rejudged": rejudged}


def _write_tallies(project: Project, sheet: Sheet, derived: Tallies, progress: Progress) -> int:
    """Returns how many differed from what is stored."""
    ids, stored = sheet.item_ids, sheet.stored
    differs = {name: np.abs(getattr(derived, name) - old) > CONFIDENCE_DRIFT for name, old in stored.items()}
    drifted, missing = differs.pop("confidence"), stored["status"] < 0
    changed = np.any(list(differs.values()), axis=0)
    done, total = 0, int((changed | drifted).sum())

    def batches(which: Flags) -> Iterator[Ints]:
        nonlocal done
        for batch in _places_in_batches(which, ITEMS_A_BATCH):
            progress(0.4 + 0.5 * done / total, "Settling items")
            yield batch
            done += len(batch)

    for places in batches(changed & ~missing):
        tallies.rejudge_all(project, ids[places])
    for places in batches(missing):
        bulk_tallies.add(project, ids[places], derived.select(places))
    for places in batches(drifted & ~changed):
        bulk_tallies.move_confidence(ids[places], derived.select(places), stored["confidence"][places])
    return total


def _apply_exclusions(project: Project, sheet: Sheet, review: Review) -> str:
    """Returns the sheet's stamp, moved on past these changes alone, which the summaries will include."""
    stamp, titles = sheet.stamp, [label.title for label in sheet.labels]
    for batch in _places_in_batches(review.excluded != sheet.excluded, MEMBERS_A_BATCH):
        with writing(background=True):
            for number in batch:
                reason = review.reason(number, titles) if review.excluded[number] else None
                rulings.follow_evidence(project, int(sheet.member_ids[number]), reason)
            projects.touch(project)
        stamp = stamps.after_touch(stamp)
    return stamp


def _places_in_batches(which: Flags, size: int) -> Iterator[Ints]:
    places = np.flatnonzero(which)
    return (places[start : start + size] for start in range(0, len(places), size))
