"""A coordinator and three annotators walk the whole loop in Chromium, against gunicorn."""

import csv
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.nginx import behind_nginx
from tests.support.processes import Server

# Enough for a model, and for the twenty answers that discarding needs.
TWEETS = 24


def write_tweets(file):
    moods = ("A lovely plan", "A dreadful plan")
    rows = [(number, f"{moods[number % 2]} for bridge {number}") for number in range(TWEETS)]
    with file.open("w", newline="") as out:
        csv.writer(out).writerows([("id", "text"), *rows])
    return file


def label_everything(page, key_for):
    while page.wait_for_selector("#tweet:visible, [data-state=done]:visible").get_attribute("id") == "tweet":
        page.keyboard.press(key_for(page.inner_text("#text")))
        browsing.saved(page)


def careful(text):
    return "1" if "lovely" in text else "2"


def download(page, project, kind):
    page.goto(f"{project}/exports")
    with page.expect_download() as started:
        page.click(f"form:has([name=kind][value={kind}]) button")
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_from_a_file_of_tweets_to_gold_and_a_model(server, browser, tmp_path):
    walk_the_loop(server, server.url, browser, tmp_path)


@pytest.mark.database("postgres")
def test_the_same_on_postgresql_behind_https_and_a_sub_path(installation, browser, tmp_path):
    with Server(replace(installation, proxies=1)) as server, behind_nginx(server, tmp_path) as (url, _):
        walk_the_loop(server, url, browser, tmp_path)


def walk_the_loop(server, url, browser, tmp_path):
    problems = []

    def visitor():
        page = browser.new_context(ignore_https_errors=True).new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda note: problems.append(note.text) if note.type == "error" else None)
        return page

    boss = visitor()
    boss.goto(url + re.search(r"/setup/\S+", server.output)[0])
    browsing.sign_in(boss, "boss")
    boss.goto(f"{url}/new")
    boss.fill("#title", "Bridges")
    boss.click("button.primary")
    project = f"{url}/p/bridges"

    boss.goto(f"{project}/imports")
    boss.set_input_files("#file", write_tweets(tmp_path / "tweets.csv"))
    boss.click("button.primary")
    boss.get_by_role("button", name="Import", exact=True).click()
    boss.get_by_text("Rows read").first.wait_for()
    boss.goto(f"{project}/members/invite")
    boss.get_by_role("button", name="Make a join link").click()
    link = boss.get_by_label("Join link").first.input_value()
    assert link.startswith(f"{url}/")

    for name, key_for in (("one-key", lambda _: "3"), ("ana", careful), ("ben", careful)):
        page = visitor()
        browsing.join(page, link, name)
        label_everything(page, key_for)

    boss.goto(f"{project}/dashboard")
    expect(boss.locator("main")).to_contain_text(re.compile("alpha", re.I))
    boss.goto(f"{project}/annotators")
    boss.get_by_role("link", name="one-key").first.click()
    expect(boss.locator("main")).to_contain_text("Discarded automatically", timeout=30_000)

    boss.goto(f"{project}/models")
    boss.click("button.primary")
    boss.get_by_text("Details, and try a text").wait_for()
    boss.wait_for_selector("[data-job]", state="detached")

    gold = download(boss, project, "gold")
    assert len(gold) == TWEETS
    assert all(row["label"] == ("positive" if "lovely" in row["text"] else "negative") for row in gold)
    votes = download(boss, project, "votes")
    assert {(row["annotator"], row["excluded"].lower()) for row in votes} == {
        ("one-key", "true"),
        ("ana", "false"),
        ("ben", "false"),
    }
    assert [row["label"] for row in download(boss, project, "predictions")] == [row["label"] for row in gold]
    assert problems == []
