"""How each annotator's work moves over time, in stretches of equally many votes."""

from typing import NamedTuple

import numpy as np

from labeling.arrays import Floats, Ints, places_within
from labeling.quality.pace import median_times
from labeling.quality.review import Review
from labeling.votes import Votes

STRETCHES = 10
MIN_STRETCH = 20


class Timeline(NamedTuple):
    """A row per annotator and a column per stretch. Stretches not yet reached have no votes."""

    votes: Ints
    shared: Ints
    agreed: Floats
    median_ms: Floats


def measure_timeline(votes: Votes, ms: Floats, review: Review) -> Timeline:
    who, size = votes.annotator.astype(np.intp), votes.n_annotators * STRETCHES
    load = np.bincount(who)[who]
    stretch = who * STRETCHES + places_within(who) * np.clip(load // MIN_STRETCH, 1, STRETCHES) // load
    shared = stretch[review.shared]
    cast, compared = (np.bincount(part, minlength=size) for part in (stretch, shared))
    agreed = np.bincount(shared, review.answers.matches(), size).round(2)
    rows = (cast, compared, agreed, median_times(stretch, ms, size)[0])
    return Timeline._make(row.reshape(-1, STRETCHES) for row in rows)
