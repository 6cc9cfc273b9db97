"""Turning annotators toward the sample.

Only rates change. Within a stratum items are still drawn in their random order, so no estimate is biased.
"""

from typing import Any

import numpy as np

from labeling.errors import InputError
from training.estimates.estimator import Estimator
from training.estimates.planner import widths
from webapp.db.database import writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.estimates import estimates
from webapp.estimates.queries import loading
from webapp.estimates.views import View
from webapp.projects import audit
from webapp.sampling import strata

# The widest third of the cells are sampled at this many times the usual rate.
BOOST = 4.0
LEAST_SHARE = 0.05


def directions(view: View) -> dict[str, str]:
    """The ways to steer that suit this view, with their titles. The first is the present one."""
    found = {"": "As steered now"} if strata.is_steered(view.project) else {}
    found["evenly"] = "Evenly"
    if view.period != "all":
        found[view.period] = f"Toward the widest {'period' if view.period == 'own' else view.period}s"
    if view.results.summary["regions"]:
        found["region"] = "Toward the widest regions"
    return found


def steer(project: Project, actor: Member | None, share: float | None, toward: str | None) -> dict[str, Any]:
    """Set the sample's share of new items, and draw it "evenly" or toward the widest of a period or "region".

    Finding the widest takes the job "steer", whose arguments are returned if it is needed.
    """
    if share is not None and not LEAST_SHARE <= share <= 1:
        raise InputError(f"The random sample's share of new items is from {LEAST_SHARE:.0%} to 100%.")
    if toward and toward not in ("evenly", "region"):
        toward = estimates.choices_of(project).period(toward)
    if toward == "all":
        raise InputError("Steer by region, or by a period such as week.")
    with writing():
        if share is not None and share != project.sample_share:
            project.sample_share = share
            audit.record(project, actor, "settings", f"The random sample gets {share:.0%} of new items.")
        if toward == "evenly" and strata.is_steered(project):
            strata.sample_evenly(project)
            audit.record(project, actor, "settings", "The sample is drawn evenly again.")
    return {"toward": toward, "actor": actor.id if actor else None} if toward and toward != "evenly" else {}


def toward_widest(project: Project, actor: Member | None, toward: str) -> dict[str, Any]:
    """Sample the widest periods or regions faster, in place of any earlier steering."""
    choices = estimates.choices_of(project)
    estimates.catch_up(project)
    population, item_ids, _ = loading.load(project, choices.race)
    estimator = Estimator(population, every_post=choices.every_post)
    cells = estimator.cells(by_region=True) if toward == "region" else estimator.cells(toward)
    if len(cells.period) < 2:
        raise InputError(f"Steering needs two or more {'regions' if toward == 'region' else 'periods'}.")
    table = estimator.estimate(cells)
    wide = widths(table)
    widest = np.lexsort((-table.items.sum(1), -wide))[: -(-np.count_nonzero(wide) // 3)]
    if not len(widest):
        raise InputError("No interval is left to narrow.")
    strata.sample_evenly(project)
    strata.split(project, [item_ids[cells.item[np.isin(cells.domain // cells.n_targets, widest)]]], BOOST)
    names = [period or region or "" for period, region in table.only(np.sort(widest)).places()]
    audit.record(project, actor, "settings", f"The sample is steered toward {', '.join(names[:12])}.")
    return {"cells": names}
