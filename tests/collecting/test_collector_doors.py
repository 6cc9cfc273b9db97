"""Setting collectors up by page, API and command, who may, and where their gaps show."""

import csv
import json
import time
from datetime import UTC, datetime

import pytest

from labeling.collecting.events import Batch, Gap
from tests.support.collecting import NOWHERE, bring, cancel_collecting, idle_collector, is_stored, post, shown
from webapp.collecting import collectors, overview
from webapp.corpus import gaps
from webapp.operations import backups
from webapp.runner import job_queue, worker
from webapp.targets import targets

on_sqlite = pytest.mark.database("sqlite")
API, PAGE = "/api/v1/projects/study", "/p/study/collecting"


@pytest.fixture
def project(site, monkeypatch):
    monkeypatch.setattr(overview, "PATIENCE_SECONDS", 0)
    return site.project(votes="1", repeat_share=0, language="es")


@on_sqlite
def test_the_command_adds_changes_pauses_and_removes(project, command, tmp_path):
    def collect(*arguments, expect=0):
        return command("collect", "study", *arguments, expect=expect)

    assert "No collectors" in collect()
    assert "nothing to look for" in collect("bluesky", "--server", NOWHERE, expect=1)
    targets.save(project, None, "Vega", ["vega", "ada"])
    assert "no worker\n  Keeps posts in the language es that mention one of: Vega, ada." in collect(
        "bluesky", "--server", NOWHERE
    )
    (changed,) = json.loads(
        collect("bluesky", "--keywords", "voto*", "--no-aliases", "--language", "any", "--json")
    )
    assert (changed["source"], changed["filter"]) == (
        f"{NOWHERE}/xrpc",
        {"words": ["voto*"], "languages": []},
    )
    assert "every post in the language es" in collect("bluesky", "--everything", "--language", "project")
    assert "tagged #uno or #dos" in collect(
        "mastodon", "--server", "http://127.0.0.1:1", "--hashtag", "#Uno,dos"
    )
    collect(tmp_path, "--read", "id=key")
    collect(tmp_path, "--read", "", "--read", "text=body")
    collect(tmp_path, "--read", "dates=day-first")
    assert [each["state"] for each in json.loads(collect("--pause", "--json"))] == ["paused"] * 3
    collect("mastodon", "--resume")
    left = json.loads(collect("bluesky", "--remove", "--json"))
    assert [(each["state"], each["options"]) for each in left] == [
        ("no worker", {}),
        ("paused", {"text": "body", "dates": "day-first"}),
    ]
    for wrong, cause in {
        ("blusky",): "no folder",
        ("--remove",): "Name the source",
        ("bluesky", "--pause"): "no collector of bluesky",
        ("mastodon", "--language", "spanish"): "no language code",
        (tmp_path, "--hashtag", "uno"): "takes no hashtags",
        (tmp_path, "--read", "label=gold"): "no reading option",
    }.items():
        assert cause in collect(*wrong, expect=1)


@on_sqlite
def test_only_an_administrator_names_a_source_that_is_not_offered(site, project, monkeypatch, tmp_path):
    boss = site.member(project, "boss", "coordinator")
    api, browser, root = site.api(boss), site.client(boss), site.client(site.user("root", admin=True))
    bluesky = {"kind": "bluesky", "server": NOWHERE, "keywords": ["vega"]}
    folder = {"kind": "folder", "path": str(tmp_path / "none")}
    mastodon = {"kind": "mastodon", "server": "http://127.0.0.1:1", "hashtags": ["uno"]}
    for wanted in (bluesky, folder, mastodon):
        assert api.post(f"{API}/collectors", json=wanted).status_code == 403
    assert browser.post(f"{PAGE}/folder", data={"path": str(tmp_path)}).status_code == 403
    assert "An administrator can add" in browser.get(PAGE).text

    assert root.post(f"{PAGE}/bluesky", data={"server": NOWHERE, "keywords": "<b>vega"}).status_code == 303
    assert "mention one of: &lt;b&gt;vega" in browser.get(PAGE).text
    assert api.post(f"{API}/collectors", json=bluesky).json["keywords"] == ["vega"]
    assert api.post(f"{API}/collectors", json=bluesky | {"server": "ws://127.0.0.1:2"}).status_code == 403

    monkeypatch.setenv("TAGVOTE_SOURCES", f"http://127.0.0.1:1/, {tmp_path}/")
    assert api.post(f"{API}/collectors", json=folder | {"path": f"{tmp_path}/.."}).status_code == 403
    assert (
        browser.post(f"{PAGE}/folder", data={"path": str(tmp_path), "options": "text=body"}).status_code
        == 303
    )
    number = api.post(f"{API}/collectors", json=mastodon).json["id"]
    for who in (browser, root):
        assert "text=body" in who.get(f"{PAGE}/folder?number={number - 1}").text
    assert api.put(f"{API}/collectors/{number}/paused", json={"paused": True}).json["state"] == "paused"
    browser.post(f"{PAGE}/resume", data={"number": number})
    browser.post(f"{PAGE}/pause", data={"number": number - 1})
    api.delete(f"{API}/collectors/{number - 2}")
    assert [each["state"] for each in api.get(f"{API}/collectors").json] == ["paused", "no worker"]
    assert api.post(f"{API}/collectors", json=bluesky).status_code == 403
    other = site.api(site.member(site.project("other"), "stranger", "coordinator"))
    assert other.delete(f"/api/v1/projects/other/collectors/{number}").status_code == 404


def test_a_restored_collector_waits_for_an_administrator_and_keeps_its_place(site, project, tmp_path):
    collector = idle_collector(project)
    bring(project, collector, Batch({"at": 7}, [post(1, "Vega")], gaps=[Gap(5, 9, "Made up")]))
    api = site.api(site.member(project, "boss", "coordinator"))
    backups.back_up(tmp_path / "study.zip", lambda *_: None)
    backups.restore(tmp_path / "study.zip", lambda *_: None, replace=True)
    worker.make_round()
    assert shown(project)["state"] == "restored" and not job_queue.active(kind=collectors.JOB)
    paused = f"{API}/collectors/{collector.id}/paused"
    api.put(paused, json={"paused": True})
    assert api.put(paused, json={"paused": False}).status_code == 403
    assert api.post(f"{API}/collectors", json={"kind": "bluesky"}).status_code == 403
    collectors.resume(project, None, True, collector := collectors.numbered(project, collector.id))
    cancel_collecting()
    assert collector.cursor == {"at": 7} and len(shown(project)["gaps"]) == 1
    bring(project, collector, Batch({}, deleted=["post-1"]))
    assert not is_stored('"vega"') and shown(project)["deleted"] == 1


@on_sqlite
def test_gaps_show_wherever_estimates_do(site, project, command, tmp_path):
    def at(day, hour):
        return int(datetime(2026, 5, day, hour, tzinfo=UTC).timestamp())

    site.change(project, time_zone="America/Santiago")  # four hours behind
    collector = idle_collector(project)
    posts = [post(day, f"Text {day}", time=at(day, 16)) for day in (1, 2, 3, 4)]
    bring(project, collector, Batch({}, posts))
    site.label(boss := site.member(project, "boss", "coordinator"), "positive")
    api, browser = site.api(boss), site.client(boss)

    def chart():
        drawn = api.get(f"{API}/estimates/charts/time.svg?period=day").text
        assert "<svg" in drawn
        return drawn

    assert "gap_hours" not in api.get(f"{API}/estimates?period=day").json[0]
    assert "Gap in" not in chart()

    bring(
        project, collector, Batch({}, gaps=[Gap(at(3, 1), at(3, 9), "One"), Gap(at(3, 2), at(3, 10), "Two")])
    )
    rows = api.get(f"{API}/estimates?period=day").json
    days = {f"2026-05-0{day}": hours for day, hours in enumerate([0, 3, 6, 0], 1)}
    assert {row["period"]: row["gap_hours"] for row in rows} == days
    assert json.loads(command("estimate", "study", "--period", "day", "--json")) == rows
    command("estimate", "study", "--period", "day", "-o", tmp_path / "days.csv")
    for table in (
        (tmp_path / "days.csv").read_text("utf-8-sig"),
        browser.get("/p/study/estimates/table.csv?period=day").text,
    ):
        assert {row["period"]: float(row["gap_hours"]) for row in csv.DictReader(table.splitlines())} == days
    for period, hours in (("all", [9]), ("month", [9]), ("hour", [0, 1]), ("2026-05-01,2026-05-03", [3, 6])):
        assert sorted({row["gap_hours"] for row in api.get(f"{API}/estimates?period={period}").json}) == hours
    assert [gap["reason"] for gap in api.get(f"{API}/gaps").json] == ["One", "Two"]
    assert "Gap in collecting" in chart()
    for text in (
        command("estimate", "study"),
        command("estimate", "study", "--countings"),
        browser.get("/p/study/estimates").text,
        browser.get("/p/study/estimates/report.html").text,
    ):
        assert "2026-05-02 21:00 to 2026-05-03 06:00" in text

    site.change(collector, heard_at=time.time() - 2 * gaps.SILENT_SECONDS)
    assert [gap.ongoing for gap in gaps.of(project)] == [False, False, True]
    assert "It is not collecting" in browser.get(PAGE).text
    assert "collector has stopped" in browser.get("/p/study/dashboard").text
    collectors.pause(project, None, collector)
    assert "collector has stopped" not in browser.get("/p/study/dashboard").text
    site.change(project, status="archived")
    assert "Archived" in (page := browser.get(PAGE).text) and f"{PAGE}/" not in page
