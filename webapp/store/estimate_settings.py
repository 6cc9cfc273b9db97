"""A project's choices about its estimates."""

from typing import Any

from webapp.store.database import db, upsert, writing
from webapp.store.tables.polls import EstimateSettings
from webapp.store.tables.projects import Project


def of(project: Project) -> EstimateSettings:
    """Read-only. A project that has chosen nothing has no row, and gets the defaults."""
    found = db.session.get(EstimateSettings, project.id, populate_existing=True)
    return found or EstimateSettings(out_of_race=[], every_post=False, own_dates=None)


def save(project: Project, **columns: Any) -> None:
    with writing(keep_loaded=True):
        statement = upsert(EstimateSettings).values(project_id=project.id, **columns)
        db.session.execute(statement.on_conflict_do_update(index_elements=["project_id"], set_=columns))
