"""What a narrower interval takes."""

from typing import Any

from training.estimates.planner import labels_needed, notes, widths
from training.estimates.results import Estimates


def plan(table: Estimates, points: float) -> list[dict[str, Any]]:
    """For each cell, about how many more sample labels give ± `points`."""
    columns = {
        "items": table.items.sum(1).tolist(),
        "sample": table.sample.sum(1).tolist(),
        "width": widths(table).tolist(),
        "more_labels": labels_needed(table, points).tolist(),
        "notes": notes(table),
    }
    return [
        {"period": period, "region": region} | {name: values[cell] for name, values in columns.items()}
        for cell, (period, region) in enumerate(table.places())
    ]
