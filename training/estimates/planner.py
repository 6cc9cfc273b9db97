"""How many more sample labels a goal takes, where they are needed most, and what else widens intervals."""

from collections.abc import Sequence

import numpy as np

from labeling import clocks
from labeling.errors import InputError
from training.estimates.cells import Cells
from training.estimates.design import Design
from training.estimates.domains import Domains
from training.estimates.intervals import Z, ratio_variance
from training.estimates.metrics import Metric, divide, own_and_rivals
from training.estimates.outcomes import Outcome
from training.estimates.population import UNKNOWN, Items
from training.estimates.results import GAPS, Estimates, Why
from training.estimates.totals import Totals

DEFAULT_POINTS = 2.0
# From this many evenly spread labels on, today's margin says what one more label is worth.
_TELLING_SAMPLE = 30
# A gap is worth naming once the interval is this much wider than sampling makes it: a twentieth of a point.
_NOTICEABLE = 0.0005
_GAP_NOTES = {
    "unsampled": "Open items from an import that has no random sample yet: {:,}. "
    "Intervals allow for any label on them. Annotators get a sample of them first.",
    "only_skipped": "Sampled items that were only skipped, or wait for an annotator: {:,}. "
    "Intervals allow for any label on them and on items like them, until somebody labels them.",
    "unsettled": "Sampled items that have votes but are not settled: {:,}. "
    "Intervals allow for that doubt, until more votes or a coordinator settle them.",
    "set_aside": "The items that were drawn last, {:,} of them, are left out of the sample because so many "
    "were skipped. They count as soon as somebody else labels those.",
}


class Forecast:
    """What each cell's sample and margin become once its items are sampled at a higher rate.

    Labels go where the sample is thinnest, as they are handed out. The model is taken to get no better.
    """

    def __init__(self, estimates: Estimates) -> None:
        self.size, self.sample = size, sample = np.moveaxis(estimates.by_rate, -1, 0)
        (margin, width), now = _margin_and_width(estimates), _variance_factor(size, sample)
        measured = (margin > 0) & (now > 0) & (sample.sum(1) >= _TELLING_SAMPLE) & ~_is_uneven(size, sample)
        self.least, self.tilt = np.fmin(Z * np.sqrt(estimates.corpus_variance), margin), estimates.tilt
        self.per_item = np.where(
            measured, divide(margin**2 - self.least**2, now), Z**2 * estimates.item_variance
        )
        # However large the sample, those of its items that are still open keep the interval wide.
        _, skipped, self.unsettled, _ = estimates.gaps.T
        self.open_labels = skipped + self.unsettled
        finished = (size == sample).all(1) & (self.open_labels == 0)
        self.least, self.reach = np.where(finished, np.nan_to_num(width / 2), self.least), estimates.reach

    @property
    def narrowest(self) -> np.ndarray:
        """The ± once all that can be labelled is."""
        return np.where(self.reach < 1, np.fmin(self.margin_at(1), 0.5), self.least)

    def labels_at(self, rate: np.ndarray | float) -> np.ndarray:
        return (self._filled_to(rate) - self.sample).sum(1)

    def margin_at(self, rate: np.ndarray | float) -> np.ndarray:
        return np.sqrt(self.least**2 + self.per_item * _variance_factor(self.size, self._filled_to(rate)))

    def rate_beside(self, other: "Forecast", rate: np.ndarray) -> np.ndarray:
        """The rate here by the time that `other` is sampled at `rate`. One of the two has a single cell."""
        return 1 - (1 - rate) ** divide(self.tilt, other.tilt, 1.0)

    def rate_for(self, points: float) -> np.ndarray:
        check_points(points)
        low, high = np.zeros(len(self.size)), np.ones(len(self.size))
        for _ in range(30):
            rate = (low + high) / 2
            enough = self.margin_at(rate) <= points / 100
            low, high = np.where(enough, low, rate), np.where(enough, rate, high)
        return high

    def _filled_to(self, rate: np.ndarray | float) -> np.ndarray:
        return np.maximum(self.sample, np.minimum(rate, self.reach)[..., None] * self.size)


def labels_needed(estimates: Estimates, points: float = DEFAULT_POINTS) -> np.ndarray:
    """For each cell, about how many more sample labels bring its widest interval to ± `points`."""
    forecast = Forecast(estimates)
    more = np.maximum(forecast.labels_at(forecast.rate_for(points)), np.maximum(forecast.open_labels, 1))
    more = np.minimum(roughly(more), forecast.labels_at(1) + forecast.unsettled)
    return np.where(_margin_and_width(estimates)[1] / 2 <= points / 100, 0, more).astype(int)


def check_points(points: float) -> None:
    if not 0.1 <= points <= 50:
        raise InputError("The goal is a number of points from 0.1 to 50.")


def out_of_reach(least: float, points: float, is_working_part: bool) -> str | None:
    """Why no labelling gives ± `points`, if the ± with every item labelled is `least`."""
    if 100 * least <= points:
        return None
    if is_working_part:
        return (
            f"Even with the whole working part labelled, the interval is about ±{100 * least:.1f} points. "
            "Draw more texts from the attached folder, or choose a wider goal."
        )
    return (
        f"The corpus counts as a sample of the wider conversation, so even with every item labelled the "
        f"interval is about ±{100 * least:.1f} points. Import more tweets, or choose a wider goal."
    )


def in_points(points: float) -> str:
    return f"±{points:g} point{'s' * (points != 1)}"


def roughly(count: np.ndarray | float) -> np.ndarray:
    """Rounded up to two significant digits, as befits a forecast."""
    step = 10 ** np.maximum(np.floor(np.log10(np.maximum(count, 1))) - 1, 0)
    return np.ceil(count / step) * step


def widths(estimates: Estimates) -> np.ndarray:
    """Each cell's widest interval. A cell that has items but no estimate for want of labels is 1 wide."""
    _, width = _margin_and_width(estimates)
    unsampled = np.isin(estimates.why, (Why.NO_SAMPLE, Why.NO_SAMPLE_HERE)).any((1, 2))
    return np.where(np.isnan(width), unsampled, width)


def notes(estimates: Estimates) -> list[list[str]]:
    """For each cell, what makes its intervals wider than the size of its sample would suggest."""
    size, sample = np.moveaxis(estimates.by_rate, -1, 0)
    margin, width = _margin_and_width(estimates)
    widened, uneven = width / 2 - margin > _NOTICEABLE, _is_uneven(size * (sample > 0), sample)
    found = []
    for cell, counts in enumerate(estimates.gaps.tolist()):
        named = {gap: count for gap, count in zip(GAPS, counts, strict=True) if count}
        own = [_GAP_NOTES[gap].format(named[gap]) for gap in named if widened[cell] or gap == "set_aside"]
        if uneven[cell]:
            thin = divide(size[cell] * (size[cell] - sample[cell]), sample[cell], 0.0).argmax()
            own.append(
                f"The sample is uneven: {size[cell, thin]:,} items have only {sample[cell, thin]:,} of its "
                "labels, as happens after an import."
            )
        found.append(own)
    return found


def inputs(
    domains: Domains, headlines: Sequence[tuple[Metric, Totals, Outcome]], wider: np.ndarray | None
) -> dict[str, np.ndarray]:
    """The fields of `Estimates` that the planner works from. `wider` are the domains' squared weights."""
    items, design, cells = domains.items, domains.design, domains.cells
    needing = ~design.certain
    drawn = design.answered if items.chance is None else items.chance * needing
    rate = divide(np.bincount(items.stratum, drawn, 1), np.bincount(items.stratum, needing, 1), 1.0)
    by_rate, n_rows = _by_rate(items, design, cells, rate), cells.total(np.ones(len(cells.item))).sum(1)
    chances = 1.0 if items.chance is None else divide(items.chance, rate[items.stratum], 1.0)[cells.item]
    # Much copied items are drawn sooner, which makes up for much of their weight.
    squares = cells.total(cells.weight**2 / clocks.rates(cells.weight, clocks.DEFAULT_FLOOR))
    tilt = divide(cells.total(chances * needing[cells.item]).sum(1), by_rate[..., 0].sum(1), 1.0)
    reach = np.ones(len(n_rows))
    if outside := cells.outside:
        reach = divide(n_rows, n_rows + outside.items.sum(1), 1.0)
        n_rows, squares = n_rows + outside.items.sum(1), squares + outside.squared
        by_rate[..., 0] += _shared_out(outside.items.sum(1), by_rate[..., 0])
    unknown, left = np.zeros((2, len(n_rows)))
    for each in headlines:
        unknown = np.maximum(unknown, _variance(domains.size, squares, *each) * (1 - each[2].explained))
        left = left if wider is None else np.maximum(left, _variance(domains.size, wider, *each))
    return {
        "by_rate": by_rate,
        "gaps": _gaps(items, design, cells),
        "item_variance": divide(unknown, n_rows, 0.0),
        "corpus_variance": left,
        "tilt": tilt,
        "reach": reach,
    }


def _shared_out(outside: np.ndarray, size: np.ndarray) -> np.ndarray:
    """(cell, rate): each cell's items outside the working part go with the rates of those inside it."""
    like = size + 1e-6 * (size.sum(0) + 1e-6)
    ends = np.round(outside[:, None] * like.cumsum(1) / like.sum(1, keepdims=True))
    return np.diff(ends, prepend=0).astype(size.dtype)


def _by_rate(items: Items, design: Design, cells: Cells, rate: np.ndarray) -> np.ndarray:
    """Strata whose rates are within a factor of two go together, to keep it small."""
    stratum = items.stratum
    if design.unsampled.any():  # An addition may have joined a stratum that has a sample.
        stratum, rate = np.where(design.unsampled, len(rate), stratum), np.append(rate, 0)
    rates, group = np.unique(np.floor(np.log2(np.maximum(rate, 1e-9))), return_inverse=True)
    size, sample = (
        cells.count(group[stratum], len(rates), each) for each in (~design.certain, design.answered)
    )
    return np.stack([size, sample], -1)


def _gaps(items: Items, design: Design, cells: Cells) -> np.ndarray:
    marks = [
        design.unsampled,
        design.only_skipped,
        design.answered & (items.gold == UNKNOWN),
        design.set_aside,
    ]
    return cells.count(np.select(marks, range(len(GAPS))), len(GAPS), np.any(marks, axis=0))


def _variance(
    size: np.ndarray, squared_weights: np.ndarray, metric: Metric, totals: Totals, outcome: Outcome
) -> np.ndarray:
    """A headline's, if each item's side were drawn anew by the gold's shares, or else by equal ones."""
    size = size[..., None]
    shares = (totals.settled + 0.5) / (size - totals.open[..., None] + (1 if outcome.complete else 1.5))
    covariance = shares[..., None] * (np.eye(2) - shares[..., None, :])
    covariance *= squared_weights[..., None, None]
    weights = metric.weights(size.shape[1])
    variance = ratio_variance(own_and_rivals(size * shares), own_and_rivals(covariance), *weights)
    return np.fmax.reduce(variance, axis=1, initial=0)


def _margin_and_width(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """Of each cell's widest headline figure: the ± that is due to sampling, and the interval's width."""
    margin, low, high = (
        np.hstack([estimates.read(name, reading) for name in estimates.headlines])
        for reading in ("margin", "low", "high")
    )
    return np.fmax.reduce(margin, axis=1), np.fmax.reduce(high - low, axis=1)


def _variance_factor(size: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The variance that a stratified sample leaves in each cell, as a multiple of one item's."""
    return np.where(size > 0, divide(size * (size - sample), sample, np.inf), 0).sum(1)


def _is_uneven(size: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Whether each cell's sample leaves over twice the variance of an even one of the same size."""
    even = _variance_factor(size.sum(1, keepdims=True), sample.sum(1, keepdims=True))
    return _variance_factor(size, sample) > 2 * even
