"""Asking for models, and reading them. The work itself is in `cycle`."""

import time
from typing import Any

from labeling.errors import InputError
from training.recipes import DEFAULT_RECIPE, recipe_name
from training.strategies import strategy_name
from webapp.corpus import corpus
from webapp.db.tables.models import Model
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Job
from webapp.errors import Conflict, TooMany
from webapp.models import models
from webapp.models.queries import predictions
from webapp.projects import audit, stamps
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress

MAX_SEED = 2**31 - 1
MAX_TRIED_TEXT = 5000
_MOST_WAITING = 20
_FAILURE_SHOWN_SECONDS = 24 * 3600


def request(
    project: Project, actor: Member | None, recipe: str | None = None, seed: int = 0, use: bool = True
) -> int:
    """Queue a training, by default with the recipe in use. Without `use`, the model is only for comparing."""
    name = recipe_name(recipe) if recipe else recipe_in_use(project)
    job_id = _queue("train", project, recipe=name, seed=seed, use=use)
    if use:
        _cancel_automatic(project)
    audit.record(project, actor, "model", f"Asked for a model of the recipe {name}.")
    return job_id


def train_now(
    project: Project,
    recipe: str = DEFAULT_RECIPE,
    seed: int = 0,
    use: bool = True,
    progress: Progress | None = None,
    with_encoder: bool = True,
) -> dict[str, Any]:
    options = {"recipe": recipe_name(recipe), "seed": seed, "use": use, "with_encoder": with_encoder}
    if use:
        _cancel_automatic(project)
    trained = execution.run_now("train", project, progress, **options)
    model = models.numbered(project, trained["model"])
    audit.record(project, None, "model", f"Trained model {model.number} of the recipe {model.recipe}.")
    return describe_fully(project, model)


def restore_now(project: Project, number: int, progress: Progress | None = None) -> None:
    model = models.numbered(project, number)
    _cancel_automatic(project)
    execution.run_now("rank", project, progress, model=model.number)
    audit.record(project, None, "model", f"Put model {number} in use.")


def request_restore(project: Project, actor: Member | None, number: int) -> int:
    job_id = _queue("rank", project, model=models.numbered(project, number).number)
    _cancel_automatic(project)
    audit.record(project, actor, "model", f"Put model {number} in use.")
    return job_id


def request_try(
    project: Project, number: int, text: str, target: str | None = None, context: str | None = None
) -> int:
    if not 0 < len(text.strip()) <= MAX_TRIED_TEXT or not _storable(text):
        raise InputError(f"Type a text of 1 to {MAX_TRIED_TEXT:,} characters.")
    context = (context or "").strip()
    if len(context) > MAX_TRIED_TEXT or not _storable(context):
        raise InputError(f"The quoted or parent text may have up to {MAX_TRIED_TEXT:,} characters.")
    if target and target not in corpus.aliases_by_name(project):
        raise InputError("The target is not one of this project's.")
    model = models.numbered(project, number).number
    return _queue("try-text", project, model=model, text=text.strip(), target=target or "", context=context)


def change_settings(project: Project, actor: Member | None, automatic: bool, strategy: str) -> None:
    strategy = strategy_name(strategy)
    changed = strategy != models.settings_of(project).strategy
    models.change_settings(project, automatic=automatic, strategy=strategy)
    retraining = "automatic" if automatic else "on demand"
    audit.record(project, actor, "settings", f"Retraining is {retraining}, and the strategy is {strategy}.")
    if changed and models.active(project.whole):
        execution.request("rank", project.whole, anew=True)


def bring_up_to_date(project: Project, progress: Progress | None = None) -> None:
    """Predict the corpus now if items came or went since the last time, or if predictions are damaged."""
    if lags_corpus(project):
        execution.run_now("rank", project, progress)
    if models.active(project) and predictions.load(project) is None:
        execution.run_now("rank", project, progress)


def lags_corpus(project: Project) -> bool:
    """Whether items came or went since the model in use predicted them."""
    model = models.active(project)
    return model is not None and model.corpus != stamps.of(project, "corpus")


def recipe_in_use(project: Project) -> str:
    model = models.active(project)
    return model.recipe if model else DEFAULT_RECIPE


def model_in_use(project: Project) -> Model:
    model = models.active(project)
    if model is None:
        raise Conflict(f"{project.name} has no model yet. Train one first.")
    return model


def numbered_or_in_use(project: Project, number: int | None) -> Model:
    return models.numbered(project, number) if number else model_in_use(project)


def in_progress(project: Project) -> list[Job]:
    active = job_queue.active(project.id, variable=project.variable.number)
    return [job for job in active if job.kind in ("train", "rank") and not job.cancel_requested]


def recent_failure(project: Project) -> str | None:
    """Why the last training or ranking failed, if it did."""
    jobs = filter(
        None, (job_queue.latest(project.id, kind, project.variable.number) for kind in ("train", "rank"))
    )
    last = max(jobs, key=lambda job: job.id, default=None)
    if last and last.status == "failed" and (last.finished_at or 0) > time.time() - _FAILURE_SHOWN_SECONDS:
        return last.message
    return None


def tried_text(project: Project, number: int, job_id: int) -> Job | None:
    """The job that `request_try` gave for this model. Any other id gives None."""
    job = job_queue.get(job_id) if 0 < job_id < 2**53 else None
    ours = job and (job.project_id, job.kind, job.arguments.get("model")) == (project.id, "try-text", number)
    return job if ours else None


def listed(project: Project, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
    return [describe(model) for model in models.newest_first(project, limit, offset)]


def compared(project: Project, numbers: list[int]) -> list[dict[str, Any]]:
    """The models with these numbers, or else the newest of each recipe."""
    if numbers:
        chosen = [models.numbered(project, number) for number in dict.fromkeys(numbers)]
    else:
        chosen = list({model.recipe: model for model in reversed(models.newest_first(project))}.values())
    return [describe_fully(project, model) for model in chosen]


def describe(model: Model) -> dict[str, Any]:
    columns = ("recipe", "seed", "active", "automatic", "created_at")
    own = {name: getattr(model, name) for name in columns}
    return {"model": model.number, **own, "weighted": False, "sources": [], **model.facts}


def describe_fully(project: Project, model: Model) -> dict[str, Any]:
    """Details are stored by label position, and get the labels' present names here."""
    details: dict[str, Any] = {"labels": [], "confusion": [], "targets": [], "periods": []}
    details |= {"period": None, "curve": None}
    details |= model.details
    details.pop("chart", None)  # Release 0.1 stored the curve as a picture too.
    stored = details["labels"]
    words = details.pop("words", None) or [[]] * len(stored)
    details["labels"] = [
        {"label": label.name, "title": label.title, **scores, "words": own}
        for label, scores, own in zip(project.labels, stored, words, strict=False)
    ]
    return describe(model) | details


def _queue(kind: str, project: Project, **arguments: Any) -> int:
    if len(job_queue.active(project.id, kind)) >= _MOST_WAITING:
        raise TooMany(f"{_MOST_WAITING} such requests are waiting already. Is a worker running?")
    return execution.request(kind, project, **arguments)


def _cancel_automatic(project: Project) -> None:
    """Its model would be replaced at once, and meanwhile no other training can run."""
    for job in job_queue.active(project.id, "train", project.variable.number):
        if job.arguments.get("automatic"):
            job_queue.cancel(job.id)


def _storable(text: str) -> bool:
    return not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in text)
