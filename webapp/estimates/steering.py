"""Tilting the draw: toward a purpose, and toward the widest cells. The chances stay known."""

from typing import Any

import numpy as np

from labeling.errors import InputError
from training.estimates.planner import widths
from training.estimates.stopping import judged_cells
from training.strategies import purpose_name
from webapp.db.database import db, writing
from webapp.db.tables.goals import StoredGoal
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.estimates import estimates
from webapp.estimates.views import View
from webapp.projects import audit, projects
from webapp.sampling import stream

BOOST = stream.BOOST
LEAST_SHARE = 0.05


def directions(view: View) -> dict[str, str]:
    """The ways to steer that suit this view, with their titles. The first is the present one."""
    found = {"": "As steered now"} if stream.is_steered(view.project) else {}
    found["evenly"] = "Evenly"
    if view.period != "all":
        found[view.period] = f"Toward the widest {'period' if view.period == 'own' else view.period}s"
    if view.results.summary["regions"]:
        found["region"] = "Toward the widest regions"
    return found


def steer(
    project: Project,
    actor: Member | None,
    share: float | None,
    toward: str | None,
    purpose: str | None = None,
) -> dict[str, Any]:
    """Set the purpose and the plain random share. Draw "evenly" or toward the widest period or "region".

    Finding the widest takes the job "steer", whose arguments are returned if it is needed.
    """
    if share is not None and not LEAST_SHARE <= share <= 1:
        raise InputError(f"The plain random share of new items is from {LEAST_SHARE:.0%} to 100%.")
    if toward and toward not in ("evenly", "region"):
        toward = estimates.choices_of(project).period(toward)
    if toward == "all":
        raise InputError("Steer by region, or by a period such as week.")
    purpose = purpose and purpose_name(purpose)
    with writing():
        if share is not None and share != project.sample_share:
            project.sample_share = share
            projects.touch(project)
            audit.record(project, actor, "settings", f"{share:.0%} of new items are plain random.")
        if purpose and purpose != project.purpose:
            project.purpose = purpose
            projects.touch(project)
            audit.record(project, actor, "settings", f"The study's purpose is now “{purpose}”.")
    if toward == "evenly" and stream.is_steered(project):
        stream.line_up(project, steered=np.zeros(0, np.int64))
        audit.record(project, actor, "settings", "The sample is drawn evenly again.")
    stream.follow_choices(project)
    return {"toward": toward, "actor": actor.id if actor else None} if toward and toward != "evenly" else {}


def toward_widest(project: Project, actor: Member | None, toward: str) -> dict[str, Any]:
    """Sample the widest periods or regions faster, in place of any earlier steering."""
    choices = estimates.choices_of(project)
    estimates.catch_up(project)
    loaded = estimates.load(project, choices if toward == "region" else choices.for_period(toward))
    estimator, item_ids = choices.estimator(loaded.population), loaded.item_ids
    cells = estimator.cells(by_region=True) if toward == "region" else estimator.cells(toward)
    if len(cells.period) < 2:
        raise InputError(f"Steering needs two or more {'regions' if toward == 'region' else 'periods'}.")
    table = estimator.estimate(cells)
    wide, goal = widths(table), db.session.get(StoredGoal, project.id)
    if goal and (goal.regions if toward == "region" else goal.period == toward):
        wide *= np.isin(range(len(wide)), judged_cells(table))  # the goal leaves out the smallest
    widest = np.lexsort((-table.items.sum(1), -wide))[: -(-np.count_nonzero(wide) // 3)]
    if not len(widest):
        raise InputError("No interval is left to narrow.")
    stream.line_up(project, steered=item_ids[cells.item[np.isin(cells.domain // cells.n_targets, widest)]])
    names = [period or region or "" for period, region in table.only(np.sort(widest)).places()]
    audit.record(project, actor, "settings", f"The sample is steered toward {', '.join(names[:12])}.")
    return {"cells": names}
