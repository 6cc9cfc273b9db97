"""Applies a changed consensus rule, or a new label, to the items that have been judged already."""

from webapp.runner.registry import Run, job
from webapp.store import history, projects, tallies
from webapp.store.database import writing


@job("rejudge", lane="rejudge", isolated=False)
def rejudge(run: Run) -> None:
    tallies.rejudge_all(run.project, history.judged_items(run.project))
    with writing():
        projects.touch(run.project)
