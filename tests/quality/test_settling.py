import json
import random

import numpy as np
import pytest
from sqlalchemy import func, select

from benchmarks.simulated_crowd import simulate_votes
from labeling.agreement.alpha import alpha
from labeling.corpus.options import Options
from labeling.errors import InputError
from labeling.votes import Votes
from tests.support.processes import wait_for
from tests.support.stored_crowd import store_votes
from webapp.db import bulk, scanning, summaries
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Claim, Decision, Tally, Vote
from webapp.db.tables.projects import AuditEntry
from webapp.gold import bulk_tallies, tallies, vote_sheet
from webapp.imports import importing
from webapp.projects import projects
from webapp.quality import previews, settling
from webapp.review import adjudication
from webapp.runner import job_queue, worker
from webapp.voting import voting

API, PAGES = "/api/v1/projects/study", "/p/study"
NAMES = ["positive", "neutral", "negative"]


def truth(claim):
    return NAMES[int(claim["text"].split()[-1]) % 3]


def gold():
    return dict(db.session.execute(select(Tally.item_id, Tally.label).filter_by(status="settled")).all())


@pytest.fixture
def study(site):
    """Five annotators, of whom the first clicks at random, and a coordinator's browser."""
    project = site.project(labels="sentiment")
    votes, _ = simulate_votes([0, 0.9, 0.9, 0.9, 0.9], 150, 3)
    _, members = store_votes(project, votes)
    return project, votes, members, site.client(site.member(project, "Coordinator", "coordinator"))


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


def test_settling_leaves_the_tallies_that_judging_every_item_would_and_then_rests(study):
    project, *_ = study
    settling.settle(project)
    settled = gold()
    assert len(settled) > 90
    tallies.rejudge_all(project, range(project.id_base + 1, project.last_item_id + 1))
    assert gold() == settled
    assert settling.is_current(project)
    with writing():
        projects.touch(project)
    settling.settle(project)
    assert job_queue.latest(project.id, "settle").result == {"rejudged": 0}


def every_tally():
    rows = db.session.execute(select(Tally.__table__).order_by(Tally.item_id)).mappings().all()
    return [{**row, "posterior": np.frombuffer(row["posterior"] or b"", np.float32).tolist()} for row in rows]


def test_tallies_written_in_bulk_are_those_that_a_click_would_write(study, monkeypatch):
    project, _, members, client = study
    monkeypatch.setattr(scanning, "PAGE", 50)
    monkeypatch.setattr(settling, "CONFIDENCE_DRIFT", 1e-5)
    items = range(project.id_base + 1, project.last_item_id + 1)
    bulk.insert_columns("decisions", bulk.as_columns(Decision, [gold_row(project, items[0])]))
    for ruling in ("automatic", "discard"):
        client.put(f"{API}/annotators/{members[1]}/ruling", json={"ruling": ruling})
        written = every_tally()
        tallies.rejudge_all(project, items)
        assert len(written) == 150
        for own, expected in zip(written, every_tally(), strict=True):
            assert own.pop("posterior") == pytest.approx(expected.pop("posterior"), abs=0.02)
            assert own == pytest.approx(expected, abs=1e-4)


def gold_row(project, item):
    return {"project_id": project.id, "item_id": item, "label": 1, "source": "imported"}


def test_a_claim_made_while_settling_is_not_overwritten(site, study, monkeypatch):
    project, add = study[0], bulk_tallies.add
    ana = site.member(project, "ana")

    def claim_first(*arguments):
        assert voting.submit(ana, [], 1)["claims"]
        add(*arguments)

    monkeypatch.setattr(bulk_tallies, "add", claim_first)
    settling.settle(project)
    assert len(every_tally()) == 150
    assert db.session.get(Tally, db.session.scalar(select(Claim.item_id))).opened


def test_a_correction_made_while_settling_keeps_its_own_posterior(site):
    project = site.project(labels="sentiment", items=1)
    ana = site.member(project, "ana")
    vote = {"claim": voting.submit(ana, [], 1)["claims"][0]["claim"], "label": "positive"}
    voting.submit(ana, [vote], 0)
    sheet = vote_sheet.read(project)
    derived = sheet.tallies(sheet.review())
    # Before any weights are fitted, every lone vote is equally confident.
    voting.submit(ana, [vote | {"label": "negative", "revision": 1}], 0)
    corrected = every_tally()
    bulk_tallies.move_confidence(sheet.item_ids, derived, sheet.stored["confidence"])
    assert every_tally() == corrected


def test_an_import_published_between_two_reads_is_read_whole(site, study, monkeypatch, tmp_path):
    project, file = study[0], tmp_path / "late.csv"
    file.write_text("text,who,label\nlate,zoe,neutral\n")

    def import_first(*arguments, **options):
        monkeypatch.setattr(vote_sheet, "scan", scanning.scan)
        importing.import_files(project, [file], Options(annotator="who", label="label"))
        return scanning.scan(*arguments, **options)

    monkeypatch.setattr(vote_sheet, "scan", import_first)
    sheet = vote_sheet.read(project)
    assert (len(sheet.votes), sheet.live_items, sheet.cast[-1]) == (451, 151, 1)


def test_the_preview_is_what_discarding_does_and_discarding_can_be_undone(study):
    _, _, members, client = study
    person = f"annotators/{members[1]}"
    preview, before = client.get(f"{API}/{person}/preview").json, gold()
    assert (preview["ruling"], preview["gold_before"]) == ("discard", len(before))
    assert f">{preview['unsettled']}<" in client.get(f"{PAGES}/{person}/preview").text

    page = client.post(f"{PAGES}/{person}/ruling", data={"ruling": "discard"}, follow_redirects=True)
    assert "Discarded by a coordinator" in page.text
    assert len(gold()) == preview["gold_after"]
    assert len(before.keys() - gold().keys()) == preview["unsettled"] > 0
    assert client.get(f"{API}/agreement").json["alpha"] == preview["alpha_after"] != preview["alpha_before"]

    assert client.put(f"{API}/{person}/ruling", json={"ruling": "automatic"}).json["excluded"] is False
    assert gold() == before


@pytest.mark.parametrize("wanted", [{"threshold": 0.9}, {"auto_discard": True}])
def test_the_preview_of_a_setting_is_what_saving_it_does(site, study, wanted):
    project, _, _, client = study
    site.change(project, min_votes=3, auto_discard=False)
    effect = previews.of_settings(project, wanted)
    before = client.get(f"{API}/status").json
    with writing():
        site.change(project, **wanted)
        projects.touch(project)
    for status, when in ((before, "before"), (client.get(f"{API}/status").json, "after")):
        assert effect[f"gold_{when}"] == status["settled"]
        assert effect[f"alpha_{when}"] == pytest.approx(status["agreement"]["alpha"])
    assert effect["unsettled"] > 0


def test_a_setting_that_leaves_the_gold_alone_needs_no_preview(study):
    assert previews.of_settings(study[0], {"title": "Another", "max_votes": 6}) is None
    with pytest.raises(InputError, match="smaller number first"):
        previews.of_settings(study[0], {"min_votes": 6})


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


def test_the_command_reports_alpha_without_the_discarded(study, cli):
    _, votes, _, client = study
    printed = json.loads(cli("agreement", "study", "--json").stdout)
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


def test_repeats_and_checks_are_evidence_and_never_votes(site):
    project = site.project(labels="sentiment", items=90, votes="1", repeat_share=0.4, check_share=0.2)
    for number in range(3):
        adjudication.decide(project, None, project.id_base + 1 + number, "positive")
        adjudication.set_check(project, None, project.id_base + 1 + number, True)
    ana = site.member(project, "ana", "researcher")
    site.label(ana, truth)
    person = site.api(ana).get(f"{API}/agreement").json["annotators"][0]
    assert (person["checks"], person["self_agreement"]) == (3, 1)
    assert person["check_accuracy"] == pytest.approx(1 / 3, abs=1e-3)
    assert db.session.scalar(select(func.sum(Tally.votes))) == 87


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


def test_pages_open_from_an_empty_project_to_a_finished_one(site):
    project = site.project(labels="sentiment", votes="2", repeat_share=0)
    chief = site.member(project, "<b>chief</b>", "coordinator")
    client = site.client(chief)

    def dashboard():
        for path in (
            "agreement",
            "annotators",
            f"annotators/{chief.id}",
            "review",
            "review/log",
            "review/checks",
        ):
            page = client.get(f"{PAGES}/{path}")
            assert page.status_code == 200
            assert "<b>chief" not in page.text
        return client.get(f"{PAGES}/dashboard").text

    assert "No tweets yet" in dashboard()
    site.add_items(project, [f"Made-up tweet {number}" for number in range(45)])
    assert "Nobody has voted yet" in dashboard()
    site.label(chief, truth)
    assert "at the pace of the last 10 minutes" in dashboard()
    forecast = client.get(f"{API}/status").json["forecast"]
    assert (forecast["votes"], forecast["work_seconds"]) == (45, 135)
    site.label(site.member(project, "bo"), truth)
    assert "no item needs a vote" in dashboard()
    assert b"Seconds a vote" in client.get(f"{PAGES}/annotators/{chief.id}/timeline.svg").data


def test_a_large_project_is_left_to_the_worker(site, study, monkeypatch):
    monkeypatch.setattr(settling, "QUICK_VOTES", 10)
    client = study[-1]
    assert "Working out the figures" in client.get(f"{PAGES}/dashboard").text
    site.run_jobs()
    assert "annotator is discarded" in client.get(f"{PAGES}/dashboard").text


@pytest.mark.database("sqlite")
def test_a_running_server_settles_without_being_asked(study, server):
    assert wait_for(lambda: summaries.get(study[0], "progress")).data["excluded"] == 1


@pytest.mark.database("sqlite")
def test_the_commands_preview_overrule_and_report(study, command):
    assert "To keep them would" in command("discard", "study", "VOTER-0", "--preview")
    assert "Discarded: Agreed with the others" in command("agreement", "study")
    command("discard", "study", "voter-0", "--keep")
    assert "450 votes from 5 annotators, 0 discarded" in command("status", "study")
