"""Which gold a model's scores rest on, and the scores overall and for each target and period."""

from typing import Any

import numpy as np

from training.estimates.periods import first_days, local_days
from training.evaluation import HEADLINES, score
from webapp.db.database import snapshot
from webapp.db.tables.projects import Project
from webapp.models.queries import training_data
from webapp.sampling import strata

SMALLEST_SAMPLE = 10
# The longest span, in days, for which a period is used.
_PERIODS = ((14, "day"), (180, "week"), (np.inf, "month"))

Cases = tuple[np.ndarray, np.ndarray, np.ndarray]


def scoring_plan(
    project: Project, gold: training_data.Gold, settled_ids: np.ndarray
) -> tuple[np.ndarray, dict[str, Any]]:
    """A weight for each gold item, and the basis: "sample", "imported" or "gold" (all of it)."""
    with snapshot():
        design = strata.design(project)
    rows = np.flatnonzero(np.isin(gold.item_ids, design.item_ids[design.in_sample]))
    place = np.searchsorted(design.item_ids, gold.item_ids[rows])
    if design.drawn[place].sum() < SMALLEST_SAMPLE:
        basis = "imported" if gold.imported.any() else "gold"
        return np.ones(len(gold.labels)), {"basis": basis if len(gold.labels) else None, "unsettled": 0}
    _, stratum, sizes = np.unique(design.stratum, return_inverse=True, return_counts=True)
    own = stratum[place]
    weights = np.zeros(len(gold.labels))
    weights[rows] = sizes[own] / np.bincount(own)[own]
    unsettled = design.in_sample & ~np.isin(design.item_ids, settled_ids)
    return weights, {"basis": "sample", "unsettled": int(unsettled.sum())}


def scores(
    project: Project, item_ids: np.ndarray, targets: np.ndarray, cases: Cases, n_labels: int, seed: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The headline scores, and the details. `cases` are gold labels, predicted labels and weights."""
    if not len(item_ids):
        return dict.fromkeys(HEADLINES), {}
    random = np.random.default_rng(seed)
    overall = score(*cases[:2], n_labels, cases[2], random)
    details = {"labels": overall["labels"], "confusion": overall["confusion"]}
    details |= _breakdowns(project, item_ids, targets, cases, n_labels, random)
    return {name: overall[name] for name in HEADLINES}, details


def _breakdowns(
    project: Project,
    item_ids: np.ndarray,
    targets: np.ndarray,
    cases: Cases,
    n_labels: int,
    random: np.random.Generator,
) -> dict[str, Any]:
    """An item's time is that of its first post."""
    days = local_days(training_data.times(item_ids), project.time_zone)
    dated = days[~np.isnat(days)]
    span = int(np.ptp(dated).astype(int)) if len(dated) else 0
    period = next(name for longest, name in _PERIODS if span <= longest)
    starts = np.where(np.isnat(days), "", first_days(days, period).astype(str))

    def parts(names: np.ndarray) -> list[dict[str, Any]]:
        found = []
        for name in sorted(set(names) - {""}):
            truth, predicted, weights = (column[names == name] for column in cases)
            own = score(truth, predicted, n_labels, weights, random)
            found.append({"name": str(name)} | {key: own[key] for key in ("items", *HEADLINES)})
        return found

    return {"targets": parts(targets), "periods": parts(starts), "period": period}
