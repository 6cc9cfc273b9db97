"""How far the estimates would move with other annotators like these: a bootstrap over people."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labeling.votes import Votes
from training.estimates.corpus import AS_TOTALS, UNKNOWN, Sides
from training.estimates.estimator import Estimator
from training.estimates.metrics import METRICS
from training.estimates.totals import estimate_totals, leverage

MAX_DRAWS, MIN_DRAWS = 200, 40
VOTES_OVER_ALL_DRAWS = 4_000_000


def resample_annotators(
    estimator: Estimator,
    votes: Votes,
    posterior: Callable[[Votes], np.ndarray],
    sides: Sides,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Each metric's (target, 2) range over the middle 95% of redrawn crowds, for the whole corpus.

    `votes` are numbered like the corpus's items; leave out those on items that a coordinator decided.
    An item that loses all its voters keeps its label. With fewer than two annotators there is no answer.
    """
    items, cells = estimator.corpus.items, estimator.cells()
    pull = np.zeros(len(items.gold))
    pull[cells.item] = leverage(items, estimator.design, cells)
    votes = votes.select(pull[votes.item] > 0)
    people = np.unique(votes.annotator)
    if len(people) < 2:
        return {}
    voted, renumbered = np.unique(votes.item, return_inverse=True)
    votes = replace(votes, item=renumbered, n_items=len(voted))
    settled = items.gold[voted] != UNKNOWN

    def answers(some: Votes) -> np.ndarray:
        chances = posterior(some)
        return np.where(settled[:, None], AS_TOTALS[sides.of(chances.argmax(1))], sides.chances(chances))

    before, best = answers(votes), estimate_totals(items, estimator.design, cells).best[0]
    totals = []
    for _ in range(int(np.clip(VOTES_OVER_ALL_DRAWS // len(votes), MIN_DRAWS, MAX_DRAWS))):
        copies = np.bincount(rng.choice(people, len(people)), minlength=votes.n_annotators)
        redrawn = votes.select(np.repeat(np.arange(len(votes)), copies[votes.annotator]))
        still_voted = np.bincount(redrawn.item, minlength=len(voted)) > 0
        moved = (answers(redrawn) - before) * (pull[voted] * still_voted)[:, None]
        change = [np.bincount(items.target[voted], side, cells.n_targets) for side in moved.T]
        totals.append(np.maximum(best + np.transpose(change), 0))
    return {
        name: np.quantile(metric.of(np.array(totals)), [0.025, 0.975], axis=0).T
        for name, metric in METRICS.items()
    }
