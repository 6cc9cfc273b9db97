"""Every metric three ways: counted as the papers do, corrected by the random sample, and as a trend."""

from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from training.estimates import planner
from training.estimates.cells import Cells, group
from training.estimates.design import read_design
from training.estimates.intervals import (
    NO_LIMITS,
    Limits,
    as_a_sample,
    ratio_interval,
    settled_limits,
    trend_band,
)
from training.estimates.metrics import METRICS, Metric, divide, own_and_rivals, weigh
from training.estimates.periods import parse_period
from training.estimates.population import NEITHER, UNKNOWN, Population
from training.estimates.results import Estimates, Why, joined
from training.estimates.totals import Totals, estimate_totals
from training.estimates.trend import Trend, calibrate, estimate_trend

# Pairs grow with the square of the race, so leads are given among the front runners only.
MAX_RUNNERS_IN_LEADS = 20
# A fully labelled file still leaves a few ties open. Up to this share of items needs no sample: the
# interval is then simply the range over all the labels that they could get.
NEARLY_CENSUS = 0.05
_NO_TREND = (Why.NO_POLARITY, Why.ONE_CANDIDATE, Why.EMPTY)


class Estimator:
    """Intervals are about the corpus, or with `wider` about the conversation that it is a sample of."""

    def __init__(self, population: Population, *, every_post: bool = False, wider: bool = False) -> None:
        self.population, self.every_post, self.wider = population, every_post, wider
        self.design = read_design(population.items)
        gold = population.items.gold[population.items.target >= 0]
        self.needs_sample = bool(np.count_nonzero(gold == UNKNOWN) > NEARLY_CENSUS * len(gold))

    def cells(self, period: str = "all", *, by_region: bool = False) -> Cells:
        return group(self.population, parse_period(period), by_region=by_region, every_post=self.every_post)

    def table(self, period: str = "all", *, regions: bool = True) -> Estimates:
        """Each period over all regions, then in each region."""
        cells = self.cells(period)
        if not len(cells.period):
            empty = np.zeros(0, dtype=int)
            nothing = self.estimate(replace(self.cells(), item=empty, domain=empty, weight=np.zeros(0)))
            return replace(nothing, why=np.full_like(nothing.why, Why.NO_DATES))
        if not regions or not self.population.regions:
            return self.estimate(cells)
        return joined(self.estimate(cells), self.estimate(self.cells(period, by_region=True)))

    def estimate(self, cells: Cells) -> Estimates:
        totals, added = self._totals(cells)
        trend = self._trend(cells, totals, added)
        size, counts = cells.total(cells.weight), self.counts(cells)
        blocks = totals.map(own_and_rivals)
        readings, reasons = [], []
        for metric in METRICS.values():
            weights = metric.weights(cells.n_targets)
            limits = self._limits(blocks, *weights)
            *interval, margin = ratio_interval(blocks, *weights, limits)
            why = self._why(metric, blocks, size)
            corrected = np.where(why == Why.FINE, [*map(metric.scale, interval), margin], np.nan)
            # In a census the estimate is the count itself, to the last digit.
            census, exact = _in_scope(metric, blocks.open) == 0, slice(1 if self.wider else 3)
            corrected[exact] = np.where(census, metric.of(totals.settled), corrected[exact])
            why[(why == Why.FINE) & np.isnan(corrected[0])] = Why.NOTHING_TO_DIVIDE_BY
            why[(why == Why.FINE) & np.isnan(corrected[2])] = Why.UNBOUNDED
            corrected[:, why != Why.FINE] = np.nan
            band = corrected[:3]
            if trend:
                smooth = metric.scale(trend_band(trend, *weights, limits))
                given = ~census & ~np.isin(why, _NO_TREND) & ~np.isnan(smooth[2])
                band = np.where(given, smooth, band)
            readings.append(np.stack([*corrected[:3], *map(metric.of, counts), *band, corrected[3]], -1))
            reasons.append(why)
        return Estimates(
            self.population.targets,
            self.population.regions,
            cells.period,
            cells.region,
            items=size.astype(np.int64),
            sample=totals.sample.astype(np.int64),
            readings=np.stack(readings, 2),
            why=np.stack(reasons, 2),
            **planner.inputs(self.population.items, self.design, cells, totals, self.wider),
        )

    def counts(self, cells: Cells) -> list[np.ndarray]:
        """(cell, target, side) counts: of gold or else the model's label, of gold, and of the model's."""
        both = cells.weight_by_sides(self.population.items.gold, self.population.items.guess)
        gold, guess = both.sum(-1), both.sum(-2)
        return [sides[..., :NEITHER] for sides in (gold + both[..., UNKNOWN, :], gold, guess)]

    def leads(self, period: str = "all") -> list[dict[str, Any]]:
        """How far each candidate's voting intention is ahead of each one behind, with an interval.

        Shares of one whole move against each other, so this cannot be read off their own intervals.
        """
        cells, metric = self.cells(period), METRICS["voting_intention"]
        if cells.n_targets < 2:
            return []
        totals, _ = self._totals(cells)
        why = self._why(metric, totals.map(own_and_rivals), cells.total(cells.weight))
        runners = np.argsort(-metric.of(totals.best.sum(0)), kind="stable")[:MAX_RUNNERS_IN_LEADS]
        first, second = np.array(list(combinations(runners, 2))).T

        def pair_and_others(values: np.ndarray) -> np.ndarray:
            a, b = values[:, first], values[:, second]
            return np.stack([a, b, values.sum(1, keepdims=True) - a - b], 2)

        # (1 + lead) / 2 is a share like any other.
        (own, given), below = metric.weights(cells.n_targets)[0], np.ones((3, 2))
        above = (below + np.array([own - given, given - own, np.zeros(2)])) / 2
        blocks = totals.map(pair_and_others)
        interval = ratio_interval(blocks, above, below, self._limits(blocks, above, below))
        bounds = 2 * np.stack(interval[:3], -1) - 1
        if not self.wider:  # in a census, to the last digit
            bounds = np.where(totals.open.sum(1)[:, None, None] > 0, bounds, bounds[..., :1])
        found = []
        for cell, pair in np.argwhere((why[:, first] == Why.FINE) & ~np.isnan(bounds[..., 0])):
            leader, rival = self.population.targets[first[pair]], self.population.targets[second[pair]]
            lead, low, high = bounds[cell, pair].tolist()
            if lead < 0:
                leader, rival, lead, low, high = rival, leader, -lead, -high, -low
            day = None if np.isnat(cells.period[cell]) else str(cells.period[cell])
            found.append(
                {"period": day, "target": leader, "over": rival, "lead": lead, "low": low, "high": high}
            )
        return found

    def _totals(self, cells: Cells) -> tuple[Totals, np.ndarray | float]:
        """The totals, and the part of their covariance that comes from the corpus being a sample."""
        totals = estimate_totals(self.population.items, self.design, cells)
        if not self.wider:
            return totals, 0.0
        return as_a_sample(totals, divide(cells.total(cells.weight**2), cells.total(cells.weight), 0.0))

    def _limits(self, blocks: Totals, above: np.ndarray, below: np.ndarray) -> Limits:
        return NO_LIMITS if self.wider else settled_limits(blocks, above, below)

    def _trend(self, cells: Cells, totals: Totals, added: np.ndarray | float) -> Trend | None:
        """None where there is nothing to borrow, or no need to. The trend is then the estimate."""
        if len(cells.period) < 2 or not totals.sample.any() or not totals.open.any():
            return None
        trend = estimate_trend(self.population.items, self.design, self._chances, cells, totals)
        return Trend(own_and_rivals(trend.totals), own_and_rivals(trend.covariance + added))

    @cached_property
    def _chances(self) -> np.ndarray:
        return calibrate(self.population.items, self.design)

    def _why(self, metric: Metric, blocks: Totals, size: np.ndarray) -> np.ndarray:
        above, below = metric.weights(size.shape[1])
        unsampled = (_in_scope(metric, blocks.sample) == 0) & (_in_scope(metric, blocks.open) > 0)
        nothing_below = weigh(blocks.labelled, below - above if metric.odds else below) == 0
        cases = {
            Why.NO_POLARITY: not self.population.polar,
            Why.ONE_CANDIDATE: metric.compares and size.shape[1] < 2,
            Why.EMPTY: _in_scope(metric, own_and_rivals(size)) == 0,
            Why.NO_SAMPLE_HERE if self.design.answered.any() else Why.NO_SAMPLE: unsampled
            & self.needs_sample,
            Why.NOTHING_TO_DIVIDE_BY: nothing_below,
        }
        return np.select(list(cases.values()), list(cases), Why.FINE).astype(np.int8)


def _in_scope(metric: Metric, blocks: np.ndarray) -> np.ndarray:
    return blocks.sum(-1) if metric.compares else blocks[..., 0]
