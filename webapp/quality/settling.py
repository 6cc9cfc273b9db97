"""Brings weights, exclusions, gold and their summaries up to date with the votes.

A click judges its own item with the weights last stored. This refits the weights, works out what every
tally should now say, and has only those that differ rewritten. Interrupted, it simply runs again.
"""

from typing import Any

import numpy as np

from labeling.arrays import Floats, Ints
from labeling.consensus.verdict import judge
from labeling.quality.review import AUTOMATIC, KEEP, Review, review_annotators
from webapp.db import summaries
from webapp.db.database import writing
from webapp.db.tables.projects import Project
from webapp.gold import bulk_tallies, crowd_weights, tallies, vote_sheet
from webapp.gold.vote_sheet import CONTESTED, OPEN, SETTLED, Sheet, Standing
from webapp.projects import audit, projects
from webapp.quality import crowd_summaries, queries
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress
from webapp.sampling import strata
from webapp.voting.queries import claims

# Every vote moves the weights a little. A stored confidence is left alone while it is this close.
CONFIDENCE_DRIFT = 0.005
# Below these sizes, settling fits in a page load.
QUICK_VOTES, QUICK_ITEMS = 10_000, 100_000


def is_current(project: Project) -> bool:
    return summaries.stamp_of(project, "progress") == summaries.current_stamp(project)


def settle(project: Project, progress: Progress | None = None) -> None:
    """Return once every vote so far is taken into account. Call it outside any transaction."""
    if not is_current(project):
        execution.run_now("settle", project, progress)


def is_quick(project: Project) -> bool:
    return projects.is_small(project, QUICK_VOTES, QUICK_ITEMS)


def settle_soon(project: Project) -> bool:
    """Settle a small project now and leave a large one to a worker. Returns whether there are figures."""
    if is_current(project):
        return True
    if is_quick(project):
        settle(project)
    elif summaries.stamp_of(project, "progress") is None:
        if not job_queue.active(project.id, "settle"):
            execution.request("settle", project)
        return False
    return True


def run(project: Project, progress: Progress) -> dict[str, Any]:
    """The job's work. Its lane keeps two from running at once."""
    if is_current(project):
        return {"rejudged": 0}
    progress(0.0, "Reading votes")
    sheet = vote_sheet.read(project)
    progress(0.2, "Weighing annotators")
    review = review_of(sheet, sheet.overrule)
    stamp = _apply_exclusions(project, sheet, review)
    crowd_weights.save(project, review.crowd, sheet.member_ids.tolist())

    standing, posterior = standing_of(sheet, review)
    rejudged = _write_tallies(project, sheet, standing, posterior, progress)
    strata.refresh(project)
    progress(0.9, "Measuring agreement")
    crowd_summaries.store(project, sheet, review, standing, stamp)
    return {"rejudged": rejudged}


def review_of(sheet: Sheet, overrule: Ints) -> Review:
    """The weights and exclusions that follow from the votes and these rulings."""
    return review_annotators(
        sheet.votes,
        known=sheet.known,
        repeats=sheet.repeats,
        checks=sheet.checks,
        ms=sheet.ms,
        overrule=np.where(overrule == AUTOMATIC, AUTOMATIC if sheet.auto_discard else KEEP, overrule),
        excluded=sheet.excluded,
    )


def standing_of(sheet: Sheet, review: Review) -> tuple[Standing, Floats]:
    """What the tallies would say with these weights and exclusions, and their posteriors."""
    crowd, excluded = review.crowd, review.excluded
    counted = sheet.votes.select(~excluded[sheet.votes.annotator])
    counts, posterior = counted.counts(), crowd.posterior(counted)
    verdicts = judge(counts, posterior, sheet.rule)
    decided, total = sheet.known >= 0, counts.sum(axis=1)
    standing = Standing(
        status=np.select([decided | (verdicts.label >= 0), verdicts.contested], [SETTLED, CONTESTED], OPEN),
        source=sheet.known_source,
        best=np.where(decided, sheet.known, verdicts.best),
        majority=verdicts.majority,
        confidence=np.where(decided, 1.0, verdicts.confidence),
        votes=total,
        skips=np.bincount(sheet.skips.item[~excluded[sheet.skips.annotator]], minlength=len(total)),
        wanted=np.where(decided, total, verdicts.wanted),
    )
    return standing, posterior


def _write_tallies(
    project: Project, sheet: Sheet, standing: Standing, posterior: Floats, progress: Progress
) -> int:
    """Returns how many differed from what is stored."""
    differs = {
        name: np.abs(new - old) > CONFIDENCE_DRIFT
        for name, new, old in zip(Standing._fields, standing, sheet.stored, strict=True)
    }
    drifted, missing = differs.pop("confidence"), sheet.stored.status < 0
    changed = np.any(list(differs.values()), axis=0)
    done, total = 0, int((changed | drifted).sum())
    for which, write in (
        (changed & ~missing, lambda places: tallies.rejudge_all(project, sheet.item_ids[places])),
        (missing, lambda places: bulk_tallies.add(project, sheet, standing, posterior, places)),
        (drifted & ~changed, lambda places: bulk_tallies.move_confidence(sheet, standing, posterior, places)),
    ):
        for places in bulk_tallies.batches(which):
            progress(0.4 + 0.5 * done / total, "Settling items")
            write(places)
            done += len(places)
    return total


def _apply_exclusions(project: Project, sheet: Sheet, review: Review) -> str:
    """Returns the sheet's stamp, moved on past these changes alone, which the summaries will include."""
    stamp, titles = sheet.stamp, [label.title for label in sheet.labels]
    changed = np.flatnonzero(review.excluded != sheet.excluded)
    for start in range(0, len(changed), 20):
        with writing(background=True):
            for number in changed[start : start + 20]:
                member = queries.member(project, int(sheet.member_ids[number]))
                reason = review.reason(number, titles) if review.excluded[number] else None
                if not queries.set_automatically(member.id, bool(review.excluded[number]), reason):
                    continue
                if reason is not None:
                    claims.release(project, member)
                text = "Restored automatically." if reason is None else f"Discarded automatically. {reason}"
                audit.record(project, None, "exclusion", text, member)
            projects.touch(project)
        revision, answers = stamp.split(".")
        stamp = f"{int(revision) + 1}.{answers}"
    return stamp
