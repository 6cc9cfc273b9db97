"""The models pages: the list, one model, a comparison and the lexicon."""

import time
from typing import Any

from flask import Blueprint, Response, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling import export
from labeling.errors import InputError
from labeling.export.batches import from_rows
from training.recipes import summaries
from training.strategies import STRATEGIES
from webapp.errors import NotFound
from webapp.models import lexicons, models, training
from webapp.models.queries import training_data
from webapp.runner import job_queue
from webapp.web.access import allow, while_archived
from webapp.web.downloads import attachment
from webapp.web.forms import page_number, showing_errors

bp = Blueprint("models", __name__, url_prefix="/p/<project>/models")

_MODEL = "/<int:number>"
_MODELS_A_PAGE = 20
_WORDS_A_PAGE = 30
_MOST_COMPARED = 6
_FAILURE_SHOWN_SECONDS = 24 * 3600


@bp.get("")
@allow("researcher")
def page() -> ResponseReturnValue:
    found = models.newest_first(g.project, _MODELS_A_PAGE + 1, (page_number() - 1) * _MODELS_A_PAGE)
    active = models.active(g.project)
    wanted = [job for job in job_queue.active(g.project.id) if not job.cancel_requested]
    return render_template(
        "models/page.html",
        models=[training.describe(model) for model in found[:_MODELS_A_PAGE]],
        page=page_number(),
        more=len(found) > _MODELS_A_PAGE,
        active=active and training.describe_fully(g.project, active),
        recipes=summaries(),
        strategies=STRATEGIES,
        settings=models.settings_of(g.project),
        running=[job for job in wanted if job.kind in ("train", "rank")],
        failure=_last_failure(),
    )


@bp.post("/train")
@allow("researcher")
def train() -> ResponseReturnValue:
    with showing_errors():
        training.request(g.project, g.member, request.form.get("recipe"), use="compare" not in request.form)
    return redirect(url_for(".page"))


@bp.post("/settings")
@allow("coordinator")
def settings() -> ResponseReturnValue:
    with showing_errors():
        training.change_settings(
            g.project, g.member, "automatic" in request.form, request.form.get("strategy", "")
        )
        flash("Saved.")
    return redirect(url_for(".page"))


@bp.get(_MODEL)
@allow("researcher")
def model(number: int) -> ResponseReturnValue:
    found = training.describe_fully(g.project, models.numbered(g.project, number))
    tried = job_queue.get(min(max(request.args.get("tried", 0, type=int), 0), 2**53))
    ours = tried and (tried.project_id, tried.kind, tried.arguments.get("model")) == (
        g.project.id,
        "try-text",
        number,
    )
    return render_template(
        "models/model.html",
        model=found,
        summary=summaries().get(found["recipe"]),
        targets=list(training_data.targets(g.project)),
        tried=tried if ours else None,
        longest=training.MAX_TRIED_TEXT,
    )


@bp.get(f"{_MODEL}/curve.svg")
@allow("researcher")
def curve(number: int) -> ResponseReturnValue:
    measured = models.numbered(g.project, number).details.get("curve")
    if not measured:
        raise NotFound("This model has no learning curve.")
    from webapp.models import learning_curves
    from webapp.web import charts

    def draw() -> bytes:
        return charts.render(learning_curves.draw({"": measured["points"]}, 5.5, 3.2), "svg")

    return Response(charts.remembered(repr(measured), draw), mimetype=charts.MEDIA_TYPES["svg"])


@bp.post(f"{_MODEL}/restore")
@allow("researcher")
def restore(number: int) -> ResponseReturnValue:
    training.request_restore(g.project, g.member, number)
    return redirect(url_for(".page"))


@bp.post(f"{_MODEL}/try")
@allow("researcher")
@while_archived
def try_text(number: int) -> ResponseReturnValue:
    job_id = None
    with showing_errors():
        job_id = training.request_try(g.project, number, request.form.get("text"), request.form.get("target"))
    return redirect(url_for(".model", number=number, tried=job_id, _anchor="try" if job_id else None))


@bp.get("/compare")
@allow("researcher")
def compare() -> ResponseReturnValue:
    """The ticked models, or else the newest of each recipe."""
    numbers = [number for number in request.args.getlist("model", type=int) if 0 < number <= 10**9]
    if numbers:
        chosen = [
            models.numbered(g.project, number) for number in list(dict.fromkeys(numbers))[:_MOST_COMPARED]
        ]
    else:
        chosen = list(
            {model.recipe: model for model in reversed(models.newest_first(g.project, 200))}.values()
        )
    return render_template(
        "models/compare.html", models=[training.describe_fully(g.project, each) for each in chosen]
    )


@bp.get("/lexicon")
@allow("researcher")
def lexicon() -> ResponseReturnValue:
    entries = models.lexicon_of(g.project)
    words, job_id = lexicons.unknown_words(g.project, entries)
    start = (page_number() - 1) * _WORDS_A_PAGE
    return render_template(
        "models/lexicon.html",
        sizes=[sum((score > 0) - (score < 0) == sign for score in entries.values()) for sign in (1, -1, 0)],
        words=words[start : start + _WORDS_A_PAGE],
        page=page_number(),
        more=len(words) > start + _WORDS_A_PAGE,
        job_id=job_id,
    )


@bp.get("/lexicon.csv")
@allow("researcher")
def download_lexicon() -> ResponseReturnValue:
    table = from_rows({"word": "text", "score": "number"}, list(models.lexicon_of(g.project).items()))
    return attachment(export.stream([table], "csv"), export.MEDIA_TYPES["csv"], "lexicon.csv")


@bp.post("/lexicon/upload")
@allow("researcher", max_bytes=lexicons.MAX_FILE_BYTES)
def upload_lexicon() -> ResponseReturnValue:
    with showing_errors():
        file = request.files.get("file")
        if not file or not file.filename:
            raise InputError("Choose a file first.")
        _saved(lexicons.upload(g.project, g.member, file.stream, file.filename, "replace" in request.form))
    return redirect(url_for(".lexicon"))


@bp.post("/lexicon/extend")
@allow("researcher")
def extend_lexicon() -> ResponseReturnValue:
    scores: dict[str, Any] = {
        name[5:]: score for name, score in request.form.items() if name[:5] == "word:" and score
    }
    if typed := request.form.get("word", "").strip():
        scores[typed] = request.form.get("score", "")
    with showing_errors():
        _saved(lexicons.extend(g.project, g.member, scores))
    return redirect(url_for(".lexicon"))


@bp.post("/lexicon/clear")
@allow("researcher")
def clear_lexicon() -> ResponseReturnValue:
    _saved(lexicons.add(g.project, g.member, {}, replace=True))
    return redirect(url_for(".lexicon"))


def _saved(size: int) -> None:
    flash(f"Saved. Entries in the lexicon: {size:,}. Models use it from their next training.")


def _last_failure() -> str | None:
    last = max(
        filter(None, (job_queue.latest(g.project.id, kind) for kind in ("train", "rank"))),
        key=lambda job: job.id,
        default=None,
    )
    recent = (
        last and last.status == "failed" and (last.finished_at or 0) > time.time() - _FAILURE_SHOWN_SECONDS
    )
    return last.message if last and recent else None
