"""What settling leaves for the pages, so that none of them has to read the votes."""

import time
from typing import Any

import numpy as np

from labeling.agreement.alpha import alpha
from labeling.agreement.report import measure_agreement, scale_of
from labeling.arrays import Flags, Ints
from labeling.consensus.verdict import Rule
from labeling.quality.answers import Answers
from labeling.quality.lean import measure_lean
from labeling.quality.review import AUTOMATIC, Review
from labeling.quality.timeline import measure_timeline
from labeling.votes import Votes
from webapp.db import summaries
from webapp.db.database import snapshot
from webapp.db.tables.projects import Project
from webapp.gold import vote_sheet
from webapp.gold.deriving import CONSENSUS, CONTESTED, OPEN, SETTLED, Tallies
from webapp.gold.tally_sheet import TallySheet
from webapp.gold.vote_sheet import IMPORTED, Sheet
from webapp.sampling import samples

RECENT_SECONDS = 600
WEEK = 7 * 86_400
MOST_LISTED = 5000


def store(project: Project, sheet: Sheet, review: Review, tallies: Tallies, stamp: str) -> None:
    leans = _leans(project, sheet, review)
    progress = _progress(sheet, review, tallies) | {"leaning": np.unique(leans["member"][leans["marked"]])}
    # The stamp of "progress" stands for all of them, so it goes last.
    for kind, data in (
        ("agreement", _agreement(sheet, review.excluded, evenly_drawn(project, sheet))),
        ("annotators", _annotators(sheet, review)),
        ("annotator-details", _details(sheet, review)),
        ("leans", leans),
        ("split-items", split_items(sheet.item_ids, tallies, ~sheet.retired, sheet.rule)),
        ("imported-votes", {"id": sheet.member_ids, "votes": sheet.imported}),
        ("progress", progress),
    ):
        summaries.put(project, kind, data, stamp)


def split_items(item_ids: Ints, tallies: Tallies | TallySheet, live: Flags, rule: Rule) -> Ints:
    split = (tallies.status == OPEN) & (tallies.votes >= 2) & live
    split &= (tallies.majority < 0) | (tallies.votes >= rule.min_votes)
    return np.sort(item_ids[split])[:MOST_LISTED]


def count_items(
    tallies: Tallies | TallySheet, live: Flags, live_items: int, rule: Rule, size: int
) -> dict[str, Any]:
    """`live` marks the tallies of items that are not retired, and `size` is the number of labels."""
    settled, waiting = live & (tallies.status == SETTLED), live & (tallies.status == OPEN)
    contested = live & (tallies.status == CONTESTED)
    by_votes = settled & (tallies.source == CONSENSUS) & (tallies.votes > 0)
    finished = tallies.votes[by_votes | contested]
    usual = float(finished.mean()) if len(finished) else None
    per_item = _expected_votes(usual, rule)
    started = np.maximum(tallies.wanted, per_item)[waiting] - tallies.votes[waiting]
    return {
        "items": live_items,
        "settled": int(settled.sum()),
        "contested": int(contested.sum()),
        "started": int((waiting & (tallies.votes > 0)).sum()),
        "sources": np.bincount(tallies.source[settled], minlength=3).tolist(),
        "gold": np.bincount(tallies.best[settled], minlength=size).tolist(),
        "majority": np.bincount(tallies.majority[live & (tallies.majority >= 0)], minlength=size).tolist(),
        "against_majority": int((by_votes & (tallies.best != tallies.majority)).sum()),
        "confidence": float(tallies.confidence[by_votes].mean()) if by_votes.any() else None,
        "votes_per_item": usual,
        "votes_left": round((live_items - live.sum()) * per_item + started.sum()),
    }


def with_new_items(figures: dict[str, Any], count: int, rule: Rule) -> dict[str, Any]:
    votes = round(count * _expected_votes(figures["votes_per_item"], rule))
    return figures | {"items": figures["items"] + count, "votes_left": figures["votes_left"] + votes}


def _expected_votes(usual: float | None, rule: Rule) -> float:
    return float(np.clip(usual or 0, rule.min_votes, rule.max_votes))


def count_votes(cast: Ints) -> dict[str, int]:
    return {"votes": int(cast.sum()), "annotators": int((cast > 0).sum())}


def _progress(sheet: Sheet, review: Review, tallies: Tallies) -> dict[str, Any]:
    return {
        **count_items(tallies, ~sheet.retired, sheet.live_items, sheet.rule, len(sheet.labels)),
        **count_votes(sheet.cast),
        "excluded": int(review.excluded.sum()),
        "suspect": int(_worth_a_look(sheet, review).sum()),
        "pace": _pace(sheet, review.excluded),
    }


def _pace(sheet: Sheet, excluded: Flags) -> dict[str, Any] | None:
    """Of votes cast on this server that count."""
    live = (sheet.stream != IMPORTED) & ~excluded[sheet.votes.annotator]
    if not live.any():
        return None
    now, times, ms = time.time(), sheet.time[live], sheet.ms[live]
    recent, week = times > now - RECENT_SECONDS, times[times > now - WEEK]
    return {
        "last_vote": int(times.max()),
        "active": len(np.unique(sheet.votes.annotator[live][recent])),
        "per_hour": 3600 * recent.sum() / max(now - times[recent].min(initial=int(now)), 60),
        "per_day": 86_400 * len(week) / max(now - week.min(initial=int(now)), 86_400),
        "median_ms": float(np.median(ms[ms >= 0])) if (ms >= 0).any() else None,
    }


def evenly_drawn(project: Project, sheet: Sheet) -> Flags:
    """The items that would have been handed out without any tilt toward hard ones."""
    with snapshot():
        sample = samples.read(project)
    even = np.zeros(len(sheet.item_ids), bool)
    even[sheet.first[np.isin(sheet.item_ids, sample.item_ids[sample.even], kind="table")]] = True
    return even


def unbiased_votes(sheet: Sheet, excluded: Flags, even: Flags) -> Votes:
    """Without the votes that doubt asked for, or on items that came sooner for being hard."""
    among = ~excluded[sheet.votes.annotator]
    votes, imported = sheet.votes.select(among), sheet.stream[among] == IMPORTED
    planned = imported | (votes.turns() < max(sheet.rule.min_votes, 2))
    fair = even.copy()
    fair[votes.item[imported]] = True
    chosen = votes.select(planned & fair[votes.item])
    return chosen if np.bincount(chosen.item, minlength=1).max() >= 2 else votes.select(planned)


def _agreement(sheet: Sheet, excluded: Flags, even: Flags) -> dict[str, Any]:
    counted = ~excluded[sheet.votes.annotator]
    report = measure_agreement(unbiased_votes(sheet, excluded, even), scale_of(sheet.labels))
    figures = {name: getattr(report, name) for name in ("alpha", "ordinal_alpha", "fleiss_kappa")}
    nobody = np.zeros_like(excluded)
    everyone = alpha(unbiased_votes(sheet, nobody, even).counts()) if excluded.any() else report.alpha
    own = ~excluded[sheet.repeats.annotator]
    pooled = Answers(np.zeros(own.sum(), int), sheet.repeats.label[own], sheet.repeats.reference[own])
    repeats = pooled.score(1)
    ids, given = sheet.member_ids.tolist(), [not label.implied for label in sheet.labels]
    return {
        **{name: figure.value for name, figure in figures.items()},
        "alpha_low": report.alpha.low,
        "alpha_high": report.alpha.high,
        "ordinal_alpha_low": report.ordinal_alpha.low,
        "ordinal_alpha_high": report.ordinal_alpha.high,
        "undefined": {name: figure.undefined for name, figure in figures.items() if figure.undefined},
        "grade": report.grade,
        "meaning": report.meaning,
        "raw_agreement": report.raw,
        "items": report.items,
        "alpha_all_votes": alpha(sheet.votes.select(counted).counts()).value,
        "alpha_with_excluded": everyone.value,
        "repeats": repeats.n[0],
        "self_agreement": repeats.raw[0],
        "self_kappa": repeats.kappa[0],
        "labels": [
            {"name": label.name, "title": label.title, **own_figures._asdict()}
            for label, own_figures in zip(sheet.labels, report.labels, strict=True)
            if not label.implied
        ],
        "coincidences": report.coincidences[given][:, given].tolist(),
        "pairs": [
            pair._asdict() | {"first": ids[pair.first], "second": ids[pair.second]} for pair in report.pairs
        ],
    }


def _worth_a_look(sheet: Sheet, review: Review) -> Flags:
    return (review.suspect | review.pace.hasty) & ~review.excluded & (sheet.overrule == AUTOMATIC)


def _listed(sheet: Sheet, review: Review) -> Flags:
    return (sheet.cast > 0) | review.excluded


def _annotators(sheet: Sheet, review: Review) -> dict[str, Any]:
    """One list a column, which is smaller and quicker to read than one object an annotator."""
    listed, titles = _listed(sheet, review), [label.title for label in sheet.labels]
    columns = {
        "id": sheet.member_ids,
        "votes": sheet.cast,
        "skips": np.bincount(sheet.skips.annotator, minlength=len(listed)),
        "suspect": _worth_a_look(sheet, review),
        "shared": review.others.n,
        "agreement": review.others.raw,
        "kappa": review.others.kappa,
        "repeats": review.repeats.n,
        "self_agreement": review.repeats.raw,
        "self_kappa": review.repeats.kappa,
        "checks": review.checks.n,
        "check_accuracy": review.checks.raw,
        "median_ms": review.pace.median_ms,
        "favourite_share": review.pace.favourite_share,
        "longest_run": review.pace.longest_run,
    }
    evidence = [review.reason(int(number), titles) or None for number in np.flatnonzero(listed)]
    rounded = {name: cells.round(4) if cells.dtype == float else cells for name, cells in columns.items()}
    return {name: cells[listed] for name, cells in rounded.items()} | {"evidence": evidence}


def _details(sheet: Sheet, review: Review) -> dict[str, Any]:
    """Of the confusion matrices only the filled cells, numbered through, as most are empty."""
    listed = _listed(sheet, review)
    confusion = review.answers.confusion(len(listed))[listed].ravel()
    cells = np.flatnonzero(confusion)
    timeline = measure_timeline(sheet.votes, sheet.ms, review)
    return {
        "id": sheet.member_ids[listed],
        "labels": len(sheet.labels),
        "cells": cells,
        "counts": confusion[cells].round(2),
        "timeline": {name: rows[listed] for name, rows in timeline._asdict().items()},
    }


def _leans(project: Project, sheet: Sheet, review: Review) -> dict[str, Any]:
    votes = sheet.votes.select(~review.excluded[sheet.votes.annotator])
    shared = np.bincount(votes.item, minlength=votes.n_items) >= 2
    target = np.full(votes.n_items, -1)
    target[shared] = vote_sheet.targets(project, sheet.item_ids[shared])
    polarity = np.array([label.polarity for label in sheet.labels])
    leans = measure_lean(votes, target if polarity.any() else np.full_like(target, -1), polarity)
    return {
        "member": sheet.member_ids[leans.annotator],
        "target": leans.target,
        "items": leans.items,
        "shift": leans.shift.round(3),
        "error": leans.error.round(3),
        "marked": leans.marked,
    }
