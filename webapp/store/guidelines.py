"""The versions of a project's guidelines."""

from sqlalchemy import select

from webapp.store.database import db
from webapp.store.tables.projects import Guidelines, Project


def current(project: Project) -> Guidelines | None:
    query = select(Guidelines).filter_by(project_id=project.id, version=project.guidelines_version)
    return db.session.scalar(query)
