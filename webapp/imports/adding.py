"""Imports that continue a named series, as a collector's do."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from labeling.corpus.options import Options
from labeling.corpus.tables import File
from webapp.corpus import import_records
from webapp.db.tables.projects import Project
from webapp.imports import importing
from webapp.runner.registry import Progress


def add(
    project: Project,
    files: Sequence[File],
    series: str,
    options: Options | None = None,
    progress: Progress = lambda *_: None,
    on_publish: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Import these files, and return their account with the id of the import that has them.

    Only for a job that holds the corpus mutex. `on_publish` runs inside the transaction that makes the posts
    appear. An addition that fails raises, and leaves no record.
    """
    given = asdict(options or Options())
    record = import_records.add(project.whole, name=series, series=series, options=given)
    return importing.run(project.whole, record, files, progress, None, on_publish)
