import json
import random
import re

import numpy as np
import pytest
from sqlalchemy import func, select

from benchmarks.simulated_crowd import simulate_votes
from labeling.agreement.alpha import alpha
from labeling.votes import Votes
from tests.quality.scenes import API, NAMES, PAGES, gold, study_with_a_clicker, truth
from tests.support.processes import wait_for
from tests.support.stored_crowd import store_votes
from webapp.db import summaries
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Vote
from webapp.db.tables.projects import AuditEntry
from webapp.projects import projects
from webapp.runner import worker
from webapp.voting import voting


@pytest.fixture
def study(site):
    return study_with_a_clicker(site)


def test_a_worker_discards_a_clicker_reopens_their_items_and_stops_serving_them(site):
    project = site.project(labels="sentiment", items=60, votes="3", repeat_share=0)
    clicker, rng = site.member(project, "clicker"), random.Random(1)
    site.label(clicker, lambda claim: rng.choice(NAMES), 55)
    assert voting.submit(clicker, [], 3)["claims"]
    for name in ("ana", "bo"):
        site.label(site.member(project, name), truth)
    assert len(gold()) == 55

    worker.make_round()
    site.run_jobs()
    assert clicker.excluded
    assert "Agreed with the others on" in clicker.exclusion_reason
    assert not gold()
    assert db.session.scalar(select(func.count()).select_from(Vote).filter_by(member_id=clicker.id)) == 55
    assert db.session.scalar(select(AuditEntry.subject_id).filter_by(kind="exclusion")) == clicker.id
    reply = voting.submit(clicker, [], 3)
    assert (reply["state"], reply["claims"]) == ("excluded", [])
    assert site.label(site.member(project, "cy"), truth) == 60
    assert len(gold()) == 60


def test_a_kept_clicker_stays_until_the_coordinator_lets_go(study):
    _, _, members, client = study
    url = f"{API}/annotators/{members[0]}/ruling"
    assert client.get(f"{API}/annotators").json["results"][0]["excluded"]
    assert client.put(url, json={"ruling": "keep"}).json["excluded"] is False
    assert client.put(url, json={"ruling": "automatic"}).json["excluded"] is True
    assert client.put(url, json={"ruling": "ban"}).status_code == 400


def test_switching_automatic_discarding_off_restores_people_and_keeps_the_evidence(site, study):
    project, _, _, client = study
    assert client.get(f"{API}/status").json["excluded"] == 1
    with writing():
        project.auto_discard = False
        projects.touch(project)
    clicker = client.get(f"{API}/agreement").json["annotators"][0]
    assert (clicker["excluded"], clicker["suspect"]) == (False, True)


def test_the_command_reports_alpha_without_the_discarded(study, command):
    _, votes, _, client = study
    printed = json.loads(command("agreement", "study", "--json"))
    assert printed["alpha"] == pytest.approx(alpha(votes.select(votes.annotator > 0).counts()).value)
    assert printed["alpha_with_excluded"] == pytest.approx(alpha(votes.counts()).value)
    assert [person["votes"] for person in printed["annotators"]] == np.bincount(votes.annotator).tolist()
    assert printed == client.get(f"{API}/agreement").json


def test_votes_that_doubt_asked_for_do_not_drag_the_headline_down(site):
    project = site.project(labels="sentiment")
    cast = ["00", "11", "22", "01201"]
    item = np.repeat(np.arange(4), [len(row) for row in cast])
    who = np.concatenate([np.arange(len(row)) for row in cast])
    store_votes(project, Votes(item, who, np.array([*"".join(cast)], int), 4, 5, 3), stream="sample")
    figures = site.api(site.member(project, "r", "researcher")).get(f"{API}/agreement").json
    assert figures["raw_agreement"] == 0.75
    assert figures["alpha_all_votes"] < figures["alpha"]


def test_two_annotators_agree_with_others_as_often_as_they_match(site):
    project = site.project(labels="sentiment", auto_discard=False)
    votes, _ = simulate_votes([0.9, 0], 100, 2, (0.8, 0.1, 0.1))
    _, members = store_votes(project, votes)
    first, second = (votes.label[votes.annotator == who] for who in range(2))
    client = site.client(site.member(project, "r", "researcher"))
    people = client.get(f"{API}/annotators").json["results"]
    assert [person["agreement"] for person in people] == pytest.approx([np.mean(first == second)] * 2)
    table = client.get(f"{PAGES}/annotators/{members[0]}").text
    assert re.findall(r'class="num muted">(\d+)<', table) == [str(count) for count in np.bincount(second)]


def test_lean_is_shown_to_coordinators_alone(site):
    project = site.project(labels="sentiment")
    votes, _ = simulate_votes([0.9] * 4, 300, 3)
    votes.label[(votes.annotator == 0) & (votes.item % 3 == 1)] = 2
    _, members = store_votes(project, votes, ["Ash", "Birch", "Cedar"])
    chief, reader = (site.client(site.member(project, role, role)) for role in ("coordinator", "researcher"))
    for path, word in (
        (f"annotators/{members[0]}", "harsher"),
        ("annotators", "Leans"),
        ("dashboard", "leans"),
    ):
        assert word in chief.get(f"{PAGES}/{path}").text
        assert word not in reader.get(f"{PAGES}/{path}").text
    assert "voter-0" not in reader.get(f"{PAGES}/annotators?show=leaning").text
    assert "lean" not in chief.get(f"{API}/agreement").text + chief.get(f"{API}/status").text


@pytest.mark.database("sqlite")
def test_a_running_server_settles_without_being_asked(study, server):
    assert wait_for(lambda: summaries.get(study[0], "progress")).data["excluded"] == 1
