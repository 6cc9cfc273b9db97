"""The same figures with one voice for each text, each post or each author, and where those disagree."""

from collections.abc import Mapping, Sequence

import numpy as np

from training.estimates.cells import Counting
from training.estimates.estimator import Estimator
from training.estimates.metrics import Metric, metric_named
from training.estimates.results import Estimates

TITLES: dict[Counting, str] = {"text": "Each text once", "post": "Every post", "author": "Each author once"}
# An exact count has no interval, and any retweet would move it.
LEAST_MOVE = 0.01


def side_by_side(estimator: Estimator, metrics: Sequence[str] = ()) -> dict[Counting, Estimates]:
    """Over the whole time: the estimator's own way of counting, and the others that the posts allow."""
    posts, tables = estimator.population.posts, {}
    possible = {
        "text": True,
        "post": np.bincount(posts.item, minlength=1).max() > 1 or bool(estimator.population.outside),
        "author": posts.author is not None and (posts.author >= 0).any(),
    }
    for counting in TITLES:
        if possible[counting] or counting == estimator.counting:
            other = estimator.but(counting)
            tables[counting] = other.estimate(other.cells(), metrics)
    return tables


def disagreements(tables: Mapping[Counting, Estimates], own: Counting, metrics: Sequence[str]) -> list[str]:
    """A sentence for each other counting that changes the leader, or moves a figure out of its interval."""
    found = []
    for counting, other in tables.items():
        changes = (_change(tables[own], other, metric_named(name)) for name in metrics if counting != own)
        if change := next(filter(None, changes), None):
            found.append(f"Counting {TITLES[counting].lower()} {change}.")
    return found


def _change(own: Estimates, other: Estimates, metric: Metric) -> str | None:
    ours, low, high = (own.read(metric.name, reading)[0] for reading in ("estimate", "low", "high"))
    theirs = other.read(metric.name)[0]
    if metric.compares and not np.isnan(ours + theirs).all():
        before, after = int(np.nanargmax(ours)), int(np.nanargmax(theirs))
        if ours[before] > ours[after] and theirs[after] > theirs[before]:
            return f"puts {own.targets[after]} ahead of {own.targets[before]}"
    moved = np.abs(theirs / (1 + theirs) - ours / (1 + ours) if metric.odds else theirs - ours)
    beyond = ((theirs < low) | (theirs > high)) & (moved >= LEAST_MOVE)
    if not beyond.any():
        return None
    most, spelling = int(np.where(beyond, moved, 0).argmax()), ".2f" if metric.odds else ".1%"
    what = f"the share of “{metric.label}”" if metric.label else f"the {metric.title.lower()}"
    what += f" for {own.targets[most]}" if own.targets[most] else ""
    return f"moves {what} from {ours[most]:{spelling}} to {theirs[most]:{spelling}}"
