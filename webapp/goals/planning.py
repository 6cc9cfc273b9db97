"""What a narrower interval takes, in labels, clicks and hours."""

from typing import Any

import numpy as np

from training.estimates.planner import Forecast, labels_needed, notes, out_of_reach, widths
from training.estimates.results import Estimates
from webapp.corpus import working_part
from webapp.db.tables.projects import Project
from webapp.estimates import stored_estimates
from webapp.estimates.estimates import Choices
from webapp.goals import effort


def plan(project: Project, table: Estimates, choices: Choices, points: float) -> list[dict[str, Any]]:
    whole = table.only(np.isnat(table.period) & (table.region < 0))
    if not len(whole.period):
        whole = stored_estimates.table(project, "all", choices, regions=False)
    return rows(project, table, whole, points, choices)


def rows(
    project: Project, table: Estimates, whole: Estimates, points: float, choices: Choices | None = None
) -> list[dict[str, Any]]:
    """For each cell, the labels that ± `points` takes, and the whole study's clicks until it has them."""
    labels, cells, everything = labels_needed(table, points), Forecast(table), Forecast(whole)
    cost, is_drawn = effort.measure(project, choices), working_part.in_use(project) is not None
    in_all = everything.labels_at(everything.rate_beside(cells, cells.rate_for(points)))
    # Not from `labels`: those are rounded up, and the goal's clicks would then be fewer than these.
    in_all = np.ceil(np.maximum(in_all, np.maximum(cells.open_labels, 1))) * (labels > 0)
    clicks = [cost.clicks_for(each) for each in in_all]
    columns = {
        "items": table.items.sum(1).tolist(),
        "sample": table.sample.sum(1).tolist(),
        "width": widths(table).tolist(),
        "more_labels": labels.tolist(),
        "more_clicks": clicks,
        "work_hours": [cost.hours_for(each) for each in clicks],
        "notes": notes(table),
        "problem": [
            out_of_reach(each, points, is_drawn) if table.items[cell].any() else _why_empty(table, cell)
            for cell, each in enumerate(np.minimum(cells.narrowest, widths(table) / 2))
        ],
    }
    return [
        {"period": period, "region": region} | {name: values[cell] for name, values in columns.items()}
        for cell, (period, region) in enumerate(table.places())
    ]


def _why_empty(table: Estimates, cell: int) -> str:
    return next(table.only(slice(cell, cell + 1)).rows(table.headlines))["reason"]
