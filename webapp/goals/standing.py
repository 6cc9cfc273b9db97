"""Where a study stands against its goal, and what is left in clicks and hours."""

import math
from typing import Any

import numpy as np

from training.estimates.planner import DEFAULT_POINTS, out_of_reach
from webapp.corpus import corpus, working_part
from webapp.db.tables.projects import Project
from webapp.goals import effort, goals, intervals
from webapp.goals.effort import Effort
from webapp.goals.goals import Goal
from webapp.quality import crowd_reports, settling

# With no goal set, a study that is this near to the end is taken to be labelling every item.
FEW_VOTES = 10_000


def current(project: Project) -> dict[str, Any]:
    settling.settle_for_reading(project)
    return against_goal(project, _votes_left(project), wait=True)


def soon(project: Project) -> dict[str, Any] | None:
    """For a page. None while a large project is being settled for the first time."""
    return against_goal(project, _votes_left(project), wait=False) if settling.settle_soon(project) else None


def _votes_left(project: Project) -> int:
    return crowd_reports.progress(project)["votes_left"]


def against_goal(project: Project, votes_left: int, wait: bool) -> dict[str, Any]:
    """For the project's goal, or a suggested one. Unless told to wait, a large project's ± may be older."""
    chosen = goals.of(project)
    goal = chosen or (Goal() if votes_left <= FEW_VOTES else Goal(DEFAULT_POINTS))
    stored = None
    if goal.kind != "items":
        stored = intervals.current(project) if wait else intervals.soon(project)
        # The job may just have paused the project.
        chosen = goals.of(project)
        goal = chosen or goal
    figures, clicks = stored.data if stored else {}, effort.clicks_so_far(project)
    cost = effort.measure(project)

    problem = _problem(project, goal, figures, clicks, votes_left)
    more = None if problem else _clicks_to_go(goal, figures, cost, clicks, votes_left)
    per_second = cost.pace.votes_per_second * cost.clicks_per_vote
    course = _course(figures, cost, clicks + more) if "margin" in figures and more is not None else {}
    return {
        "kind": goal.kind,
        "title": str(goal),
        "suggested": chosen is None,
        **vars(goal),
        "met": more == 0,
        "problem": problem,
        "clicks_done": clicks,
        "more_clicks": more,
        "clicks_per_label": round(cost.clicks_per_label, 2),
        "work_hours": None if more is None else cost.hours_for(more),
        "seconds_per_click": cost.pace.seconds_per_click,
        "seconds": more / per_second if more is not None and per_second else None,
        "margin": _points(figures["margin"]) if "margin" in figures else None,
        "past": course.get("past", []),
        "ahead": course.get("ahead", []),
        **{
            name: figures.get(name, 0) if goal.cell else 0
            for name in ("cells", "cells_met", "cells_left_out")
        },
        "notes": figures.get("notes", []),
        "as_of": stored.made_at if stored else None,
    }


def _clicks_to_go(
    goal: Goal, figures: dict[str, Any], cost: Effort, clicks: int, votes_left: int
) -> int | None:
    """None while the intervals are not known."""
    every_item = round(votes_left * cost.clicks_per_vote)
    if goal.clicks:
        return min(max(goal.clicks - clicks, 0), every_item)
    if not goal.points:
        return every_item
    if "margin" not in figures:
        return None
    # In a large project the figures are some clicks old.
    then = cost.clicks_for(figures["more_labels"])
    return max(then - (clicks - figures["clicks"]), min(then, 1))


def _problem(
    project: Project, goal: Goal, figures: dict[str, Any], clicks: int, votes_left: int
) -> str | None:
    """Why no number of clicks would meet the goal."""
    if not votes_left and not corpus.live_items(project):
        return "There are no tweets yet, so there is no forecast."
    if goal.clicks and goal.clicks > clicks and not votes_left:
        return "No item wants another vote, so the rest of the budget is not needed."
    if not goal.points or figures.get("met"):
        return None
    if "margin" not in figures:
        return figures.get("problem")
    undecided = "No item wants another vote. Only decisions in Review can narrow the interval now."
    is_drawn = working_part.in_use(project) is not None
    return out_of_reach(figures["least"], goal.points, is_drawn) or (None if votes_left else undecided)


def _course(figures: dict[str, Any], cost: Effort, end: int) -> dict[str, list[dict[str, float]]]:
    """The ± at some numbers of clicks: up to now, and as forecast from now to `end`."""
    now, margin = figures["clicks"], figures["margin"]
    labels, margins = np.array([(0, margin), *figures["ahead"]]).T
    clicks = now + np.sign(labels) * cost.clicks_owed + labels * cost.clicks_per_label
    ahead = [(at, each) for at, each in zip(clicks, margins, strict=True) if at < end]
    ahead += [(end, np.interp(end, clicks, margins))] if end > now else []
    return {
        name: [{"clicks": round(at), "margin": _points(each)} for at, each in pairs]
        for name, pairs in (("past", [*figures["past"], (now, margin)]), ("ahead", ahead))
    }


def _points(share: float) -> float:
    """Rounded up, so that an interval never reads as narrow enough before it is."""
    return math.ceil(10_000 * share) / 100


def remarks(standing: dict[str, Any]) -> list[str]:
    """What the figures alone would not explain."""
    if not (more := standing["more_clicks"]):
        return []
    if standing["points"] and standing["margin"] <= standing["points"]:
        return ["The interval is narrow enough, but rests on so few labels that this may be luck."]
    if standing["clicks"] and standing["clicks_done"] + more < standing["clicks"]:
        return ["Every item should be labelled before the budget is spent."]
    if standing["clicks"] and standing["ahead"]:
        return [f"The budget should give ±{standing['ahead'][-1]['margin']:.1f} points."]
    return []


def in_words(standing: dict[str, Any]) -> list[str]:
    """For the commands."""
    lines = [f"{'No goal is set. Suggested' if standing['suggested'] else 'Goal'}: {standing['title']}."]
    if standing["margin"] is not None and standing["margin"] < 50:
        lines.append(f"The widest interval is ±{math.ceil(10 * standing['margin']) / 10:.1f} points.")
    if standing["cells"]:
        lines.append("Periods or regions that meet it: {cells_met:,} of {cells:,}.".format(**standing))
    if standing["met"]:
        lines.append("It is met.")
    elif standing["more_clicks"] is not None:
        lines.append(f"About {work_in_words(standing['more_clicks'], standing['work_hours'])}.")
    lines += remarks(standing)
    if standing["stop"]:
        lines.append("Labelling pauses when the goal is met.")
    return [*lines, *filter(None, [standing["problem"]])]


def work_in_words(clicks: int, hours: float) -> str:
    time = f"{hours:,.1f} hours" if hours >= 1.5 else f"{max(round(60 * hours), 1)} min"
    return f"{clicks:,} more clicks, or {time} of work"
