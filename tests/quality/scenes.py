"""What the tests of gold, quality and the dashboard share."""

from sqlalchemy import select

from benchmarks.simulated_crowd import simulate_votes
from tests.support.stored_crowd import store_votes
from webapp.db.database import db
from webapp.db.tables.labelling import Tally

API, PAGES = "/api/v1/projects/study", "/p/study"
NAMES = ["positive", "neutral", "negative"]


def truth(claim):
    return NAMES[int(claim["text"].split()[-1]) % 3]


def gold():
    return dict(db.session.execute(select(Tally.item_id, Tally.label).filter_by(status="settled")).all())


def study_with_a_clicker(site):
    """Five annotators, of whom the first clicks at random, and a coordinator's browser."""
    project = site.project(labels="sentiment")
    votes, _ = simulate_votes([0, 0.9, 0.9, 0.9, 0.9], 150, 3)
    _, members = store_votes(project, votes)
    return project, votes, members, site.client(site.member(project, "Coordinator", "coordinator"))
