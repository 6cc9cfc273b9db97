"""Totals for thin cells, which borrow from neighbouring periods, other regions and the model.

Labelled items count as they are. The others count as the calibrated model predicts, plus its mean error in
their domain. The estimate takes that error from the domain's own sample; here it is smoothed over domains.
Two errors are smoothed apart: in how many items take a side, and in which side they take.
"""

from typing import NamedTuple

import numpy as np

from labeling.arrays import take_rows
from training.estimates.cells import Cells
from training.estimates.design import Design
from training.estimates.domains import Domains
from training.estimates.metrics import divide
from training.estimates.outcomes import Outcome
from training.estimates.population import NEGATIVE, POSITIVE, Items
from training.estimates.smoothing import Smoothed, add_own_part, smooth
from training.estimates.totals import Totals

# How far, in log odds, items about which the sample says nothing may differ from the others.
UNSEEN_SIZE = 1.5
# A model's chance is never taken to be nearer than this to 0 or 1.
LEAST_CHANCE = 0.01
# A sample without model errors does not show that there are none.
IMAGINED_ERRORS = 2.0
# A weak model's swings have many causes, so it is taken to see at least this part of a real one.
LEAST_SEEN = 0.5


class Trend(NamedTuple):
    totals: np.ndarray  # (cell, target, side)
    covariance: np.ndarray  # (cell, target, side, side)


def calibrate(items: Items, design: Design, outcome: Outcome) -> np.ndarray:
    """(n, 2): each item's chances of the two sides, as the sample bears out the model's and its target's."""
    places = np.flatnonzero((design.answered & (items.target >= 0))[design.labelled])
    rows = design.labelled[places]
    answer, weight = take_rows(outcome.answer, places), design.stands_for[rows]
    weight = weight * divide(weight.sum(), (weight**2).sum(), 0.0)
    sided, target = answer.sum(1), np.maximum(items.target, 0)
    takes = np.equal.outer((POSITIVE, NEGATIVE), outcome.sides.by_label).astype(np.float32)
    positive, negative = takes @ items.predicted.T.astype(np.float32, copy=False) + np.float32(LEAST_CHANCE)
    leans = _logistic(np.log(positive / negative), target, rows, weight * answer[:, 0], weight * sided)
    if outcome.complete:
        return np.array([leans, 1 - leans]).T
    neither = np.maximum(1 + 3 * LEAST_CHANCE - positive - negative, LEAST_CHANCE)
    takes_side = _logistic(np.log((positive + negative) / neither), target, rows, weight * sided, weight)
    return np.array([takes_side * leans, takes_side * (1 - leans)]).T


def _logistic(
    score: np.ndarray, target: np.ndarray, rows: np.ndarray, hits: np.ndarray, trials: np.ndarray
) -> np.ndarray:
    """Every item's chance by a logistic regression on `rows`, with one slope and a level for each target."""
    # An item that the model has not seen is an average one.
    scored = ~np.isnan(score[rows])
    centre = divide(trials[scored] @ score[rows][scored], trials[scored].sum(), 0.0)
    score = np.where(np.isnan(score), 0, score - np.float32(centre))
    x, group, n_targets = score[rows], target[rows], target.max() + 1
    overall = np.log((hits.sum() + 1) / (trials.sum() - hits.sum() + 1))
    level, slope = np.full(n_targets, overall), 0.0
    for _ in range(10):
        chance = _from_log_odds(level[group] + slope * x)
        off, spread = hits - trials * chance, trials * chance * (1 - chance)
        # A Newton step, with weak priors: levels near the overall one, and a slope near 0.
        pull = np.bincount(group, off, n_targets) - (level - overall) / 2
        firmness = np.bincount(group, spread, n_targets) + 1 / 2
        mean_x = np.bincount(group, spread * x, n_targets) / firmness
        step = (off @ x - slope / 9 - mean_x @ pull) / (spread @ x**2 + 1 / 9 - firmness @ mean_x**2)
        level += np.clip(pull / firmness - mean_x * step, -2, 2)
        slope += step
    # A model that seems worse than a coin has only been unlucky.
    return _from_log_odds(level.astype(np.float32)[target] + np.float32(max(slope, 0)) * score)


def _from_log_odds(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)


def estimate_trend(domains: Domains, outcome: Outcome, chances: np.ndarray, totals: Totals) -> Trend:
    """`chances` are from `calibrate`."""
    cells, size, likely = domains.cells, domains.size, domains.likely
    expected = cells.weighted(chances) + _expected_outside(domains, chances)
    errors = outcome.answer - take_rows(chances, domains.design.labelled)
    predicted = expected + likely.weighted(errors)
    unknown = np.maximum(size - likely.total(likely.weight), 0)
    unseen = _unseen(domains, unknown)

    sample, errors = _Sample(domains), take_rows(errors, domains.sample.item)
    sided, lean = _shares(expected, size)
    usual_sided, usual_lean = _shares(expected.sum(0), size.sum(0))
    sided_error = errors.sum(1)
    lean_error = errors[:, 0] - lean.ravel()[domains.sample.domain] * sided_error
    # For each error: the share that it is in, of how many items, and the totals that it moves.
    parts = (
        (sided_error, sided, usual_sided, np.ones_like(sided), np.stack([lean, 1 - lean], -1)),
        (lean_error, lean, usual_lean, sided, np.array([1.0, -1.0])),
    )
    covariance = np.zeros((*size.shape, 2, 2))
    for error, share, usual, among, moves in parts[outcome.complete :]:
        plain = among * share * (1 - share)
        unexplained = sample.unexplained(error, plain)
        # One item's variance is also how far its chance moves with the log odds.
        spread = unexplained * plain
        hint = _hint(share, usual, size * among, 1 - unexplained)
        # A strong model mostly dampens a swing. A weak one follows topics, and may as well overshoot.
        foreseen = (1 - unexplained) ** 2 * hint
        shift = _borrow(cells, sample.mean(error) / spread - foreseen, sample.size * spread, hint, size)
        predicted += (unknown * spread * (foreseen + shift.mean))[..., None] * moves
        variance = (unknown * spread) ** 2 * shift.variance + domains.open_squared * spread
        variance += (unseen * plain * UNSEEN_SIZE) ** 2
        covariance += variance[..., None, None] * moves[..., :, None] * moves[..., None, :]
    extra = np.maximum(predicted - totals.settled, 0)
    extra *= np.minimum(divide(totals.open, extra.sum(-1), 1.0), 1)[..., None]
    return Trend(totals.settled + extra, covariance)


def _expected_outside(domains: Domains, chances: np.ndarray) -> np.ndarray | float:
    """Only sums of the model's chances are known there, so the calibration is replaced by a straight line."""
    if not (outside := domains.cells.outside):
        return 0.0
    items, expected = domains.items, np.zeros((*outside.weight.shape, 2))
    assert items.expansion is not None
    for target in range(domains.cells.n_targets):
        rows = np.flatnonzero((items.target == target) & (items.expansion > 1))
        rows = rows if len(rows) else np.flatnonzero(items.target >= 0)
        known = np.column_stack([np.nan_to_num(items.predicted[rows]), np.ones(len(rows))])
        line = np.linalg.lstsq(known, chances[rows], rcond=1e-3)[0]
        expected[:, target] = (
            np.column_stack([outside.predicted[:, target], outside.weight[:, target]]) @ line
        )
    return np.maximum(expected, 0)


def _unseen(domains: Domains, unknown: np.ndarray) -> np.ndarray:
    """The weight of the items that no cell's sample speaks for. Skipped items stand for others like them."""
    design, missing = domains.design, domains.missing
    silent = design.only_skipped | design.unsampled
    skipped, answered = (design.stands_for[marked].sum() for marked in (silent, design.answered))
    return missing + (unknown - missing) * divide(skipped, skipped + answered, 0.0)


def _shares(expected: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the items that take a side, and of those the share that is positive."""
    sided = expected.sum(-1)
    shares = divide(sided, size, 0.5), divide(expected[..., 0], sided, 0.5)
    return np.clip(shares[0], 0.02, 0.98), np.clip(shares[1], 0.02, 0.98)


def _hint(share: np.ndarray, usual: np.ndarray, size: np.ndarray, explained: float) -> np.ndarray:
    """How far each domain's log odds are from the usual, if the model sees only its usual part of a swing."""
    swing = np.log(share / (1 - share)) - np.log(usual / (1 - usual))
    # In a small domain the predictions also swing by chance.
    chance = divide(explained / (usual * (1 - usual)), size, 0.0)
    real = np.maximum(np.average(swing**2 - chance, weights=size), 0)
    return swing * (size > 0) * divide(real, real + chance, 0.0) / max(explained, LEAST_SEEN)


def _borrow(
    cells: Cells, reading: np.ndarray, precision: np.ndarray, hint: np.ndarray, size: np.ndarray
) -> Smoothed:
    """Smooth (cell, target) readings over the periods, over the regions, or over one and then the other."""
    days, period = np.unique(cells.period.astype(np.int64), return_inverse=True)
    # A group is smoothed as a region is.
    regions, region = np.unique(cells.region * (cells.group.max() + 2) + cells.group, return_inverse=True)

    def over(group: np.ndarray, times: np.ndarray | None, values: np.ndarray, hints: np.ndarray) -> Smoothed:
        def total(each: np.ndarray) -> np.ndarray:
            return np.array([np.bincount(group, column) for column in each.T])

        known = total(precision)
        pooled = divide(total(precision * values), known, 0.0)
        found = smooth(pooled, known, divide(total(size * hints), total(size), 0.0), times)
        return Smoothed(found.mean.T[group], found.variance.T[group])

    if len(days) == 1:
        return over(region, None, reading, hint)
    if len(regions) == 1:
        return over(period, days, reading, hint)
    # A region may be busy only in some periods, so the periods are fitted again once the regions are known.
    when = over(period, days, reading, hint)
    where = over(region, None, reading - when.mean, hint)
    when = over(period, days, reading - where.mean, hint)
    return add_own_part(reading, precision, Smoothed(when.mean + where.mean, when.variance + where.variance))


class _Sample:
    """The sampled rows, each weighted by what it stands for."""

    def __init__(self, domains: Domains) -> None:
        self.domains = domains
        # An item counts by its weight against the usual one in its domain. If a lone item always counted
        # as one, weights would cancel in thin cells, and the items that are asked most would set the trend.
        usual = divide(domains.rest_uneven, domains.rest, 0.0)
        most = np.where(usual > 0, 2, 1) * domains.kish
        self.size = np.minimum(divide(domains.represented, usual, np.inf), most)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.domains.mean(values[:, None])[..., 0]

    def unexplained(self, error: np.ndarray, plain: np.ndarray) -> float:
        """The share of the variance without a model, `plain`, that the model leaves."""
        left = (self.size * self.mean(error**2)).sum() + IMAGINED_ERRORS
        return min(left / ((self.size * plain).sum() + IMAGINED_ERRORS), 1.0)
