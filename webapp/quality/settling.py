"""Brings weights, exclusions, gold and their summaries up to date with the votes.

A click judges its own item with the weights last stored. This refits the weights, works out what every
tally should now say, and has only those that differ rewritten. Interrupted, it simply runs again.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from labeling.arrays import Ints
from labeling.quality.review import Review
from webapp.db import summaries
from webapp.db.database import writing
from webapp.db.tables.projects import Project
from webapp.gold import bulk_tallies, crowd_weights, queue_entries, tallies, tally_sheet, vote_sheet
from webapp.gold.deriving import Tallies
from webapp.gold.vote_sheet import Sheets
from webapp.projects import projects, questions, stamps
from webapp.quality import crowd_reports, crowd_summaries, rulings
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress
from webapp.sampling import draws, stream

# Every vote moves the weights a little. A stored confidence is left alone while it is this close.
CONFIDENCE_DRIFT = 0.005
# Below these sizes, settling fits in a page load.
QUICK_VOTES, QUICK_ITEMS = 10_000, 100_000
# The share of a large project's votes that may be newer than the weights which a request uses.
MOST_UNWEIGHED = 0.01
ITEMS_A_BATCH = 1000


def is_current(project: Project) -> bool:
    stamp = vote_sheet.current_stamp(project)
    return all(summaries.stamp_of(each, "progress") == stamp for each in questions.every(project))


def settle(project: Project, progress: Progress | None = None) -> None:
    """Return once every vote so far is taken into account. Call it outside any transaction."""
    if not is_current(project):
        execution.run_now("settle", project.whole, progress)


def may_lag(project: Project, clicks: int | None) -> bool:
    """Whether the caller may use a result that is so many clicks behind. None stands for other changes."""
    if clicks is None or not execution.would_slow_clicks(project):
        return clicks == 0
    return are_few(project, clicks)


def are_few(project: Project, clicks: int) -> bool:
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
            execution.request("settle", project.whole)
        return False
    return True


def pass_addition(project: Project, before: str, touches: int, new_items: int) -> None:
    """Count in items that nobody has labelled, so that adding them calls for no settling.

    `before` is the stamp from before they came. If anything else but clicks has happened, settling stays due.
    """
    with writing(background=True, keep_loaded=True):
        now = vote_sheet.current_stamp(project)
        if int(now.partition(".")[0]) != int(before.partition(".")[0]) + touches:
            return
        for each in questions.every(project):
            stored = summaries.get(each, "progress")
            if stored and stamps.clicks_between(stored.stamp, before) is not None:
                figures = crowd_summaries.with_new_items(stored.data, new_items, project.rule)
                summaries.put(each, "progress", figures, stamps.with_votes_of(stored.stamp, now))


def run(project: Project, progress: Progress) -> dict[str, Any]:
    """The job's work. Its mutex keeps two from running at once."""
    if is_current(project):
        return {"rejudged": 0}
    progress(0.0, "Reading votes")
    sheets = vote_sheet.read(project)
    progress(0.2, "Weighing annotators")
    reviews, any_one = vote_sheet.review(sheets), next(iter(sheets.values()))
    stamp = _apply_exclusions(project, sheets, reviews)
    crowds = {number: review.crowd for number, review in reviews.items()}
    crowd_weights.save(project, crowds, any_one.member_ids.tolist())

    derived = vote_sheet.tallies(sheets, reviews)
    rejudged = _write_tallies(project, sheets, derived, progress)
    for number in sheets:
        tally_sheet.keep(questions.about(project, number), len(any_one.item_ids))
    stream.refresh(project)
    progress(0.9, "Measuring agreement")
    for number, sheet in sheets.items():
        crowd_summaries.store(
            questions.about(project, number), sheet, reviews[number], derived[number], stamp
        )
    return {"rejudged": rejudged}


def _write_tallies(project: Project, sheets: Sheets, derived: dict[int, Tallies], progress: Progress) -> int:
    """Returns how many items differed from what is stored."""
    ids = next(iter(sheets.values())).item_ids
    opened, recount = draws.opened(project, ids), np.isin(ids, queue_entries.behind_the_conditions(project))
    missing, drifted = {}, {}
    for number, sheet in sheets.items():
        new = derived[number]._asdict()
        differs = {name: np.abs(new[name] - old) > CONFIDENCE_DRIFT for name, old in sheet.stored.items()}
        drifted[number], missing[number] = differs.pop("confidence"), sheet.stored["status"] < 0
        recount |= np.any(list(differs.values()), axis=0) & (opened | ~missing[number])
    missing = {number: own & ~recount for number, own in missing.items()}
    drifted = {number: own & ~recount & ~missing[number] for number, own in drifted.items()}
    work = [recount, *missing.values(), *drifted.values()]
    done, total = 0, int(np.sum(work))

    def batches(places: Ints) -> Iterator[Ints]:
        nonlocal done
        for batch in _in_batches(places, ITEMS_A_BATCH):
            progress(0.4 + 0.5 * done / total, "Settling items")
            yield batch
            done += len(batch)

    # Items may come back into the queue. In random order, those answered first are a fair part of them.
    for places in batches(np.random.default_rng(0).permutation(np.flatnonzero(recount))):
        tallies.rejudge_all(project, ids[places])
    for number, sheet in sheets.items():
        own, before = questions.about(project, number), sheet.stored["confidence"]
        for places in batches(np.flatnonzero(missing[number])):
            bulk_tallies.add(own, ids[places], derived[number].select(places))
        for places in batches(np.flatnonzero(drifted[number])):
            bulk_tallies.move_confidence(own, ids[places], derived[number].select(places), before[places])
    return int(np.any(work, axis=0).sum())


def _apply_exclusions(project: Project, sheets: Sheets, reviews: dict[int, Review]) -> str:
    """Returns the sheets' stamp, moved on past these changes alone, which the summaries will include."""
    sheet, excluded = next(iter(sheets.values())), next(iter(reviews.values())).excluded
    stamp = sheet.stamp
    for place in np.flatnonzero(excluded != sheet.excluded).tolist():
        reason = _reason(sheets, reviews, place) if excluded[place] else None
        # One member at a time: the next one's click may be waiting for this one's items.
        with writing(background=True):
            rulings.follow_evidence(project, int(sheet.member_ids[place]), reason)
            projects.touch(project)
        stamp = stamps.after_touch(stamp)
    return stamp


def _reason(sheets: Sheets, reviews: dict[int, Review], annotator: int) -> str:
    """The evidence on the first few variables that have any."""
    reasons = [
        reason if sheet.codebook.is_plain else f"{sheet.variable.name}: {reason}"
        for number, sheet in sheets.items()
        if (reason := reviews[number].reason(annotator, [label.title for label in sheet.labels]))
    ]
    return " ".join(reasons[:3])


def _in_batches(places: Ints, size: int) -> Iterator[Ints]:
    return (places[start : start + size] for start in range(0, len(places), size))
