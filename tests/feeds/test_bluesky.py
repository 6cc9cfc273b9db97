"""The atproto client against a stand-in for Jetstream."""

import time

import pytest

from labeling.collecting import bluesky
from labeling.collecting.filters import Filter
from labeling.collecting.settings import Bluesky
from tests.support.jetstream_server import POST, JetstreamServer, message


@pytest.fixture
def server():
    with JetstreamServer() as server:
        yield server


@pytest.fixture
def running(server, collector):
    collector.start(Bluesky(server.address), Filter(("vega",)))
    server.post("Vega 0")
    collector.until_it_has("Vega 0")
    yield collector
    collector.stop()


def test_posts_pass_by_words_hashtags_and_language(server, collector, imported):
    collector.start(Bluesky(server.address), Filter(("Ada Vega", "eleição*"), ("pt",)))
    link = {"$type": "app.bsky.embed.external"}
    link["external"] = {"uri": "https://example.org/debate-final", "title": "", "description": ""}
    first = server.post(
        "ADA VEGA &amp; 1", langs=["pt-BR"], embed=link, createdAt="2024-05-01T12:00:00-03:00"
    )
    server.post("#Eleicao2026 2", langs=["en", "pt"])
    server.post("só a etiqueta 3", langs=["pt"], tags=["eleição"])
    server.post("Ada Vega sem língua 4", langs=None, createdAt="2999-01-01T00:00:00Z")
    server.post("Ada Vega in English", langs=["en"])
    server.post("Ada Vegas não é ela", langs=["pt"])
    server.commit("create", "at://did:plc:madeup/app.bsky.feed.like/1", {"text": "Ada Vega"})
    server.account("did:plc:other", None)
    collector.until(lambda: collector.seen == 7)
    rows = imported(collector.posts.values())
    assert [row.text[-1] for row in rows] == ["1", "2", "3", "4"]
    assert (rows[0].id, rows[0].text, rows[0].author) == (first, "ADA VEGA &amp; 1", "did:plc:madeup")
    assert (str(rows[0].time), rows[0].links) == ("2024-05-01 15:00:00+00:00", "example debate final")
    assert abs(rows[3].time.timestamp() - time.time()) < 60
    assert "zstdDictionary" in server.requests[0][1]


def test_deletions_edits_and_closed_accounts_are_followed(server, running):
    deleted, edited, off_topic = (server.post(f"Vega {name}") for name in ("deleted", "old", "leaving"))
    for status in ("deleted", "deactivated", "throttled"):
        server.post(f"Vega's account is {status}", did=f"did:plc:{status}")
    running.until(lambda: len(running.posts) == 7)
    server.delete(deleted)
    server.post("Vega new", uri=edited)
    server.post("The weather", uri=off_topic)
    server.delete(server.post("Vega for an instant"))
    for status in ("deleted", "deactivated", "throttled"):
        server.account(f"did:plc:{status}", status)
    server.post("Vega last")
    running.until_it_has("Vega 0", "Vega new", "Vega's account is throttled", "Vega last")


def test_a_kill_at_any_point_loses_and_doubles_nothing(server, running, monkeypatch):
    monkeypatch.setattr(bluesky, "BATCH_EVENTS", 7)
    texts = [f"Vega {number}" for number in range(30)]
    for text in texts[1:]:
        server.post(text)
    while len(running.posts) < len(texts):
        before = running.seen
        running.start(Bluesky(server.address), Filter(("vega",))).until(lambda n=before: running.seen > n)
    assert (running.all_texts, running.seen, running.gaps) == (sorted(texts), 30, [])


@pytest.mark.parametrize("how", ["close", "InternalError"])
def test_it_goes_on_when_the_server_ends_the_connection(server, running, how):
    server.hang_up(how)
    server.post("Vega 1")
    running.until_it_has("Vega 0", "Vega 1")
    assert running.trouble is None and len(server.requests) == 2


def test_a_stalled_connection_is_shown_and_replaced(server, collector, monkeypatch):
    monkeypatch.setattr(bluesky, "STALL_SECONDS", 0.1)
    monkeypatch.setattr(bluesky, "SILENCE_SECONDS", 0.1)
    collector.start(Bluesky(server.address))
    server.post("before")
    collector.until_it_has("before")
    server.hang_up("stall")
    server.post("after")
    collector.until_trouble("Nothing comes from ws://127.0.0.1")
    collector.until_it_has("before", "after")
    assert collector.trouble is None


def test_a_429_is_named_and_its_wait_is_kept(server, running):
    server.refusal = 429, {"Retry-After": "1"}
    server.hang_up()
    server.post("Vega 1")
    running.until_trouble("limits how often to connect (429)")
    server.refusal = None
    running.until_it_has("Vega 0", "Vega 1")
    (refused, _), (accepted, _) = server.requests[1:]
    assert accepted - refused >= 1 and running.trouble is None


def test_an_outage_longer_than_the_window_is_one_gap(server, running):
    running.stop()
    stopped = running.cursor["time"]
    server.post("Vega lost")
    server.forget()
    running.start(Bluesky(server.address)).until(lambda: len(server.requests) == 3)
    running.stop()  # before the first event, which tells where the gap ends
    server.post("Vega 1", at=stopped + 500)
    running.start(Bluesky(server.address)).until_it_has("Vega 0", "Vega 1")
    assert [(gap.start, gap.end) for gap in running.gaps] == [(int(stopped), int(stopped) + 501)]


@pytest.mark.parametrize("same_address", [False, True])
def test_a_server_with_other_numbers_is_resumed_by_time(running, same_address):
    with JetstreamServer(first_seq=1 if same_address else 5000) as other:
        other.post("Vega long ago", at=time.time() - 100)
        other.post("Vega 1")
        running.cursor["address"] = other.address if same_address else running.cursor["address"]
        running.start(Bluesky(other.address)).until_it_has("Vega 0", "Vega 1")
        running.stop()


def test_malformed_events_cost_only_themselves(server, running):
    uri = f"at://did:plc:madeup/{POST}/odd"
    odd = [
        lambda: server.add("commit", "did:plc:madeup", frame="{not json"),
        lambda: server.add("commit", "did:plc:madeup", frame=message("news", seq=1)),
        lambda: server.add("commit", "did:plc:madeup", collection=POST),
        lambda: server.add("commit", "did:plc:madeup", frame=message("commit")),
        lambda: server.commit("create", uri, {"$type": POST, "text": ["Vega"], "langs": 7, "tags": 7}),
        lambda: server.commit("create", uri, {"$type": POST, "text": "Vega", "facets": [3]}),
        lambda: server.commit("create", uri, {"_data": 1, "": {"_": []}}),
        lambda: server.commit("create", uri, "Vega"),
        lambda: server.commit("create", uri + "\0", {"$type": POST, "text": "Vega"}),
    ]
    for number, add in enumerate(odd, 1):
        add()
        server.post(f"Vega {number}", createdAt=number)
    running.until_it_has(*(f"Vega {number}" for number in range(len(odd) + 1)))
    assert running.cursor["seq"] == server.events[-1].seq
