"""A report that stands alone: one HTML file with its figures and its methods."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from flask import has_request_context, render_template
from markupsafe import Markup

from training.estimates.metrics import METRICS
from training.estimates.results import GAPS
from webapp.attaching import describing
from webapp.authors.publishing import Anonymiser
from webapp.corpus import working_part
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.drift import drift
from webapp.estimates import stored_estimates
from webapp.estimates.views import View
from webapp.exclusions import exclusions
from webapp.maps import maps
from webapp.models import models, sources
from webapp.polls.comparisons import Published
from webapp.projects import questions, seeds
from webapp.quality import crowd_reports
from webapp.reports import charts, funnel
from webapp.runner.registry import Progress

# Asking the recipes themselves would load scikit-learn into the server.
RULES = ("brazil", "keywords")
WITH_LEXICON = ("auto", "brazil", "encoder", "finetune", "tass", "tass-5", "tass-10")
_PERIOD_LENGTHS = {
    "hour": "A period is one hour.",
    "day": "A period is one day.",
    "week": "A period is one week, from Monday to Sunday.",
    "half-month": "A period is a half-month: the 1st to the 15th, or the 16th to the month's end.",
    "month": "A period is one calendar month.",
}


def write(project: Project, options: Mapping[str, str], progress: Progress | None = None) -> str:
    """It names no annotator or author and quotes no post, so it can be passed on."""
    about = [_facts(own, options, progress) for own in questions.parts(project)]
    return render_template("reports/report.html", about=about, sections=_sections)


def _sections(facts: dict[str, Any], names: Sequence[str]) -> Markup:
    return Markup(render_template("reports/sections.html", names=names, **facts))


def _facts(project: Project, options: Mapping[str, str], progress: Progress | None) -> dict[str, Any]:
    view = View.of(project, stored_estimates.current(project, progress), options)
    look = {"start": options.get("start") or ""}
    drawn = {
        name: b64encode(charts.draw(view, name, "svg", look)).decode() for name in charts.available(view)
    }
    published = Published.of(project, view.results)
    summary, model = view.results.summary, models.active(project)
    counts = funnel.of_items(project, summary["targets"], view.region, summary["every_post"])
    comparison = published.comparison(view.period, rescale=view.rescale)
    return {
        "project": project,
        "view": view,
        "facts": summary | (_in_region(view, counts) if view.region else {}),
        "charts": drawn,
        "map": maps.beside(view, look["start"]),
        "metrics": METRICS,
        "comparison": comparison,
        "rescaled": published.comparison(view.period, rescale=True) if _falls_short(comparison) else None,
        "correlations": published.correlation_rows(),
        "left_out": exclusions.left_out(project),
        "crowd": crowd_reports.progress(project),
        "agreement": crowd_reports.stored_summary(project, "agreement").data,
        "model": model,
        "classifier": model and _classifier(model),
        "drift": drift.warnings(project),
        "imports": funnel.of_imports(project),
        "funnel": counts,
        "folder": describing.describe(project, False) if working_part.in_use(project) else None,
        "period_length": _period_length(view),
        "version": version("tagvote"),
        "seed": seeds.of(project),
        "sources": sources.scored(project, progress, may_lag=has_request_context())["sources"],
        "without_authors": lambda text: Anonymiser(project).text(text),
        "made": datetime.fromtimestamp(view.results.made_at, UTC).strftime("%Y-%m-%d %H:%M UTC"),
    }


def _in_region(view: View, counts: funnel.Funnel) -> dict[str, int]:
    """The region's own figures for those of the summary."""
    gaps = dict(zip(GAPS, view.whole.gaps.sum(0).astype(int).tolist(), strict=True))
    return gaps | {
        "items": counts.total.items,
        "settled": counts.total.settled,
        "sample": int(view.whole.sample.sum()),
    }


def _falls_short(comparison: dict[str, Any]) -> bool:
    """Whether a poll leaves more than its rounding to answers outside the race."""
    return any(0 < sum(each["shares"].values()) < 0.985 for each in comparison["sources"])


def _classifier(model: Model) -> dict[str, Any]:
    choices = model.details.get("choices", {})
    weights = {"encoder": model.facts.get("encoder"), "transformer": choices.get("transformer")}
    paths = {part: PurePath(name) for part, name in weights.items() if name}
    return {
        "is_rule": model.recipe in RULES,
        "lexicon": len(model.parameters["lexicon"]) if model.recipe in WITH_LEXICON else None,
        # A folder's path says nothing to a reader, and something about the server.
        **{part: path.name if path.is_absolute() else str(path) for part, path in paths.items()},
    }


def _period_length(view: View) -> str:
    starts = view.results.periods[view.period].replace(",", ", ")
    return _PERIOD_LENGTHS.get(view.period, f"The periods begin on {starts}, and the last runs to the end.")
