import json

import numpy as np
import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from labeling.corpus.options import Options
from labeling.votes import Votes
from tests.support.stored_crowd import store_votes
from webapp.db.database import db
from webapp.db.tables.labelling import Tally
from webapp.imports import importing
from webapp.models.queries import predictions
from webapp.voting import voting

API, PAGES = "/api/v1/projects/study", "/p/study"


def queue(client, name):
    return client.get(f"{API}/review", query_string={"queue": name}).json["cases"]


def coordinator_gold():
    return db.session.scalars(
        select(Tally.label).filter_by(source="coordinator").order_by(Tally.item_id)
    ).all()


@pytest.fixture
def ties(site):
    """Thirty items on which two annotators differ, and a coordinator's browser."""
    project = site.project(labels="sentiment", votes="2")
    who = np.tile([0, 1], 30)
    items, _ = store_votes(project, Votes(np.arange(30).repeat(2), who, who, 30, 2, 3))
    return project, items, site.client(site.member(project, "Chief", "coordinator"))


def test_a_tie_waits_for_a_decision_which_is_logged_and_can_be_undone(ties):
    _, items, client = ties
    case = queue(client, "contested")[0]
    assert (case["label"], case["majority"]) == (None, None)
    assert case["votes"] == {"positive": 1, "neutral": 1, "negative": 0}
    assert "voter-" not in client.get(f"{PAGES}/review").text

    first, twice, second = (
        client.post(f"{API}/items/{items[0]}/decisions", json={"label": label}).json["id"]
        for label in ("neutral", "neutral", "negative")
    )
    assert first == twice != second
    assert client.get(f"{API}/status").json["gold"]["negative"] == 1
    assert client.delete(f"{API}/decisions/{second}").json["label"] == "neutral"
    client.post(f"{PAGES}/review/undo", data={"decision": first})
    assert len(queue(client, "contested")) == 30
    assert [(row["by"], row["undone"]) for row in client.get(f"{API}/decisions").json["results"]] == [
        ("Chief", True)
    ] * 2
    assert client.get(f"{PAGES}/review/log").text.count("Undone") == 2


def test_a_tie_that_wants_more_votes_can_be_decided_too(site, ties):
    project, items, client = ties
    site.change(project, max_votes=5)
    assert (len(queue(client, "contested")), len(queue(client, "split"))) == (0, 30)
    page = client.post(
        f"{PAGES}/review",
        data={"item": items[0], "label": "neutral", "queue": "split"},
        follow_redirects=True,
    )
    assert "tweet number 0<" not in page.text
    assert len(queue(client, "split")) == 29


def test_flagged_and_much_skipped_items_come_to_the_coordinator(site):
    project = site.project(items=1)
    client, item = site.client(site.member(project, "Chief", "coordinator")), project.last_item_id
    for name, flag in (("ana", "<i>Sarcasm?</i>"), ("bo", None)):
        assert not queue(client, "skipped")
        member = site.member(project, name)
        claim = voting.submit(member, [], 1)["claims"][0]["claim"]
        voting.submit(member, [{"claim": claim, "label": None, "flag": flag}], 0)
    assert queue(client, "skipped")[0]["flags"] == ["<i>Sarcasm?</i>"]
    assert "&lt;i&gt;Sarcasm" in client.get(f"{PAGES}/review").text

    decision = client.post(f"{API}/items/{item}/decisions", json={"label": "neutral"}).json["id"]
    assert not queue(client, "flagged") + queue(client, "skipped")
    client.delete(f"{API}/decisions/{decision}")
    assert queue(client, "flagged")
    client.put(f"{API}/items/{item}/flags", json={"dismissed": True})
    assert not queue(client, "flagged")


def test_the_model_points_at_doubtful_gold_and_changes_none(site, monkeypatch):
    project = site.project(labels="sentiment", votes="1")
    items, _ = store_votes(project, Votes(np.arange(3), np.zeros(3, int), np.zeros(3, int), 3, 1, 3))
    said = np.array([[0.3, 0.6, 0.1], [0.8, 0.1, 0.1], [0.05, 0.05, 0.9]])
    monkeypatch.setattr(predictions, "stamp", lambda project: "one")
    monkeypatch.setattr(predictions, "load", lambda project: predictions.Predictions(np.array(items), said))
    client = site.client(site.member(project, "Chief", "coordinator"))
    assert [(case["item"], case["label"]) for case in queue(client, "doubted")] == [
        (items[2], "positive"),
        (items[0], "positive"),
    ]
    client.post(f"{API}/items/{items[2]}/decisions", json={"label": "positive"})
    assert [case["item"] for case in queue(client, "doubted")] == [items[0]]


def test_only_certain_gold_can_be_a_check(ties):
    _, items, client = ties
    assert client.put(f"{API}/items/{items[0]}/check", json={"check": True}).status_code == 409
    for item, label in ((items[0], "neutral"), (items[1], "positive"), (items[1], "neutral")):
        client.post(f"{API}/items/{item}/decisions", json={"label": label})
    assert client.get(f"{PAGES}/review/checks").text.count("Made-up tweet") == 2
    assert (
        "2 checks in use"
        in client.post(f"{PAGES}/review/checks", data={"item": items[:2]}, follow_redirects=True).text
    )
    client.put(f"{API}/items/{items[0]}/check", json={"check": False})
    assert "1 check in use" in client.get(f"{PAGES}/review/checks").text


def test_ids_from_another_project_are_not_found(site, ties):
    _, items, client = ties
    decision = client.post(f"{API}/items/{items[0]}/decisions", json={"label": "neutral"}).json["id"]
    voter = client.get(f"{API}/annotators").json["results"][0]["id"]
    stranger, api = (
        site.api(site.member(site.project("other", items=3), "Stranger", "coordinator")),
        "/api/v1/projects/other",
    )
    assert stranger.post(f"{api}/items/{items[0]}/decisions", json={"label": "neutral"}).status_code == 404
    assert stranger.put(f"{api}/items/{items[0]}/flags", json={"dismissed": True}).status_code == 404
    assert stranger.delete(f"{api}/decisions/{decision}").status_code == 404
    assert stranger.put(f"{api}/annotators/{voter}/ruling", json={"ruling": "discard"}).status_code == 404


@pytest.mark.database("sqlite")
def test_the_command_line_lists_and_decides(ties, command):
    item = json.loads(command("review", "study", "--json"))[0]["item"]
    assert "gold: negative" in command("decide", "study", item, "negative")
    assert "gold: none" in command("decide", "study", item, "--undo")


@pytest.mark.database("sqlite")
def test_one_key_decides_and_nothing_is_lost_offline(ties, server, browser):
    with browser.new_context() as context:
        context.add_cookies(
            [{"name": "tagvote", "value": ties[2].get_cookie("tagvote").value, "url": server.url}]
        )
        page = context.new_page()
        page.goto(f"{server.url}{PAGES}/review")
        tweet = page.locator(".tweet:visible")
        for key in "12u3s" + "1" * 17:
            page.keyboard.press(key)
        expect(tweet).to_have_text("Made-up tweet number 20")
        expect(page.locator("#saving")).to_have_text("Saved")
        assert coordinator_gold() == [0, 2] + [0] * 17

        context.set_offline(True)
        page.keyboard.press("2")
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
        expect(tweet).to_have_text("Made-up tweet number 20")
        expect(page.locator("#left")).to_have_text("11")


def test_a_new_projects_review_pages_say_what_will_show_there(site):
    client = site.client(site.member(site.project(), "Coordinator", "coordinator"))
    assert "Items show here once annotators" in client.get(f"{PAGES}/review").text
    assert "No gold to choose from yet" in client.get(f"{PAGES}/review/checks").text


def test_review_shows_a_tweet_as_annotators_saw_it(site, tmp_path):
    project = site.project()
    (tmp_path / "a.csv").write_text("text,who\nQ&amp;A with <b>Brandt</b>,Brandt\n")
    importing.import_files(project, [tmp_path / "a.csv"], Options(target="who"))
    client = site.client(site.member(project, "Chief", "coordinator"))
    page = client.get(f"{PAGES}/review?item={project.id_base + 1}").text
    assert "Q&amp;A with &lt;b&gt;<mark>Brandt</mark>&lt;/b&gt;" in page
