import json

import numpy as np
import pytest
from playwright.sync_api import expect
from sqlalchemy import event, select

from labeling.votes import Votes
from tests.support.forms import form_on
from tests.support.stored_crowd import store_votes
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Flag, Tally
from webapp.models import training
from webapp.review import adjudication, checks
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
    flags = f"{API}/items/{item}/flags"
    changed = client.put(flags, json={"dismissed": True}).json["changed"]
    assert not queue(client, "flagged")
    assert client.put(flags, json={"dismissed": True}).json["changed"] == []
    assert not client.put(flags, json={"dismissed": False, "only": []}).json["flags"]
    assert client.put(flags, json={"dismissed": False, "only": changed}).json["flags"]


@pytest.mark.database("sqlite")
def test_the_log_does_not_wade_through_imported_gold(ties):
    project, sent = ties[0], []
    db.session.refresh(project)
    event.listen(db.engine, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
    adjudication.log(project, 50, 0)
    query, parameters = sent[-1]
    plan = str(db.session.connection().exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", parameters).all())
    assert "ix_decisions_log" in plan
    assert "TEMP B-TREE" not in plan


def test_the_model_points_at_doubtful_gold_and_changes_none(site, load):
    project = site.project(labels="sentiment")
    kinds = (("lovely", "positive"), ("dreadful", "negative"))
    rows = [f"A {word} plan for bridge {number},{label}" for number in range(30) for word, label in kinds]
    load(project, "\n".join(["text,label", *rows, "A lovely plan,negative"]), label="label")
    training.train_now(project)
    client = site.client(site.member(project, "Chief", "coordinator"))
    (case,) = queue(client, "doubted")
    assert (case["text"], case["label"]) == ("A lovely plan", "negative")
    client.post(f"{API}/items/{case['item']}/decisions", json={"label": "negative"})
    assert not queue(client, "doubted")


def test_only_certain_gold_can_be_a_check(ties):
    _, items, client = ties
    assert client.put(f"{API}/items/{items[0]}/check", json={"check": True}).status_code == 409
    for item, label in ((items[0], "neutral"), (items[1], "positive"), (items[1], "neutral")):
        client.post(f"{API}/items/{item}/decisions", json={"label": label})
    assert client.get(f"{PAGES}/review/checks").text.count("Made-up tweet") == 2
    form = form_on(client.get(f"{PAGES}/review/checks"), "Use the ticked ones")
    assert "2 checks in use" in form.send(client, follow_redirects=True, item=items[:2]).text
    client.put(f"{API}/items/{items[0]}/check", json={"check": False})
    assert "1 check in use" in client.get(f"{PAGES}/review/checks").text


def test_refused_checks_stay_ticked_and_none_of_them_is_stored(ties, monkeypatch):
    project, items, client = ties
    monkeypatch.setattr(checks, "MAX_CHECKS", 2)
    for item in items[:3]:
        adjudication.decide(project, None, item, "neutral")
    checks.set_checks(project, None, items[:1], True)
    refused = form_on(client.get(f"{PAGES}/review/checks"), "Use the ticked").send(client, item=items[1:3])
    assert "at most 2 checks" in refused.text
    assert "1 check in use" in refused.text
    assert sorted(map(int, form_on(refused, "Use the ticked").fields.getlist("item"))) == items[1:3]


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


def test_each_key_and_tap_does_one_thing_and_nothing_is_lost(ties, server, browser):
    project, items, client = ties
    with browser.new_context() as context:
        context.add_cookies(
            [{"name": "tagvote", "value": client.get_cookie("tagvote").value, "url": server.url}]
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
        context.set_offline(False)

        # Undoing a mere confirmation leaves the earlier decision.
        page.goto(f"{server.url}{PAGES}/review?item={items[1]}")
        for key in "3u":
            page.keyboard.press(key)
        expect(page.locator("#saving")).to_have_text("Saved")
        expect(page.locator(".verdict")).to_contain_text("Gold: Negative")
        assert coordinator_gold() == [0, 2] + [0] * 17

        # A phone may count each half of a double tap as a first click.
        double_tap = """selector => [1, 2]
            .map(() => new MouseEvent("click", { detail: 1, bubbles: true, cancelable: true }))
            .forEach((tap) => document.querySelector(selector).dispatchEvent(tap))"""
        for keys, selector, left in (("", ".case:not([hidden]) [value=neutral]", 10), ("22", "#undo", 9)):
            page.goto(f"{server.url}{PAGES}/review")
            for key in keys:
                page.keyboard.press(key)
            page.evaluate(double_tap, selector)
            expect(page.locator("#saving")).to_have_text("Saved")
            assert 30 - len(coordinator_gold()) == left

        # Undoing a dismissal brings back its own flags, and no earlier one.
        for member, note in enumerate(("Old", "New"), 1):
            with writing():
                db.session.add(Flag(project_id=project.id, item_id=items[-1], member_id=member, note=note))
            page.goto(f"{server.url}{PAGES}/review?queue=flagged")
            for key in "fuf" if note == "Old" else "fu":
                page.keyboard.press(key)
            expect(page.locator("#saving")).to_have_text("Saved")
        assert queue(client, "flagged")[0]["flags"] == ["New"]


def test_a_new_projects_review_pages_say_what_will_show_there(site):
    client = site.client(site.member(site.project(), "Coordinator", "coordinator"))
    assert "Items show here once annotators" in client.get(f"{PAGES}/review").text
    assert "No gold to choose from yet" in client.get(f"{PAGES}/review/checks").text


def test_review_shows_a_tweet_as_annotators_saw_it(site, load):
    project = site.project()
    load(project, "text,who\nQ&amp;A with <b>Brandt</b>,Brandt\n", target="who")
    client = site.client(site.member(project, "Chief", "coordinator"))
    page = client.get(f"{PAGES}/review?item={project.id_base + 1}").text
    assert "Q&amp;A with &lt;b&gt;<mark>Brandt</mark>&lt;/b&gt;" in page
