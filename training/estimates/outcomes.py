"""The labels seen as two sides, and how far the sample bears out the model's chances of them.

Every metric is a ratio of two sides' totals. For most, those are the positive and the negative labels. For a
label's share they are that label and all the others. Only the few labelled items are looked at here.
"""

from dataclasses import dataclass

import numpy as np

from labeling.arrays import renumbered, take_rows
from training.estimates.design import Design
from training.estimates.metrics import divide
from training.estimates.population import AS_TOTALS, NEITHER, UNKNOWN, Population, Sides

MAX_SLOPE = 10.0


@dataclass(frozen=True)
class Outcome:
    """The arrays are (n, 2), with a row for each of `Design.labelled`."""

    sides: Sides
    complete: bool  # every item takes one of the two sides
    answer: np.ndarray  # gold, else the vote posterior
    likeliest: np.ndarray  # `answer`, all on its likeliest side
    predicted: np.ndarray  # the model's chances as it gives them, or NaN
    fitted: np.ndarray  # the model's chances less their mean, times `slope`
    slope: np.ndarray  # (2,): how far the sample bears them out
    foresight: float  # the share of the model's squared errors that follows its own doubt
    explained: float  # the share of the labels' variance that the model accounts for


class Outcomes:
    def __init__(self, population: Population, design: Design) -> None:
        self.population, items, rows = population, population.items, design.labelled
        modelled = ~np.isnan(items.predicted[:, 0])
        # Measured from the mean, so that an item which the model has not seen is an average one.
        self.centred = np.zeros_like(items.predicted, order="F")
        self.mean = np.array([own[modelled].mean() if modelled.any() else 0 for own in items.predicted.T])
        for centred, own, mean in zip(self.centred.T, items.predicted.T, self.mean, strict=True):
            np.subtract(own, mean, out=centred, where=modelled)
        self._gold, n_labels = items.gold[rows], items.predicted.shape[1]
        self._answer = take_rows(np.eye(n_labels + 1, n_labels), self._gold)
        self._undecided = np.flatnonzero(self._gold == UNKNOWN)
        self._answer[self._undecided] = items.posterior[rows[self._undecided]]
        self._predicted, self._centred = take_rows(items.predicted, rows), take_rows(self.centred, rows)
        self._scored = np.flatnonzero((design.answered & modelled)[rows])
        self._target = items.target[rows[self._scored]]
        self._made: dict[tuple[int, ...], Outcome] = {}

    def of(self, sides: Sides) -> Outcome:
        if sides.by_label not in self._made:
            self._made[sides.by_label] = self._make(sides)
        return self._made[sides.by_label]

    def _make(self, sides: Sides) -> Outcome:
        population, rows = self.population, self._scored
        answer, predicted = sides.chances(self._answer), sides.chances(self._predicted)
        likeliest, chances = sides.of(self._gold), answer[self._undecided]
        likeliest[self._undecided] = np.column_stack([chances, 1 - chances.sum(1)]).argmax(1)
        slope, explained = _regress(self._target, predicted[rows], answer[rows])
        if sides.by_label != population.sides.by_label:
            # One slope for all labels makes their shares add up to one.
            common, _ = _regress(self._target, self._predicted[rows], self._answer[rows], pooled=True)
            slope = common.repeat(2)
        return Outcome(
            sides,
            complete=bool(population.labels) and not population.partial and NEITHER not in sides.by_label,
            answer=answer,
            likeliest=take_rows(AS_TOTALS, likeliest),
            predicted=predicted,
            fitted=sides.chances(self._centred) * slope,
            slope=slope,
            foresight=_foresight(predicted[rows], answer[rows]),
            explained=explained,
        )


def _regress(
    target: np.ndarray, predicted: np.ndarray, answer: np.ndarray, pooled: bool = False
) -> tuple[np.ndarray, float]:
    """Each column's slope on the model's chance of it, within targets. A slope that may be luck is 0."""
    rows = np.flatnonzero(target >= 0)
    target = renumbered(target[rows])[1]
    sizes = np.bincount(target)
    freedom = len(rows) - len(sizes) - 1
    if freedom < 10:
        return np.zeros(1 if pooled else 2), 0.0

    def centred(values: np.ndarray) -> np.ndarray:
        means = np.stack([np.bincount(target, column) / sizes for column in values.T], 1)
        return (values - take_rows(means, target)).reshape(-1, 1 if pooled else 2)

    x, y = centred(take_rows(predicted, rows)), centred(take_rows(answer, rows))
    xx, xy, yy = (x * x).sum(0), np.maximum((x * y).sum(0), 0), (y * y).sum(0)
    explained = divide(xy**2, xx * yy, 0.0)
    # James-Stein shrinkage by 1 - 4 / t squared: nothing below two standard errors.
    trust = np.clip(1 - divide(4 * (1 - explained), freedom * explained, 1.0), 0, 1)
    return np.minimum(trust * divide(xy, xx, 0.0), MAX_SLOPE), float((trust * explained).max())


def _foresight(predicted: np.ndarray, answer: np.ndarray) -> float:
    doubt, squares = (predicted * (1 - predicted)).sum(1), ((answer - predicted) ** 2).sum(1)
    if len(answer) < 30 or doubt.std() < 1e-6 or not squares.any():
        return 0.0
    slope = np.cov(doubt, squares)[0, 1] / doubt.var(ddof=1)
    return float(np.clip(slope * doubt.mean() / squares.mean(), 0, 1))
