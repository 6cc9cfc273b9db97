"""A large project answers a request from its last weights, and still counts every click."""

import numpy as np
import pytest
from sqlalchemy import func, select, update

from tests.quality.scenes import API, NAMES, truth
from webapp.db import blobs
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Vote
from webapp.goals import goals, standing
from webapp.gold import tally_sheet
from webapp.quality import crowd_reports, settling
from webapp.review import adjudication
from webapp.runner import execution
from webapp.voting import voting

COUNTS = (
    "settled",
    "contested",
    "started",
    "gold",
    "majority",
    "votes",
    "annotators",
    "votes_left",
    "review",
)


@pytest.fixture
def large(site, monkeypatch):
    """Settled, with 30 items that two agree on and 10 that have one vote."""
    monkeypatch.setattr(execution, "MANY_ITEMS", 0)
    monkeypatch.setattr(tally_sheet, "WORTH_A_COPY", 0)
    monkeypatch.setattr(tally_sheet, "OVERLAP", 0)
    project = site.project(labels="sentiment", items=50, repeat_share=0)
    site.label(site.member(project, "ana"), truth, 40)
    site.label(site.member(project, "bo"), truth, 30)
    settling.settle(project)
    return project


def read(client):
    status = client.get(f"{API}/status").json
    people = client.get(f"{API}/agreement").json["annotators"]
    split = client.get(f"{API}/review?queue=split").json["cases"]
    counts = {key: status[key] for key in COUNTS}
    return status, (
        counts,
        {each["name"]: each["votes"] for each in people},
        [case["item"] for case in split],
    )


def test_votes_corrections_and_retractions_count_before_the_weights_are_fitted_again(
    site, large, monkeypatch
):
    monkeypatch.setattr(settling, "MOST_UNWEIGHED", 0.5)
    client, cy = site.api(site.member(large, "Boss", "coordinator")), site.member(large, "cy")
    before, _ = read(client)
    agreed, corrected, retracted, skipped = voting.submit(cy, [], 4)["claims"]
    voting.submit(
        cy, [{"claim": each["claim"], "label": truth(each)} for each in (agreed, corrected, retracted)], 0
    )
    changes = [
        {"claim": corrected["claim"], "label": NAMES[NAMES.index(truth(corrected)) - 1], "revision": 1},
        {"claim": retracted["claim"], "label": None, "revision": 1},
        {"claim": skipped["claim"], "label": None},
    ]
    voting.submit(cy, changes, 0)

    status, quick = read(client)
    assert (status["unweighed_votes"], status["as_of"]) == (6, before["as_of"])
    assert (status["votes"], status["settled"]) == (before["votes"] + 2, before["settled"] + 1)
    assert (quick[1]["cy"], len(quick[2])) == (2, 1)
    settling.settle(large)
    status, full = read(client)
    assert (status["unweighed_votes"], full) == (0, quick)


@pytest.mark.database("sqlite")
def test_a_request_waits_after_many_votes_or_any_other_change(site, large, monkeypatch):
    monkeypatch.setattr(settling, "MOST_UNWEIGHED", 0.1)
    cy = site.member(large, "cy")

    def waits():
        with site.app.test_request_context():
            return not settling.may_lag(large, crowd_reports.unweighed_votes(large))

    site.label(cy, truth, 7)
    assert not waits()
    assert not settling.may_lag(large, 1), "a command always waits"
    site.label(cy, truth, 1)
    assert waits()
    settling.settle(large)
    adjudication.decide(large, None, large.last_item_id, "neutral")
    assert waits()


@pytest.mark.database("sqlite")
def test_a_goal_counts_a_new_click_beside_its_last_interval(site, large, monkeypatch):
    monkeypatch.setattr(settling, "MOST_UNWEIGHED", 0.1)
    goals.set_goal(large, None, points=1)
    before = standing.current(large)
    site.label(site.member(large, "cy"), truth, 1)
    with site.app.test_request_context():
        after = standing.current(large)
    assert (after["clicks_done"], after["as_of"]) == (before["clicks_done"] + 1, before["as_of"])
    assert standing.current(large)["as_of"] > before["as_of"]


def test_a_vote_that_is_committed_after_one_with_a_higher_id_is_not_missed(site, large):
    before = tally_sheet.read(large).votes.sum()
    site.label(site.member(large, "cy"), truth, 1)
    first, last = db.session.execute(select(func.min(Vote.id), func.max(Vote.id))).one()
    with writing():
        db.session.execute(update(Vote).filter_by(id=last).values(id=first - 1))
    assert tally_sheet.read(large).votes.sum() == before + 1


@pytest.mark.database("sqlite")
def test_a_damaged_copy_is_passed_over_and_replaced(site, large):
    whole = tally_sheet.read(large)
    (name,) = blobs.names(large.id, "tallies/")
    blobs.put(large.id, name, b"damaged")
    assert np.array_equal(np.sort(tally_sheet.read(large).undecided), np.sort(whole.undecided))
    site.label(site.member(large, "cy"), truth, 1)
    settling.settle(large)
    (replacement,) = blobs.names(large.id, "tallies/")
    assert replacement != name
