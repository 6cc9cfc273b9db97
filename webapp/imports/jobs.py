"""Jobs that preview, import and take back files."""

from typing import Any

from webapp.runner.registry import Run, job


@job("preview", mutex=None)
def preview(run: Run) -> None:
    from webapp.imports import uploads

    uploads.make_preview(run.project, **run.arguments)


@job("import", mutex="corpus")
def import_files(run: Run) -> dict[str, Any] | None:
    from webapp.imports import importing

    if "paths" in run.arguments:
        return importing.run_on_paths(run.project, run.progress, run.id, **run.arguments)
    return importing.run_on_upload(
        run.project, run.progress, run.arguments["import_id"], run.actor, run.arguments["ask"]
    )


@job("take-back", mutex="corpus")
def take_back(run: Run) -> None:
    from webapp.imports import taking_back

    taking_back.take_back(run.project, run.arguments["import_id"], run.progress, run.actor)
