"""Every metric three ways: counted as the papers do, corrected by the random sample, and as a trend."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from training.estimates import planner
from training.estimates.cells import Cells, Counting, TooManyCells, group
from training.estimates.design import read_design
from training.estimates.domains import Domains
from training.estimates.intervals import (
    NO_LIMITS,
    Limits,
    as_a_sample,
    ratio_interval,
    settled_limits,
    trend_band,
)
from training.estimates.metrics import (
    MENTIONS,
    METRICS,
    Metric,
    chosen,
    divide,
    formula,
    headlines,
    metric_named,
    metrics_of,
    own_and_rivals,
    weigh,
)
from training.estimates.outcomes import Outcomes
from training.estimates.periods import parse_period, period_name
from training.estimates.population import UNKNOWN, Population, Sides
from training.estimates.results import READINGS, Estimates, Why, joined
from training.estimates.totals import Totals, estimate_totals
from training.estimates.trend import Trend, calibrate, estimate_trend

# Pairs grow with the square of the race, so leads are given among the front runners only.
MAX_RUNNERS_IN_LEADS = 20
# A fully labelled file still leaves a few ties open. Up to this share of items needs no sample: the
# interval is then simply the range over all the labels that they could get.
NEARLY_CENSUS = 0.05
MAX_FIGURES = 7_000_000
_NO_TREND = (Why.NO_POLARITY, Why.ONE_CANDIDATE, Why.EMPTY)


class _Sums(NamedTuple):
    """All that the metrics of two sides are read from."""

    totals: Totals
    blocks: Totals  # of each target and its rivals
    counts: list[np.ndarray]
    trend: Trend | None


class Estimator:
    """Intervals are about the corpus, or with `wider` about the conversation that it is a sample of."""

    def __init__(self, population: Population, counting: Counting = "text", *, wider: bool = False) -> None:
        self.population, self.counting, self.wider = population, counting, wider
        # Even with every item labelled, the figures would then not be certain.
        self._is_a_sample = wider or population.scale is not None
        self.design = read_design(population.items)
        self.outcomes = Outcomes(population, self.design)
        self.metrics = metrics_of(population.labels) if population.labels else list(METRICS)
        self.headlines = headlines(population.labels, len(population.targets))
        gold = population.items.gold[population.items.target >= 0]
        outside = population.outside("all", False).texts.items.sum() if population.outside else 0
        n_open = np.count_nonzero(gold == UNKNOWN) + outside
        self.needs_sample = bool(n_open > NEARLY_CENSUS * (len(gold) + outside))
        self._calibrated: dict[tuple[int, ...], np.ndarray] = {}

    def but(self, counting: Counting | None = None, without_authors: Sequence[int] = ()) -> "Estimator":
        """The same labels and model, counted another way or without these authors' posts."""
        other, authors = copy(self), self.population.posts.author
        other.counting = counting or self.counting
        if len(without_authors):
            assert authors is not None
            other.population = self.population.with_posts(~np.isin(authors, without_authors))
        return other

    def cells(self, period: str = "all", *, by_region: bool = False, by_group: bool = False) -> Cells:
        period = parse_period(period)
        return group(self.population, period, self.counting, by_region=by_region, by_group=by_group)

    def table(self, period: str = "all", *, regions: bool = True, metrics: Sequence[str] = ()) -> Estimates:
        """Each period over all regions, then in each region. Then the same in each group, if any."""
        splits = [
            self.cells(period, by_region=by_region, by_group=by_group)
            for by_group in (False, True)[: 1 + bool(self.population.groups)]
            for by_region in (False, True)[: 1 + bool(regions and self.population.regions)]
        ]
        if not len(splits[0].period):
            nothing = self.estimate(self.cells().of_items(np.zeros_like(self.design.rest)), metrics)
            return replace(nothing, why=np.full_like(nothing.why, Why.NO_DATES))
        return joined(*(self.estimate(cells, metrics) for cells in splits))

    def estimate(self, cells: Cells, metrics: Sequence[str] = ()) -> Estimates:
        """The metrics of positive and negative items, the headlines, and these. Each share is more work."""
        wanted = {*METRICS, *self.headlines, *chosen(metrics, self.metrics)}
        shares = [name for name in self.metrics if metric_named(name).label]
        wanted |= set(shares if wanted & set(shares) else ())
        names = [name for name in self.metrics if name in wanted]
        if len(cells.period) * cells.n_targets * len(names) > MAX_FIGURES:
            raise TooManyCells(
                f"That is more than the {MAX_FIGURES:,} figures that one table may hold. "
                "Choose longer periods or fewer metrics, or leave out the regions."
            )
        domains, made, readings, reasons, planned = self.domains(cells), {}, [], [], []
        for name in names:
            sides, metric = self.formula(name)
            if (key := sides and sides.by_label) not in made:
                made[key] = self._sums(domains, sides)
            why = self._why(metric, made[key].blocks, domains.size)
            readings.append(self._read(metric, made[key], why))
            reasons.append(why)
            if sides and name in self.headlines:
                planned.append((metric, made[key].totals, self.outcomes.of(sides)))
        if places := [names.index(name) for name in shares if name in wanted]:
            for figure in ("estimate", "trend"):
                _make_whole([readings[place][..., READINGS.index(figure) :] for place in places])
        size, sample = (
            self._members(domains) if self.population.is_group else (domains.size, domains.n_sample)
        )
        return Estimates(
            self.population.targets,
            self.population.regions,
            self.population.groups,
            names,
            self.headlines,
            cells.period,
            cells.region,
            cells.group,
            # A target may have only a part of one author's voice.
            items=np.maximum(size.round(), size > 0).astype(np.int64),
            sample=sample.astype(np.int64),
            readings=np.stack(readings, 2),
            why=np.stack(reasons, 2),
            **planner.inputs(domains, planned, self._luck(cells)),
        )

    def domains(self, cells: Cells) -> Domains:
        return Domains(self.population.items, self.design, self.outcomes, cells)

    def formula(self, name: str) -> tuple[Sides | None, Metric]:
        """The two sides that a metric counts, or None where no label matters, and its weights on them."""
        if name in METRICS:
            return self.population.sides, METRICS[name]
        if name == MENTIONS.name and not self.population.partial:
            return None, MENTIONS
        return formula(name, self.population.labels)

    def _members(self, domains: Domains) -> tuple[np.ndarray, np.ndarray]:
        """The estimated weight of the items with any label, and how many of those the sample has."""
        outcome = self.outcomes.of(formula(MENTIONS.name, self.population.labels)[0])
        in_sample = domains.sample.total(outcome.likeliest[domains.sample.item, 0])
        return estimate_totals(domains, outcome).best[..., 0], in_sample

    def _sums(self, domains: Domains, sides: Sides | None) -> _Sums:
        totals, added = self._totals(domains, sides)
        counts = domains.counts(sides) if sides else [totals.settled] * 3
        trend = self._trend(domains, sides, totals, added) if sides and sides.polar else None
        return _Sums(totals, totals.map(own_and_rivals), counts, trend)

    def _read(self, metric: Metric, sums: _Sums, why: np.ndarray) -> np.ndarray:
        """(cell, target, reading). It adds to `why` the reasons that only the figures show."""
        weights = metric.weights(why.shape[1])
        limits = self._limits(sums.blocks, *weights)
        *interval, margin = ratio_interval(sums.blocks, *weights, limits)
        corrected = np.where(why == Why.FINE, [*map(metric.scale, interval), margin], np.nan)
        # In a census the estimate is the count itself, to the last digit.
        census, exact = _in_scope(metric, sums.blocks.open) == 0, slice(1 if self._is_a_sample else 3)
        corrected[exact] = np.where(census, metric.of(sums.totals.settled), corrected[exact])
        why[(why == Why.FINE) & np.isnan(corrected[0])] = Why.NOTHING_TO_DIVIDE_BY
        why[(why == Why.FINE) & np.isnan(corrected[2])] = Why.UNBOUNDED
        corrected[:, why != Why.FINE] = np.nan
        band = corrected[:3]
        if sums.trend:
            smooth = metric.scale(trend_band(sums.trend, *weights, limits))
            given = ~census & ~np.isin(why, _NO_TREND) & ~np.isnan(smooth[2])
            band = np.where(given, smooth, band)
        return np.stack([*corrected[:3], *map(metric.of, sums.counts), *band, corrected[3]], -1)

    def leads(self, period: str = "all") -> list[dict[str, Any]]:
        """How far each candidate's voting intention is ahead of each one behind, with an interval.

        Shares of one whole move against each other, so this cannot be read off their own intervals.
        """
        cells, metric = self.cells(period), METRICS["voting_intention"]
        if cells.n_targets < 2:
            return []
        domains = self.domains(cells)
        totals, _ = self._totals(domains, self.population.sides)
        why = self._why(metric, totals.map(own_and_rivals), domains.size)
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
        if not self._is_a_sample:  # in a census, to the last digit
            bounds = np.where(totals.open.sum(1)[:, None, None] > 0, bounds, bounds[..., :1])
        found = []
        for cell, pair in np.argwhere((why[:, first] == Why.FINE) & ~np.isnan(bounds[..., 0])):
            leader, rival = self.population.targets[first[pair]], self.population.targets[second[pair]]
            lead, low, high = bounds[cell, pair].tolist()
            if lead < 0:
                leader, rival, lead, low, high = rival, leader, -lead, -high, -low
            day = period_name(cells.period[cell])
            found.append(
                {"period": day, "target": leader, "over": rival, "lead": lead, "low": low, "high": high}
            )
        return found

    def _totals(self, domains: Domains, sides: Sides | None) -> tuple[Totals, np.ndarray | float]:
        """The totals, and the part of their covariance that comes from the corpus being a sample."""
        if sides:
            totals = estimate_totals(domains, self.outcomes.of(sides))
        else:
            totals = Totals.exactly(domains.size[..., None] * [1.0, 0.0])
        if (luck := self._luck(domains.cells)) is None:
            return totals, 0.0
        return as_a_sample(totals, divide(luck, domains.size, 0.0))

    def _luck(self, cells: Cells) -> np.ndarray | None:
        """The variance of each domain's size, if the items are a sample of what the figures are about."""
        return _clustered(cells) if self.wider else cells.luck

    def _limits(self, blocks: Totals, above: np.ndarray, below: np.ndarray) -> Limits:
        return NO_LIMITS if self._is_a_sample else settled_limits(blocks, above, below)

    def _trend(
        self, domains: Domains, sides: Sides, totals: Totals, added: np.ndarray | float
    ) -> Trend | None:
        """None where there is nothing to borrow, or no need to. The trend is then the estimate."""
        if len(domains.size) < 2 or not totals.sample.any() or not totals.open.any():
            return None
        outcome = self.outcomes.of(sides)
        if sides.by_label not in self._calibrated:
            self._calibrated[sides.by_label] = calibrate(self.population.items, self.design, outcome)
        trend = estimate_trend(domains, outcome, self._calibrated[sides.by_label], totals)
        return Trend(own_and_rivals(trend.totals), own_and_rivals(trend.covariance + added))

    def _why(self, metric: Metric, blocks: Totals, size: np.ndarray) -> np.ndarray:
        above, below = metric.weights(size.shape[1])
        unsampled = (_in_scope(metric, blocks.sample) == 0) & (_in_scope(metric, blocks.open) > 0)
        nothing_below = weigh(blocks.labelled, below - above if metric.odds else below) == 0
        cases = {
            Why.NO_POLARITY: metric.takes_sides and not self.population.sides.polar,
            Why.ONE_CANDIDATE: metric.compares and size.shape[1] < 2,
            Why.EMPTY: _in_scope(metric, own_and_rivals(size)) == 0,
            Why.NO_SAMPLE_HERE if self.design.answered.any() else Why.NO_SAMPLE: unsampled
            & self.needs_sample,
            Why.NOTHING_TO_DIVIDE_BY: nothing_below,
        }
        return np.select(list(cases.values()), list(cases), Why.FINE).astype(np.int8)


def _make_whole(shares: list[np.ndarray]) -> None:
    """Move each label's (..., value, low, high) toward an end of its interval, until the values add up to 1.

    They miss it where a rare label's total had to be raised to its settled count, and in the trend.
    """
    value, low, high = np.moveaxis(np.array(shares)[..., :3], -1, 0)
    excess = value.sum(0) - 1
    room = np.where(excess > 0, value - low, high - value)
    moved = value - np.sign(excess) * room * np.minimum(divide(np.abs(excess), room.sum(0), 0.0), 1)
    for share, own in zip(shares, np.clip(moved, low, high), strict=True):
        share[..., 0] = np.where(np.isnan(own), share[..., 0], own)


def _clustered(cells: Cells) -> np.ndarray:
    """Each domain's squared weights. The parts of one author's voice may all agree, so they count as one."""
    outside = cells.outside.squared if cells.outside else 0
    return cells.total(cells.weight * np.maximum(cells.weight, 1)) + outside


def _in_scope(metric: Metric, blocks: np.ndarray) -> np.ndarray:
    return blocks.sum(-1) if metric.compares else blocks[..., 0]
