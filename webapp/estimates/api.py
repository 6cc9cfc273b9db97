"""Estimates, leads and steering."""

from typing import Any

from flask import g

from training.estimates import countings
from training.estimates.metrics import KINDS, chosen
from training.estimates.results import FIGURES
from webapp.estimates import estimates, facts, missed_hours, steering, stored_estimates, views
from webapp.estimates.estimates import Choices
from webapp.runner import execution
from webapp.runner.api import JOB, describe
from webapp.web import by_question
from webapp.web.routing import Parameter, endpoint

_PLACE = {"period": str | None, "region": str | None}
_ESTIMATE = {
    "metric": KINDS,
    **_PLACE,
    "target": str | None,
    **dict.fromkeys(FIGURES, float | None),
    "items": int,
    "sample": int,
    **dict.fromkeys(("reason", "label", "group"), str | None),
    "gap_hours?": float,
}
_LEAD = {"period": str | None, "target": str, "over": str, "lead": float, "low": float, "high": float}
_CHOICES = {"race": [str], "every_post": bool, "own_dates": str | None, "wider": bool, "per_author": bool}
_COUNTING: dict[str, Parameter] = {
    "period": Parameter(
        "all (the default), hour, day, week, half-month, month, own, or first days separated by commas.",
        str,
        "all",
    ),
    "race": Parameter("A candidate in the race; repeat it for each. The saved race unless given.", [str], ()),
    "every_post": Parameter("1 counts every post, 0 each distinct text. As saved unless given.", bool),
    "per_author": Parameter("1 gives each author one voice. As saved unless given.", bool),
    "where": Parameter("Only the posts with COL=VALUE or COL!=VALUE; it may be repeated.", [str], ()),
    "wider": Parameter(
        "1 treats the corpus as a sample of the wider conversation. As saved unless given.", bool
    ),
}
TABLE_QUERY = _COUNTING | {"regions": Parameter("0 leaves out the rows by region.", bool, True)}
_METRIC = {"metric": Parameter(f"Only this one of {', '.join(KINDS)}; it may be repeated.", [str], ())}


@endpoint(
    "GET",
    "/projects/<project>/estimates",
    "researcher",
    returns=[_ESTIMATE],
    query=_COUNTING
    | _METRIC
    | {
        "regions": Parameter("0 leaves out the rows by region, as does `by` unless this is 1.", bool),
        "by": Parameter(
            "Adds rows for each value of this column of the posts, or each answer to this question."
        ),
    },
)
@by_question.takes_several
def list_estimates() -> list[dict[str, Any]]:
    """Every metric by period, region, group and target, as `tagvote estimate --json` prints them."""
    metrics, regions = g.query["metric"] or estimates.metrics_for(g.project)[0], g.query["regions"]
    regions = not g.query["by"] if regions is None else regions
    choices = asked_choices()
    table = stored_estimates.table(g.project, g.query["period"], choices, regions, metrics)
    return list(missed_hours.marked(g.project, choices.period(g.query["period"]), table.rows(metrics)))


@endpoint(
    "GET",
    "/projects/<project>/estimates/countings",
    "researcher",
    returns={"notes": [str], "rows": [{"counting": tuple(countings.TITLES)} | _ESTIMATE]},
    query={name: each for name, each in _COUNTING.items() if name != "period"} | _METRIC,
)
@by_question.takes_several
def compare_countings() -> dict[str, Any]:
    """The whole time's figures by text, by post and by author, with a note where they disagree."""
    choices = asked_choices()
    tables = stored_estimates.Asked(g.project, choices, compares=True).countings(g.query["metric"])
    metrics = chosen(g.query["metric"], tables["text"].metrics) or tables["text"].headlines
    notes = countings.disagreements(tables, choices.counting, metrics)
    return {"notes": notes, "rows": views.counted_rows(tables, metrics)}


@endpoint(
    "GET",
    "/projects/<project>/estimates/model",
    "researcher",
    returns=dict.fromkeys(("model", "model_gold"), int | None)
    | {"recipe": str | None, "gold": int, "behind": bool, "note": str, "covers": str | None},
    query=_COUNTING | {"by": Parameter("As for the estimates.")},
)
def estimate_model() -> dict[str, Any]:
    """The model that the estimates use, whether it is far behind the gold, and what they cover."""
    choices = asked_choices()
    return facts.of_model(
        g.project, choices.for_period(choices.period(g.query["period"])).coverage(g.project)
    )


@endpoint("GET", "/projects/<project>/estimates/leads", "researcher", returns=[_LEAD], query=_COUNTING)
def list_leads() -> list[dict[str, Any]]:
    """Each candidate's lead in voting intention over each one behind."""
    return stored_estimates.Asked(g.project, asked_choices()).leads(g.query["period"])


@endpoint(
    "GET",
    "/projects/<project>/estimates/annotators",
    "researcher",
    returns=[{"metric": str, "target": str | None, "low": float | None, "high": float | None}],
)
def annotator_ranges() -> list[dict[str, Any]]:
    """How far each figure for the whole corpus moves when the annotators are resampled."""
    return stored_estimates.annotator_ranges(g.project)


@endpoint(
    "POST",
    "/projects/<project>/estimates/steering",
    "coordinator",
    body={"sample_share?": float, "purpose?": str, "toward?": str},
    returns={"sample_share": float, "purpose": str, "job": (JOB, None)},
)
def steer_sample() -> dict[str, Any]:
    """Set the purpose and plain random share; draw `evenly`, or toward the widest `region`, or `week`."""
    arguments = steering.steer(g.project, g.member, *map(g.body.get, ("sample_share", "toward", "purpose")))
    job = describe(execution.request("steer", g.project, **arguments)) if arguments else None
    return {"sample_share": g.project.sample_share, "purpose": g.project.purpose, "job": job}


@endpoint("GET", "/projects/<project>/estimates/choices", "researcher", returns=_CHOICES)
def estimate_choices() -> dict[str, Any]:
    """Who is in the race, what is counted, and the project's own periods."""
    saved = estimates.choices_of(g.project)
    return {name: getattr(saved, name) for name in _CHOICES} | {
        "race": [target.name for target in saved.race]
    }


@endpoint(
    "PATCH",
    "/projects/<project>/estimates/choices",
    "coordinator",
    body={f"{key}?": shape for key, shape in _CHOICES.items()},
    returns=_CHOICES,
)
def change_estimate_choices() -> dict[str, Any]:
    """Change any of those choices."""
    ways = ("every_post", "per_author")
    replaced = dict.fromkeys(ways, False) if any(map(g.body.get, ways)) else {}
    estimates.save_choices(g.project, g.member, **(estimate_choices() | replaced | g.body))
    return estimate_choices()


def asked_choices() -> Choices:
    asked = {name: g.query.get(name) for name in ("race", "every_post", "wider", "per_author", "by", "where")}
    return estimates.choices_of(g.project, **asked)
