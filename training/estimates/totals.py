"""The survey regression estimator of each domain's positive and negative totals.

Sampled items count as labelled. The rest count as the model predicts, plus the model's mean error on the
domain's sample (Särndal, Swensson and Wretman 1992; prediction-powered inference in Angelopoulos et al.
2023). Each error is weighted by the odds against its item's being drawn. Labels from outside the sample
correct nothing. They only bound what the totals can be.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from labeling.arrays import take_rows
from training.estimates.cells import Cells
from training.estimates.design import Design
from training.estimates.metrics import divide
from training.estimates.population import NEITHER, UNKNOWN, Items

# Seeing no error does not mean that there is none, so each domain's variance counts imagined errors of
# every kind. A better model needs more of them: its few errors are all the variance there is.
IMAGINED_ERRORS = 0.1
IMAGINED_MODEL_ERRORS = 1.5
_ONE_ERROR_OF_EACH_KIND = np.array([[2.0, -1.0], [-1.0, 2.0]])
# A thin domain leans on its target's overall error as much as on this many labels of its own.
BORROWED_LABELS = 1.0


@dataclass(frozen=True)
class Totals:
    """Arrays over (cell, target). All of them add up over targets. A last axis of 2 is the side."""

    best: np.ndarray  # the estimate
    direct: np.ndarray  # the same, without leaning on other cells
    decided: np.ndarray  # `direct`, if every unsettled sample item went to its likeliest side
    smoothed: np.ndarray  # `direct`, moved off zero by imagined labels
    covariance: np.ndarray  # (2, 2)
    shortfall: np.ndarray  # (2, 2): what `covariance` misses because errors are measured from their own mean
    unseen: np.ndarray  # the weight of the items about which the sample says nothing
    seen: np.ndarray  # `direct` without them
    settled: np.ndarray
    open: np.ndarray  # the weight of the items that are not settled
    labelled: np.ndarray  # items known or likely to take each side
    sample: np.ndarray  # sample items with gold or votes

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Totals":
        return Totals(*(change(getattr(self, field.name)) for field in fields(self)))


def estimate_totals(items: Items, design: Design, cells: Cells) -> Totals:
    def weight_and_sum(marked: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(marked[cells.item])
        weight, values = cells.weight[rows], take_rows(values, cells.item[rows])
        return cells.total(weight, rows), cells.total(weight[:, None] * values, rows)

    by_gold = cells.weight_by_sides(items.gold, items.guess).sum(-1)
    settled, open_weight = by_gold[..., :NEITHER], by_gold[..., UNKNOWN]
    _, known = weight_and_sum(design.answered | design.certain, design.answer)
    rest, rest_fitted = weight_and_sum(design.rest, design.fitted)
    missing, missing_fitted = weight_and_sum(design.only_skipped | design.unsampled, design.fitted)

    sample = _Sample(design, cells)
    size = sample.effective_size(rest)
    overall = sample.overall_error()
    error = np.where((size > 0)[..., None], sample.mean(sample.error), overall)
    borrowed = error + (overall - error) * (BORROWED_LABELS / (size + BORROWED_LABELS))[..., None]

    def feasible(totals: np.ndarray) -> np.ndarray:
        extra = np.maximum(totals - settled, 0)
        return settled + extra * np.minimum(divide(open_weight, extra.sum(-1), 1.0), 1)[..., None]

    def corrected(mean_error: np.ndarray) -> np.ndarray:
        return known + rest_fitted + missing_fitted + (rest + missing)[..., None] * mean_error

    # Skipped items stand for their share of the rest too, so nothing is known of that share either.
    skipped_share = np.where(size > 0, sample.share_skipped(), 1.0)
    extrapolated = rest * (1 - skipped_share)
    seen = known + (rest_fitted + rest[..., None] * error) * (1 - skipped_share)[..., None]
    direct = feasible(corrected(error))
    undecided = take_rows(design.likeliest, sample.item) - sample.answer
    shift = cells.total(sample.weight[:, None] * undecided, sample.rows)
    shift += extrapolated[..., None] * sample.mean(undecided)

    imagined = IMAGINED_ERRORS + IMAGINED_MODEL_ERRORS * design.explained**4
    scatter = size[..., None, None] * sample.spread(error)
    # One item's worth of scatter, from all domains together. With no data it is that of three equal sides.
    typical = (scatter.sum((0, 1)) + _ONE_ERROR_OF_EACH_KIND / 9) / (np.maximum(size - 1, 0).sum() + 1)
    # `scale` turns the scatter of the sample into the variance of a total. Unsettled votes add `doubt`.
    scale = divide(extrapolated**2, size, 0.0) + sample.rest_squared * (1 - skipped_share)
    scale /= np.maximum(size, 1)
    doubt = cells.total(sample.weight[:, None, None] ** 2 * sample.doubt, sample.rows)
    likely = np.flatnonzero(((items.gold != UNKNOWN) | design.answered)[cells.item])
    return Totals(
        best=feasible(corrected(borrowed)),
        direct=direct,
        decided=feasible(corrected(error) + shift),
        smoothed=direct + (IMAGINED_ERRORS * 2 * divide(extrapolated, size, 0.0))[..., None],
        covariance=scale[..., None, None] * (scatter + imagined * _ONE_ERROR_OF_EACH_KIND) + doubt,
        shortfall=scale[..., None, None] * typical,
        unseen=missing + rest - extrapolated,
        seen=np.maximum(seen, 0),
        settled=settled,
        open=open_weight,
        labelled=cells.total(take_rows(design.likeliest, cells.item[likely]), likely),
        sample=cells.total(np.ones(len(sample.rows)), sample.rows),
    )


def leverage(items: Items, design: Design, cells: Cells) -> np.ndarray:
    """For each row of `cells`, how far its domain's totals move when the item changes sides."""
    is_open = cells.total(cells.weight * (items.gold == UNKNOWN)[cells.item]).ravel()[cells.domain] > 0
    stands_for = cells.weight * (design.stands_for * design.answered)[cells.item]
    rest = cells.total(cells.weight * (~design.answered & ~design.certain)[cells.item])
    extrapolated = stands_for * divide(rest, cells.total(stands_for), 0.0).ravel()[cells.domain]
    own = cells.weight * (design.answered | design.certain)[cells.item]
    return np.where(is_open, own + extrapolated, cells.weight)


class _Sample:
    """The rows of `cells` whose items were sampled and answered."""

    def __init__(self, design: Design, cells: Cells) -> None:
        self.design, self.cells = design, cells
        self.rows = np.flatnonzero(design.answered[cells.item])
        self.item = cells.item[self.rows]
        self.weight = cells.weight[self.rows]
        # How much of the rest each sampled item stands for, and the sum of that in each domain.
        self.represents = self.weight * design.stands_for[self.item]
        self.represented = cells.total(self.represents, self.rows)
        self.answer = take_rows(design.answer, self.item)
        self.error = self.answer - take_rows(design.fitted, self.item)
        # The variance of an unsettled item's side, given its votes.
        self.doubt = _covariance(self.answer)
        self.rest_rows = np.flatnonzero(design.rest[cells.item])
        self.rest_squared = cells.total(cells.weight[self.rest_rows] ** 2, self.rest_rows)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return divide(
            self.cells.total(self.represents[:, None] * values, self.rows), self.represented[..., None], 0.0
        )

    def overall_error(self) -> np.ndarray:
        """Each target's mean error over all cells, or everyone's for a target without a sample."""
        represented = self.represented.sum(0)[:, None]
        errors = self.cells.total(self.represents[:, None] * self.error, self.rows).sum(0)
        pooled = self.error.mean(0) if len(self.rows) else 0.0
        return np.where(represented > 0, divide(errors, represented), pooled)

    def share_skipped(self) -> np.ndarray:
        cells, design = self.cells, self.design
        rows = np.flatnonzero(design.only_skipped[cells.item])
        skipped = cells.total(cells.weight[rows] * design.stands_for[cells.item[rows]], rows)
        return divide(skipped, skipped + self.represented, 0.0)

    def effective_size(self, rest: np.ndarray) -> np.ndarray:
        """Kish's effective sample size.

        A domain's sample may lack a thinly sampled stratum or a much copied item altogether, and then looks
        more even than it is. So it is given no more credit than the design leads one to expect.
        """
        cells, rows = self.cells, self.rest_rows
        stands_for = self.design.stands_for[cells.item[rows]]
        observed = divide(self.represented**2, cells.total(self.represents**2, self.rows), 0.0)
        expected = divide(rest**2, cells.total(stands_for * cells.weight[rows] ** 2, rows), np.inf)
        surplus = divide(cells.total(self.represents > 0, self.rows), cells.total(1 / stands_for, rows), 1.0)
        # `surplus` is how many more items the domain's sample has than its rates would give it.
        return np.minimum(observed, expected * np.maximum(surplus, 1))

    def spread(self, mean_error: np.ndarray) -> np.ndarray:
        """The covariance of one item's error."""
        off = self.error - take_rows(mean_error.reshape(-1, 2), self.cells.domain[self.rows])
        squares = off[:, :, None] * off[:, None, :] + self.doubt
        evenly = np.sign(self.represents)

        def mean_of(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
            sums = self.cells.total(weights[:, None, None] * values, self.rows)
            return divide(sums, self.cells.total(weights, self.rows)[..., None, None], 0.0)

        def size(covariance: np.ndarray) -> np.ndarray:
            return np.einsum("...ii", covariance)[..., None, None]

        weighted, plain = mean_of(squares, self.represents**2), mean_of(squares, evenly)
        # A few heavy items decide the weighted one, and make it far too small if they happen to agree. The
        # plain one is steadier. But items are heavy where the model is sure, so it is moved by the model's
        # doubt, as far as the sample bears that out.
        doubt = _covariance(np.nan_to_num(take_rows(self.design.predicted, self.item), nan=1 / 3))
        shift = divide(size(plain), size(mean_of(doubt, evenly)), 0.0) * mean_of(doubt, self.represents**2)
        steady = plain + self.design.foresight * (shift - plain) * (size(shift) > 0)
        return np.where(size(weighted) < size(steady) * (1 - 1e-9), steady, weighted)


def _covariance(chances: np.ndarray) -> np.ndarray:
    """Of an item's side, from its (n, 2) chances."""
    return chances[:, :, None] * (np.eye(2) - chances[:, None, :])
