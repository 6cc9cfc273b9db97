"""How many more sample labels a goal takes, and where they are needed most."""

import math

import numpy as np

from labeling.errors import InputError
from training.estimates.metrics import headline
from training.estimates.results import Estimates, Why

DEFAULT_POINTS = 2.0
# Before there is a sample: ±1 / sqrt(n) holds for any share, and about half of all items take no side.
_MARGIN_OF_ONE_LABEL = math.sqrt(2)


def labels_needed(estimates: Estimates, points: float = DEFAULT_POINTS) -> np.ndarray:
    """For each cell, about how many more sample labels bring its widest interval to ± `points`.

    The variance falls with 1 / sample - 1 / items. The model is taken to stay as good as it is.
    """
    if not 0.1 <= points <= 50:
        raise InputError("The goal is a number of points from 0.1 to 50.")
    if (estimates.why == Why.NO_POLARITY).any():
        raise InputError("No label is marked as positive or negative, so there is no estimate to plan for.")
    size, sample = estimates.items.sum(1), estimates.sample.sum(1)
    margin = np.fmax.reduce(estimates.read(headline(len(estimates.targets)).name, "margin"), axis=1)
    measured = ~np.isnan(margin) & (sample > 0) & (sample < size)
    unexplored = np.where(measured, 1 / np.maximum(sample, 1) - 1 / np.maximum(size, 1), 1.0)
    per_label = np.where(measured, margin**2 / unexplored, _MARGIN_OF_ONE_LABEL**2)
    wanted = per_label / ((points / 100) ** 2 + per_label / np.maximum(size, 1))
    more = np.where(margin <= points / 100, 0, np.maximum(wanted - sample, 0))
    # Two significant digits: it is a forecast.
    step = 10 ** np.maximum(np.floor(np.log10(np.maximum(more, 1))) - 1, 0)
    return np.minimum(np.ceil(more / step) * step, size - sample).astype(int)


def widths(estimates: Estimates) -> np.ndarray:
    """Each cell's widest interval. A cell that has items but no estimate for want of labels is 1 wide."""
    name = headline(len(estimates.targets)).name
    width = np.fmax.reduce(estimates.read(name, "high") - estimates.read(name, "low"), axis=1)
    unsampled = np.isin(estimates.why, (Why.NO_SAMPLE, Why.NO_SAMPLE_HERE)).any((1, 2))
    return np.where(np.isnan(width), unsampled, width)
