"""Training, ranking and the other work that loads a model, and so scikit-learn, when it runs."""

from typing import Any

from webapp.models import lexicons, models, retraining, sources, training
from webapp.runner.registry import Run, job, watcher_of_each_variable


@job("train", mutex="train", role="researcher", fits_models=True)
def train(run: Run) -> dict[str, Any]:
    from webapp.models import cycle

    # Release 0.4.0 may have left this job waiting.
    arguments = {name: value for name, value in run.arguments.items() if name != "all_cores"}
    return training.describe(cycle.train(run.project, run.progress, **arguments))


@job("rank", mutex="train", role="researcher", fits_models=True, while_archived=True)
def rank(run: Run) -> dict[str, Any]:
    from webapp.models import cycle

    number, anew = run.arguments.get("model"), run.arguments.get("anew", False)
    return training.describe(cycle.put_in_use(run.project, number, run.progress, anew))


@job("tilt", mutex="train", role="researcher", fits_models=True)
def tilt(run: Run) -> None:
    from webapp.models import cycle

    cycle.tilt(run.project, run.progress)


@job("refit", mutex="train", role="researcher", fits_models=True, while_archived=True)
def refit(run: Run) -> None:
    from webapp.models import fitting

    fitting.load_or_fit(run.project, models.numbered(run.project, run.arguments["model"]), run.progress)


@job(models.PRUNING, mutex="train", while_archived=True)
def prune_vectors(run: Run) -> None:
    from webapp.models import vectors

    vectors.prune(run.project)


@job("try-text", mutex="try-text", role="researcher", while_archived=True)
def try_text(run: Run) -> dict[str, Any]:
    from webapp.models import classifying

    return run.arguments | classifying.classify_text(run.project, run.progress, **run.arguments)


@job("unknown-words", mutex="unknown-words", role="researcher", while_archived=True)
def unknown_words(run: Run) -> None:
    run.progress(0.3, "Counting words")
    lexicons.find_unknown_words(run.project)


@job(sources.SCORES, mutex=sources.SCORES, role="researcher", fits_models=True, while_archived=True)
def score_sources(run: Run) -> None:
    from webapp.models import combining

    combining.score_sources(run.project, run.progress)


watcher_of_each_variable(retraining.request_if_due)
