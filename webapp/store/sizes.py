"""How much a project has gathered."""

from sqlalchemy import func, select

from webapp.store import corpus
from webapp.store.database import db
from webapp.store.tables.corpus import Post, Target
from webapp.store.tables.labelling import Vote
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project


def count(project: Project, table: type[Member | Vote | Target]) -> int:
    return db.session.scalar(select(func.count()).where(table.project_id == project.id)) or 0


def size(project: Project) -> dict[str, int]:
    own_posts = Post.id.between(project.id_base, project.last_post_id)
    return {
        "posts": db.session.scalar(select(func.count()).where(own_posts)) or 0,
        "items": corpus.live_items(project),
        "votes": count(project, Vote),
        "members": count(project, Member),
    }
