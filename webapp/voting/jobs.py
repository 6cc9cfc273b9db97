"""Workers free the claims of those who have gone."""

import time

from webapp.db.tables.projects import Project
from webapp.runner.registry import watcher
from webapp.voting import dealing


@watcher
def free_overdue_claims(project: Project) -> None:
    dealing.free_overdue(project, time.time())
