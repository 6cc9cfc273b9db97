"""The check for drift, which a job makes and stores, and what it says to users."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from training.drift import FEWEST_LABELS, Rate, course, judge
from webapp.db import summaries
from webapp.db.tables.projects import Project
from webapp.drift import queries
from webapp.models import training
from webapp.projects import projects, questions, stamps
from webapp.quality import settling
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress

KIND = "drift"
_REST, _LEAST_REST_SECONDS = 20, 120
_WORDS = {
    "drifting": (
        "The model is wrong on {newest[error]:.0%} of the posts since {since}, "
        "and on {earlier[error]:.0%} of the earlier ones.",
        "Label more, see that the guidelines cover any new topic, and retrain. Until then its labels and "
        "plain counts for those posts are less reliable. Corrected estimates hold, with wider intervals.",
    ),
    "behind": (
        "Labelling has fallen behind the newest posts: too few have labels to tell whether the model "
        "is still right.",
        "Label on. New posts come up first until they have caught up.",
    ),
    "too-few": (
        "There are too few recent labels to tell whether the model's error has risen.",
        f"It takes {FEWEST_LABELS} settled items of the random sample among the newest posts, "
        "and as many among earlier ones. Imported labels count only if they are a random sample of their "
        "import, or nearly all of it.",
    ),
    "steady": (
        "No rise that chance would not explain: the model is wrong on {newest[error]:.0%} of the posts "
        "since {since}, and on {earlier[error]:.0%} of the earlier ones.",
        None,
    ),
    "undated": ("The posts have no dates, so the newest cannot be told from the rest.", None),
    "no-model": ("There is no model to check yet.", None),
}
STATUSES = tuple(_WORDS)


def current(project: Project, progress: Progress | None = None) -> dict[str, Any]:
    """With every vote so far. A request to a large project gets the last check, and asks for the next."""
    if execution.would_slow_clicks(project) and (found := for_page(project)[0]):
        return found
    settling.settle_for_reading(project, progress)
    training.bring_up_to_date(project, progress)
    if summaries.stamp_of(project, KIND) != _stamp(project):
        execution.run_now(KIND, project, progress)
    found = latest(project)
    assert found
    return found


def for_page(project: Project) -> tuple[dict[str, Any] | None, int | None]:
    """The last check, and the job to wait for if there is none or the model has changed since."""
    stored = summaries.get(project, KIND)
    if stored and stored.stamp == _stamp(project):
        return latest(project), None
    running = job_queue.active(project.id, KIND, project.variable.number)
    job_id = running[0].id if running else execution.request(KIND, project)
    return latest(project), None if stored and _is_same_model(project) else job_id


def latest(project: Project) -> dict[str, Any] | None:
    if (stored := summaries.get(project, KIND)) is None:
        return None
    finding, advice = _WORDS[stored.data["status"]]
    since = stored.data["newest"] and _moment(project, stored.data["newest"])
    words = {"finding": finding.format(**stored.data, since=since), "advice": advice}
    return stored.data | words | {"question": project.variable.name, "as_of": stored.made_at}


def warnings(project: Project, every_question: bool = False) -> list[dict[str, Any]]:
    """The stored checks that somebody should act on."""
    parts = questions.every(project) if every_question else questions.parts(project)
    return [
        found | {"variable": part.variable.number}
        for part in parts
        if (found := latest(part)) and found["status"] in ("drifting", "behind")
    ]


def warnings_in_words(project: Project, every_question: bool = False) -> list[str]:
    """For commands, which may have no worker beside them. A large project is checked once for each model."""
    is_small = projects.is_small(project, execution.MANY_VOTES, execution.MANY_ITEMS)
    for part in questions.every(project) if every_question else questions.parts(project):
        if _is_stale(part) and (is_small or not _is_same_model(part)):
            execution.run_now(KIND, part)
    lead = "" if project.codebook.is_plain else "{question}: "
    return [(lead + "{finding} {advice}").format(**each) for each in warnings(project, every_question)]


def is_due(project: Project) -> bool:
    if not _is_stale(project):
        return False
    # A warning should not outlast the model that it was about.
    least = _LEAST_REST_SECONDS * _is_same_model(project)
    return not job_queue.rests(project.id, KIND, _REST, least, variable=project.variable.number)


def refresh(project: Project) -> None:
    """The job's work."""
    stamp, before = _stamp(project), summaries.get(project, KIND)
    found: dict[str, Any] = {"status": "no-model", "newest": None, "earlier": None, "course": []}
    if loaded := queries.load(project):
        labels, times = loaded
        found["status"] = "undated"
        if len(times):
            warned = bool(before and before.data["status"] == "drifting")
            status, newest, earlier = judge(labels, times, warned, len(project.codebook.variables))
            found = {"status": status, "course": [*map(_described, course(labels))]}
            found |= {"newest": newest and _described(newest), "earlier": earlier and _described(earlier)}
    summaries.put(project, KIND, found, stamp)


def _stamp(project: Project) -> str:
    return f"{stamps.of(project, 'changes', 'votes')} {stamps.of(project, 'model')}"


def _is_same_model(project: Project) -> bool:
    return (summaries.stamp_of(project, KIND) or "").partition(" ")[2] == stamps.of(project, "model")


def _is_stale(project: Project) -> bool:
    """Nobody needs a check before there is a model."""
    stored = summaries.stamp_of(project, KIND)
    return stored != _stamp(project) if stored else bool(stamps.of(project, "model"))


def _described(rate: Rate) -> dict[str, Any]:
    shown = {name: getattr(rate, name) for name in ("labels", "first", "last", "error")}
    return shown | dict(zip(("low", "high"), rate.interval, strict=True))


def _moment(project: Project, rate: dict[str, Any]) -> str:
    start = datetime.fromtimestamp(rate["first"], ZoneInfo(project.time_zone))
    is_brief = 0 < rate["last"] - rate["first"] < 2 * 86400
    return start.strftime("%Y-%m-%d %H:%M" if is_brief else "%Y-%m-%d")
