"""Mastodon.py against a stand-in for a server."""

import time

import pytest

from labeling.collecting import mastodon
from labeling.collecting.filters import Filter
from labeling.collecting.mastodon_server import TOKEN, TOKEN_HOSTS
from labeling.collecting.settings import Mastodon
from tests.support.mastodon_server import MastodonServer

SECRET = "made-up-secret"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(mastodon, "POLL_SECONDS", 0.01)
    monkeypatch.delenv(TOKEN, raising=False)
    with MastodonServer() as server:
        server.limit = 10_000
        yield server


@pytest.fixture
def start(server, collector):
    yield lambda *tags, wanted=None: collector.start(Mastodon(server.address, tags or ["vote"]), wanted)
    collector.stop()


@pytest.fixture
def token(server, monkeypatch):
    server.token = SECRET
    monkeypatch.setenv(TOKEN, SECRET + "\n")
    monkeypatch.setenv(TOKEN_HOSTS, server.address)


def answers(server, path=""):
    return [status for asked, _, _, status in server.requests if path in asked]


def test_new_posts_pass_the_filter_and_can_be_imported(server, start, imported):
    server.post("Vega before the start #eleição", language="pt", at=time.time() - 5)
    collector = start("#Eleição", wanted=Filter(("vega",), ("pt",)))
    server.post("Vega in English #eleição")
    server.post("Outra #eleição", language="pt")
    server.post("Vega without the hashtag", language="pt")
    server.post("Vega in a damaged status #eleição", language="pt", account=None)
    first = server.post("Vega & eu\n#eleição", language="pt-BR")
    server.post("Vega? #eleição", language=None)
    collector.until_it_has("Vega & eu\n#eleição", "Vega? #eleição")
    row = imported(collector.posts.values())[0]
    assert (row.id, row.text, row.author) == (first, "Vega & eu\n#eleição", "madeup")
    assert abs(row.time.timestamp() - time.time()) < 60 and collector.seen == 5


def test_hashtags_share_requests_even_if_the_server_does_not_know_the_first(server, start):
    collector = start("unused", "a", "b", "c", "d", "e")
    texts = ["#a", "#b", "#c", "#d", "#e", "in both requests #a #e"]
    for text in texts:
        server.post(text)
    collector.until_it_has(*texts)
    assert {len(asked["any[]"]) for path, asked, _, _ in server.requests if "/tag/" in path} == {1, 3}


def test_an_outage_and_kills_lose_and_double_nothing(server, start):
    collector = start()
    server.refusal = 503, b"<h1>Down</h1>", {}
    collector.until_trouble("error 503")
    texts = [f"{number} #vote" for number in range(100)]
    for text in texts:
        server.post(text)
    server.refusal = None
    while (before := len(collector.posts)) < len(texts):
        start().until(lambda n=before: len(collector.posts) > n)
    assert (collector.all_texts, collector.seen, collector.trouble) == (sorted(texts), 100, None)


def test_batches_keep_coming_while_the_server_hangs(server, start):
    server.answering.clear()
    collector = start()
    server.post("#vote")
    collector.step()
    server.answering.set()
    collector.until_it_has("#vote")


def test_the_rate_limit_is_never_reached(server, start):
    server.limit, server.period = 4, 0.3
    collector = start()
    collector.until_trouble("rate limit")
    server.post("#vote")
    collector.until_it_has("#vote")
    assert 429 not in answers(server)


def test_a_limit_that_others_used_up_is_waited_for(server, start):
    server.limit, server.period = 4, 0.3
    for _ in range(4):
        server.count_request()
    collector = start()
    server.post("#vote")
    collector.until_it_has("#vote")
    assert answers(server).count(429) <= 1


@pytest.mark.parametrize(
    ("access", "cause"),
    [("disabled", "has turned off the local and remote posts"), ("authenticated", f"Set {TOKEN}")],
)
def test_a_closed_feed_is_named_and_read_once_it_opens(server, start, access, cause):
    server.access = {"local": access, "remote": access}
    collector = start()
    server.post("#vote")
    collector.until(lambda: answers(server, "/tag/") and cause in (collector.trouble or ""))
    server.access = {"local": "public", "remote": "public"}
    start().until_it_has("#vote")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {"error": "no"}, {}), "asks for a token (401)"),
        ((200, b"<html>", {}), "does not answer as a Mastodon server"),
        ((200, [{"id": "01HXYZ"}], {}), "does not answer as a Mastodon server"),
    ],
)
def test_other_answers_are_named(server, start, answer, cause):
    server.refusal = answer
    start().until_trouble(cause)


def test_a_post_that_federates_late_is_found(server, start, monkeypatch):
    collector = start()
    written = time.time() + 0.002
    server.post("on time #vote", at=written + 0.002)
    collector.until_it_has("on time #vote")
    server.post("late #vote", at=written)
    monkeypatch.setattr(mastodon, "LAG_SECONDS", (0, -1, 86_400))  # as if the ten minutes had passed
    start().until_it_has("on time #vote", "late #vote")


@pytest.mark.parametrize("has_batches", [True, False])
def test_deletions_and_edits_are_found_by_asking_again(server, start, monkeypatch, has_batches):
    server.has_batches = has_batches
    collector = start(wanted=Filter(("vega",)))
    texts = [f"Vega {number} #vote" for number in range(23 if has_batches else 4)]
    ids = list(map(server.post, texts))
    collector.until_it_has(*texts)
    server.delete(ids[-1])
    server.edit(ids[0], "Vega anew #vote")
    server.edit(ids[1], "The weather #vote")
    monkeypatch.setattr(mastodon, "ROUND_SECONDS", 0)
    start(wanted=Filter(("vega",))).until_it_has("Vega anew #vote", *texts[2:-1])
    asked = len(answers(server, "/statuses"))
    collector.until(lambda: len(answers(server, "/statuses")) > asked + 5)
    assert collector.added == len(texts) + 1


def test_neither_a_proxys_404_nor_another_server_deletes_posts(server, start, monkeypatch):
    collector = start()
    server.post("#vote")
    collector.until_it_has("#vote")
    monkeypatch.setattr(mastodon, "ROUND_SECONDS", 0)
    server.refusal = 404, b"<h1>Not found</h1>", {}
    start().until(lambda: len(answers(server, "/statuses")) > 1)
    with MastodonServer() as other:
        collector.start(Mastodon(other.address, ["vote"])).until(lambda: len(answers(other)) > 6)
        collector.stop()
    assert collector.all_texts == ["#vote"] and not answers(other, "/statuses")


def test_with_a_token_the_stream_brings_deletions_and_edits(server, start, token):
    server.access = {"local": "authenticated", "remote": "authenticated"}
    collector = start()
    deleted, edited = server.post("1 #vote"), server.post("2 #vote")
    collector.until(lambda: len(collector.posts) == 2 and server.listeners)
    server.delete(deleted)
    server.edit(edited, "3 #vote")
    collector.until_it_has("3 #vote")
    assert not answers(server, "/statuses") and not collector.troubles
    assert SECRET not in str(collector.cursor)


def test_the_token_goes_only_to_the_hosts_that_are_named(server, start, token, collector):
    with MastodonServer() as other:
        server.streaming = other.streaming
        start().until_trouble(f"points to {other.address}")
        server.refusal = 302, {}, {"Location": f"{other.address}/api/v2/instance"}
        collector.until(lambda: (collector.trouble or "").startswith("The server points"))
        assert not other.requests
        collector.start(Mastodon(other.address, ["vote"])).until(lambda: answers(other, "/tag/"))
        collector.stop()
    assert {given for _, _, given, _ in other.requests} == {None}


def test_a_refused_token_is_named_but_not_shown(server, start, token):
    server.refusal = 401, {"error": f"{SECRET} is invalid"}, {}
    collector = start()
    collector.until_trouble(f"refuses the token in {TOKEN}")
    assert SECRET not in str(collector.troubles)
