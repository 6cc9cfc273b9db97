"""An archived project is read-only.

Routes, commands and jobs all pass through `refuse_change`, unless they are marked `while_archived`. That mark
is for those that read, derive results from what is stored, take access or a name away, reopen or delete.
"""

from webapp.db.tables.projects import Project
from webapp.errors import Conflict


class Archived(Conflict):
    code = "archived"


def refuse_change(project: Project) -> None:
    if project.status == "archived":
        raise Archived("The project is archived, so nothing can change. A coordinator can reopen it.")
