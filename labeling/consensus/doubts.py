"""Gold that a classifier disagrees with. The classifier only points; a person decides."""

import numpy as np

from labeling.arrays import Floats, Ints

# The model's own choice must be this much likelier than the gold.
MIN_MARGIN = 0.2


def most_doubted(gold: Ints, probabilities: Floats) -> Ints:
    """Row numbers, most doubted first. Predictions must come from models that did not train on their row."""
    margin = probabilities.max(axis=1) - probabilities[np.arange(len(gold)), gold]
    order = np.argsort(-margin, kind="stable")
    return order[margin[order] >= MIN_MARGIN]
