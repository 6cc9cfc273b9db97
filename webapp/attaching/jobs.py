"""Keeps an attached folder's working part and sums up to date."""

from typing import Any

from webapp.attaching import attachments
from webapp.runner.registry import Run, job, watcher


@job(attachments.KIND, mutex=attachments.KIND, fits_models=True)
def refresh(run: Run) -> dict[str, Any]:
    from webapp.attaching import refreshing

    return refreshing.refresh(run.project.whole, run.progress, **run.arguments)


@job(attachments.DRAW, mutex="corpus")
def import_drawn(run: Run) -> None:
    from webapp.attaching import drawing

    drawing.publish(run.project.whole, run.progress, **run.arguments)


watcher(attachments.request_if_due)
