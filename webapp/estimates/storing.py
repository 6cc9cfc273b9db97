"""The job that works out and stores every table that the pages show."""

import secrets

import numpy as np

from training.estimates import countings
from training.estimates.annotators import resample_annotators
from training.estimates.cells import TooManyCells
from training.estimates.metrics import METRICS
from training.estimates.periods import PERIODS
from training.estimates.population import Sides
from webapp.db import blobs, summaries
from webapp.db.tables.projects import Project
from webapp.estimates import estimates, facts
from webapp.estimates.queries import loading
from webapp.estimates.stored_estimates import FORMAT, IN_FULL, KIND, days_spanned, latest, part_name, stamp
from webapp.projects import stamps
from webapp.runner.registry import Progress

# Targets times cells. A larger breakdown is left to the command line and the API.
MAX_STORED_DOMAINS = 50_000
# Hours are stored for a corpus of up to this many days.
MAX_DAYS_BY_HOUR = 14


def refresh(project: Project, progress: Progress) -> None:
    estimates.catch_up(project)
    basis, state = stamps.of(project, "changes", "model"), stamp(project)
    choices, before = estimates.choices_of(project), latest(project)
    if before and before.stamp == state:
        return
    progress(0.1, "Reading the corpus")
    population, item_ids, rare_regions, _ = estimates.load(project, choices, with_authors=True)
    estimator = choices.estimator(population)
    covers = choices.coverage(project)
    found = facts.of_corpus(estimator, covers)
    periods = {name: name for name in (PERIODS if found["first_day"] else ("all",))}
    if not found["has_hours"] or days_spanned(found) >= MAX_DAYS_BY_HOUR:
        periods.pop("hour", None)
    periods |= {"own": choices.own_dates} if choices.own_dates and found["first_day"] else {}
    folder, parts = f"{project.own(KIND)}/{secrets.token_hex(8)}/", []
    usual = [name for name in estimator.metrics if name in (*METRICS, *estimator.headlines)]
    for done, (name, period) in enumerate(periods.items()):
        progress(0.3 + 0.6 * done / len(periods), "Estimating")
        for by_region in (False, True) if population.regions else (False,):
            try:
                cells = estimator.cells(period, by_region=by_region)
            except TooManyCells:
                continue
            if len(cells.period) and len(cells.period) * cells.n_targets <= MAX_STORED_DOMAINS:
                parts.append(part_name(name, by_region))
                in_full = estimator.estimate(cells, estimator.metrics)
                blobs.put(project.id, folder + parts[-1], in_full.with_metrics(usual).to_bytes())
                blobs.put(project.id, folder + parts[-1] + IN_FULL, in_full.to_bytes())
    compared = countings.side_by_side(estimator, estimator.metrics)
    for counting, whole in compared.items():
        blobs.put(project.id, folder + counting, whole.to_bytes())

    progress(0.9, "Resampling annotators")
    votes, crowd = loading.votes_on(project, item_ids)
    sides, places = Sides(project.labels), list(loading.labels_of(project))
    ranges = resample_annotators(estimator, votes, crowd, sides, np.random.default_rng(0), places)
    summary = found | {
        "format": FORMAT,
        "basis": basis,
        "folder": folder,
        "parts": parts,
        "periods": {name: period for name, period in periods.items() if name in parts},
        "targets": population.targets,
        "regions": population.regions,
        "rare_regions": rare_regions,
        "every_post": choices.every_post,
        "counting": choices.counting,
        "countings": list(compared),
        "model": facts.of_model(project, covers),
        "wider": choices.wider,
        "leads": estimator.leads(),
        "annotators": {metric: each.tolist() for metric, each in ranges.items()},
    }
    summaries.put(project, KIND, summary, state)
    # A page that is loading just now may still read the previous results.
    kept = (folder, before.summary["folder"] if before else folder)
    for name in blobs.names(project.id, f"{project.own(KIND)}/"):
        if not name.startswith(kept):
            blobs.delete(project.id, name)
