"""Follows a goal's intervals, and pauses a project that asked for it. A click does none of this."""

from webapp.db.tables.projects import Project
from webapp.goals import effort, goals, intervals
from webapp.runner import execution, unasked
from webapp.runner.registry import Run, job, watcher


@job("goal", mutex="goal", role="researcher", while_archived=True)
def follow(run: Run) -> None:
    intervals.refresh(run.project)


@watcher
def stop_when_met(project: Project) -> None:
    goal = goals.of(project) if project.status == "active" else None
    if goal and goal.stop and goal.points:
        if intervals.is_due(project) and unasked.takes_turn_by_labels(project, intervals.KIND, goal):
            execution.request(intervals.KIND, project)
    elif goal and goal.stop and goal.clicks and effort.clicks_so_far(project) >= goal.clicks:
        goals.stop_if_asked(project, goal)
