"""What each domain holds, added up once for all metrics. They then need only the few labelled items."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from training.estimates.cells import Cells
from training.estimates.design import Design
from training.estimates.metrics import divide
from training.estimates.outcomes import Outcomes
from training.estimates.outside import Mass
from training.estimates.population import UNKNOWN, Items, Sides


class Domains:
    """Arrays are (cell, target, ...). In `labelled` and its parts, items are places in `Design.labelled`."""

    def __init__(self, items: Items, design: Design, outcomes: Outcomes, cells: Cells) -> None:
        self.items, self.design, self.cells, centred = items, design, cells, outcomes.centred
        numbers, is_open = design.labelled, items.gold == UNKNOWN
        place = np.full(len(is_open), -1, np.int32)
        place[numbers] = np.arange(len(numbers))
        labelled = cells.of_items(place >= 0)
        self.labelled = labelled = replace(labelled, item=place[labelled.item])
        self.sample = sample = labelled.of_items(design.answered[numbers])
        self.known = labelled.of_items((design.answered | design.certain)[numbers])
        self.likely = labelled.of_items((design.answered | ~is_open)[numbers])

        self.size, self.n_sample = cells.total(cells.weight), sample.total(np.ones(len(sample.item)))
        settled, n_labels = labelled.of_items(~is_open[numbers]), centred.shape[1]
        self._by_gold = settled.weight_by(items.gold[numbers], n_labels)
        self._settled_by_guess = settled.weight_by(items.guess[numbers], n_labels)
        self._open = replace(cells, weight=cells.weight * is_open[cells.item])
        self._open_by_guess = self._open.weight_by(items.guess, n_labels)
        self.open = self._open_by_guess.sum(-1)

        rest, missing = cells.of_items(design.rest), cells.of_items(design.only_skipped | design.unsampled)
        self.rest, self.missing = rest.total(rest.weight), missing.total(missing.weight)
        self.rest_centred, self.missing_centred = rest.weighted(centred), missing.weighted(centred)
        stands_for, squares = design.stands_for[rest.item], rest.weight**2
        self.rest_squared, self.rest_uneven = rest.total(squares), rest.total(stands_for * squares)
        self._expected_draws = rest.total(1 / stands_for)
        if cells.outside:
            self._add(cells.outside, outcomes.mean)

        # How much of the rest each sampled item stands for, and the sum of that in each domain.
        self.represents = sample.weight * design.stands_for[numbers[sample.item]]
        self.represented = sample.total(self.represents)
        self.kish = divide(self.represented**2, sample.total(self.represents**2), 0.0)
        skipped = missing.weighted(design.stands_for[:, None])[..., 0]
        self.share_skipped = divide(skipped, skipped + self.represented, 0.0)

    def _add(self, outside: Mass, mean: np.ndarray) -> None:
        """The items outside the working part join the rest. Their odds are those of their like inside it."""
        assert self.items.expansion is not None
        self.size, self.open, self.rest = (
            each + outside.weight for each in (self.size, self.open, self.rest)
        )
        self._open_by_guess = self._open_by_guess + outside.by_guess
        scored = outside.weight - outside.by_guess[..., UNKNOWN]
        self.rest_centred = self.rest_centred + outside.predicted - scored[..., None] * mean
        self.rest_squared = self.rest_squared + outside.squared

        like = self.cells.of_items((self.items.expansion > 1) & ~self.design.unsampled)
        others, odds = self.items.expansion[like.item] - 1, self.design.stands_for[like.item]

        def typical(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
            above, below = like.total(weights * values), like.total(weights)
            return np.where(below > 0, divide(above, below), divide(above.sum(), below.sum(), 0.0))

        self.rest_uneven = self.rest_uneven + outside.squared * typical(odds, others * like.weight**2)
        self._expected_draws = self._expected_draws + outside.items * typical(1 / odds, others)

    def counts(self, sides: Sides) -> list[np.ndarray]:
        """(cell, target, side) counts: of gold or else the model's label, of gold, and of the model's."""
        parts = self._by_gold, self._settled_by_guess, self._open_by_guess
        gold, checked, guessed = (sides.chances(each[..., :-2]) for each in parts)
        return [gold + guessed, gold, checked + guessed]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of values with a row for each of the sample's, weighted by what those stand for."""
        return divide(self.sample.total(self.represents[:, None] * values), self.represented[..., None], 0.0)

    @cached_property
    def open_squared(self) -> np.ndarray:
        return self._open.total(self._open.weight**2) + (
            self.cells.outside.squared if self.cells.outside else 0
        )

    @cached_property
    def effective_size(self) -> np.ndarray:
        """Kish's effective sample size.

        A domain's sample may lack a thinly sampled stratum or a much copied item altogether, and then looks
        more even than it is. So it is given no more credit than the design leads one to expect.
        """
        expected = divide(self.rest**2, self.rest_uneven, np.inf)
        if self.cells.counting == "author":
            # A flood of copies has few voices, so the heavy items that the sample lacks are taken to err
            # independently, which `rest_squared` allows for. Only uneven chances then count against it.
            rest = self.cells.of_items(self.design.rest)
            n_items, odds = rest.total(np.ones(len(rest.item))), rest.total(self.design.stands_for[rest.item])
            expected = np.maximum(expected, divide(n_items**2, odds, np.inf))
        # How many more items the domain's sample has than its rates would give it.
        surplus = divide(self.sample.total(self.represents > 0), self._expected_draws, 1.0)
        return np.minimum(self.kish, expected * np.maximum(surplus, 1))
