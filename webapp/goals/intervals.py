"""How wide a goal's intervals are, were and will be. A job stores that, so that pages only read it."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from sqlalchemy import case, select

from labeling.errors import InputError
from training.estimates import stopping
from training.estimates.cells import Cells
from training.estimates.planner import DEFAULT_POINTS
from training.estimates.population import UNKNOWN
from webapp.db import summaries
from webapp.db.scanning import scan
from webapp.db.tables.labelling import Vote
from webapp.db.tables.projects import Project
from webapp.estimates import estimates
from webapp.estimates.queries import loading
from webapp.estimates.wide_intervals import why_wide
from webapp.goals import effort, goals
from webapp.goals.goals import Goal
from webapp.projects import projects, stamps
from webapp.quality import settling
from webapp.runner import execution, job_queue

KIND = "goal"
# Below these sizes the job fits in a page load, and needs no worker.
QUICK_VOTES, QUICK_ITEMS = 10_000, 20_000
_REST_PER_SECOND_OF_WORK, _LEAST_REST_SECONDS = 5, 5
# The chart keeps a measured point when the clicks have grown this much. Where it has no point that near to
# one of these shares of the clicks, that point is worked out afterwards.
_GROWTH = 1.3
_PAST_SHARES = (0, 0.15, 0.3, 0.5, 0.75)


def watched(goal: Goal | None) -> Goal:
    """The intervals to follow: the goal's own, or else those of the whole corpus."""
    return replace(goal, stop=False) if goal and goal.points else Goal(DEFAULT_POINTS)


def current(project: Project) -> summaries.Stored | None:
    clicks = stamps.clicks_between(summaries.stamp_of(project, KIND), _stamp(project, goals.of(project)))
    if not settling.may_lag(project, clicks):
        execution.run_now(KIND, project)
    return _stored(project)


def soon(project: Project) -> summaries.Stored | None:
    """Current for a small project. A large one gets the last figures, if any, and a worker updates them."""
    if projects.is_small(project, QUICK_VOTES, QUICK_ITEMS):
        return current(project)
    stored = _stored(project)
    if (not stored and not job_queue.rests(project.id, KIND, 0)) or is_due(project):
        execution.request(KIND, project)
    return stored


def is_due(project: Project) -> bool:
    resting = job_queue.rests(project.id, KIND, _REST_PER_SECOND_OF_WORK, least=_LEAST_REST_SECONDS)
    return not resting and not _is_current(project)


def refresh(project: Project) -> None:
    """The job's work."""
    settling.settle(project)
    goal = goals.of(project)
    stamp, clicks = _stamp(project, goal), effort.clicks_so_far(project)
    try:
        each = (_measure(part, watched(goal), clicks) for part in goals.measured(project, goal))
        figures = max(each, key=lambda own: (not own["met"], own["more_labels"], own["margin"]))
    except InputError as error:
        figures = {"problem": str(error)}
    summaries.put(project, KIND, figures | {"goal": asdict(watched(goal)), "clicks": clicks}, stamp)
    if goal and goal.points and figures.get("met"):
        goals.stop_if_asked(project, goal)


def _stamp(project: Project, goal: Goal | None) -> str:
    models = " ".join(stamps.of(part, "model") for part in goals.measured(project, goal))
    return f"{stamps.of(project, 'changes', 'votes')}.{models} {goal!r} {project.status}"


def _is_current(project: Project) -> bool:
    return summaries.stamp_of(project, KIND) == _stamp(project, goals.of(project))


def _stored(project: Project) -> summaries.Stored | None:
    """However old, but never of another goal."""
    stored = summaries.get(project, KIND)
    return stored if stored and stored.data["goal"] == asdict(watched(goals.of(project))) else None


def _measure(project: Project, goal: Goal, clicks: int) -> dict[str, Any]:
    choices = estimates.choices_of(project).for_period(goal.period)
    loaded = estimates.load(project, choices)
    estimator = choices.estimator(loaded.population)
    if not (loaded.population.items.target >= 0).any():
        raise InputError("No tweet is about anybody in the race, so there is no interval yet.")
    cells = estimator.cells(goal.period, by_region=goal.regions)
    if not len(cells.period):
        lacking = ["a date in these periods"] * (goal.period != "all") + ["a region"] * goal.regions
        raise InputError(f"No post has {' and '.join(lacking)}. Choose a goal for the whole corpus.")
    every_cell = estimator.estimate(cells)
    judged = stopping.judged_cells(every_cell)
    table, whole = every_cell.only(judged), estimator.estimate(estimator.cells()) if goal.cell else every_cell
    outlook = stopping.look_ahead(table, whole, goal.points or DEFAULT_POINTS)

    race = [each.id for each in choices.race]
    basis = repr(
        (
            stamps.of(project, "corpus"),
            race,
            choices.counting,
            choices.wider,
            goal.period,
            goal.regions,
            project.variable.number,
        )
    )
    past = _measured_before(project, basis, clicks)
    wanted = {int(share * clicks) for share in _PAST_SHARES} - {clicks}
    if gaps := [each for each in wanted if not any(at / _GROWTH <= each <= at * _GROWTH for at, _ in past)]:
        past += _replayed(project, choices, loaded, cells, judged, gaps)
    return asdict(outlook) | {
        "past": sorted(past),
        "basis": basis,
        "met": outlook.cells_met == len(judged),
        "cells": len(judged),
        "cells_left_out": int((every_cell.items.sum(1) > 0).sum()) - len(judged),
        "notes": why_wide(whole),
    }


def _measured_before(project: Project, basis: str, clicks: int) -> list[tuple[int, float]]:
    """Earlier clicks and margins, as long as they are of the same intervals."""
    before = summaries.get(project.whole, KIND)
    if not before or before.data.get("basis") != basis:
        return []
    past, then = [(at, margin) for at, margin in before.data["past"]], before.data["clicks"]
    if not past or then > _GROWTH * past[-1][0]:
        past.append((then, before.data["margin"]))
    return [point for point in past if point[0] < clicks]


def _replayed(
    project: Project,
    choices: estimates.Choices,
    loaded: loading.Loaded,
    cells: Cells,
    judged: np.ndarray,
    moments: list[int],
) -> list[tuple[int, float]]:
    """For each of these numbers of clicks, the ± that the items labelled by then give with today's model."""
    population, item_ids = loaded.population, loaded.item_ids
    clicked = case((Vote.stream == "imported", 0), else_=1)
    own = {"project_id": project.id, "variable": project.variable.number}
    _, item, by_click = scan(select(Vote.id, Vote.item_id, clicked).filter_by(**own))
    touched, first = np.unique(item, return_index=True)
    # An item that came with votes was there before any click.
    at_click = (np.cumsum(by_click) * by_click)[first]
    found, never = [], ~np.isin(item_ids, touched) & (population.items.gold == UNKNOWN)
    for clicks in moments:
        later = np.isin(item_ids, touched[at_click > clicks]) | never
        then = replace(population, items=stopping.without(population.items, later))
        table = choices.estimator(then).estimate(cells).only(judged)
        found.append((clicks, float(stopping.margins(table).max())))
    return found
