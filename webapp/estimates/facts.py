"""What is said beside the figures: which items they cover, and which model they use."""

from typing import Any

import numpy as np

from training.estimates.estimator import Estimator
from training.estimates.population import UNKNOWN
from training.recipes import recipe_class
from webapp.attaching.coverage import Coverage
from webapp.db.tables.projects import Project
from webapp.models import models
from webapp.models.queries import training_data

# A model is far behind once the gold has grown by this factor, and by this many items.
FAR_BEHIND, LEAST_BEHIND = 1.5, 20


def of_corpus(estimator: Estimator, covers: Coverage | None = None) -> dict[str, Any]:
    counted, posts = estimator.population.items.target >= 0, estimator.population.posts
    times, time = posts.calendar
    rows = np.bincount(
        time, counted[posts.item] * (1 if posts.repeats is None else np.ceil(posts.repeats)), len(times)
    )
    dated = times[(rows > 0) & ~np.isnat(times)]
    days = dated.astype("datetime64[D]")
    undated, left_out = rows[np.isnat(times)].sum(), np.count_nonzero(~counted)
    has_hours = len(np.unique(dated - days)) > 1
    if covers and (outside := estimator.population.outside):
        whole, by_day, sums = outside("all", False), outside("day", False), covers.attachment.sums
        days, has_hours = np.append(days, by_day.period), has_hours or sums["has_hours"]
        undated += whole.posts.weight.sum() - by_day.posts.weight.sum()
        left_out += sums["outside"] - whole.texts.items.sum()
    return of_labelling(estimator) | {
        "covers": covers and covers.note,
        "polar": estimator.population.sides.polar,
        "metrics": estimator.metrics,
        "headlines": estimator.headlines,
        "left_out": int(left_out),
        "undated": int(undated),
        "first_day": str(days.min()) if len(days) else None,
        "last_day": str(days.max()) if len(days) else None,
        "has_hours": has_hours,
    }


def of_labelling(estimator: Estimator) -> dict[str, Any]:
    """The facts that clicks change."""
    items, design = estimator.population.items, estimator.design
    counted = items.target >= 0
    settled = items.gold != UNKNOWN
    marked = {
        "items": counted,
        "settled": settled,
        "sample": design.answered,
        "unsettled": design.answered & ~settled,
        "only_skipped": design.only_skipped,
        "unsampled": design.unsampled,
    }
    counts = {name: int(np.count_nonzero(flags & counted)) for name, flags in marked.items()}
    if outside := estimator.population.outside:
        counts["items"] += int(outside("all", False).texts.items.sum())
    return counts | {"needs_sample": estimator.needs_sample}


def of_model(project: Project, covers: Coverage | None = None) -> dict[str, Any]:
    """The model whose predictions the sample corrects, and whether the gold has left it behind."""
    gold = training_data.gold_state(project).items
    if covers and covers.is_whole:
        own = covers.attachment.sums["model"]
        found = {"model": own.get("number"), "recipe": own.get("recipe"), "model_gold": own.get("gold")}
        return found | {"gold": gold, "behind": False, "note": "", "covers": covers.note}
    return _of_model_in_use(project, gold) | {"covers": covers and covers.note}


def _of_model_in_use(project: Project, gold: int) -> dict[str, Any]:
    if not (model := models.active(project)):
        note = "No model is in use, so the figures rest on the labels alone."
        return {
            "model": None,
            "recipe": None,
            "model_gold": None,
            "gold": gold,
            "behind": False,
            "note": note,
        }
    then = model.facts.get("gold", 0)
    behind = gold >= max(FAR_BEHIND * then, then + LEAST_BEHIND)
    # Asked last, because a recipe is slow to import.
    behind = behind and (recipe := recipe_class(model.recipe)).needs_labels and then < recipe.most_labels
    note = f"The figures use model {model.number} ({model.recipe}), made with {then:,} settled labels."
    if behind:
        note += f" There are now {gold:,}. The intervals still hold, but a new model may narrow them."
    found = {"model": model.number, "recipe": model.recipe, "model_gold": then, "gold": gold}
    return found | {"behind": behind, "note": note}
