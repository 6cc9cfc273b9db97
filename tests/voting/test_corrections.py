"""Several answers to one claim: replays, corrections, two devices, the quota and the limits."""

import time
from types import SimpleNamespace

import pytest

from labeling.corpus.targets import spans
from tests.support.forms import form_on
from webapp.db.database import db, is_writing, writing
from webapp.db.tables.corpus import Item, Target
from webapp.db.tables.labelling import Flag, Vote
from webapp.projects import guidelines
from webapp.voting import answering, api, dealing, voting

VOTES = "/api/v1/projects/study/votes"


@pytest.fixture
def ana(site):
    return site.member(site.project(labels="sentiment", items=6, repeat_share=0, created_at=0), "Ana")


def held(member, hold=1):
    return [claim["claim"] for claim in voting.submit(member, [], hold)["claims"]]


def send(member, claim, label, hold=0, **fields):
    """The refusal's code, or "saved"."""
    reply = voting.submit(member, [{"claim": claim, "label": label, **fields}], hold)
    return "saved" if reply["saved"] == [claim] else reply["rejected"][0]["code"]


def standing(member):
    names = {None: None, **dict(enumerate(label.name for label in member.project.labels))}
    return [
        names[label] for (label,) in db.session.query(Vote.label).filter_by(current=True).order_by(Vote.id)
    ]


def test_the_answer_given_last_counts_whichever_device_sends_last(ana):
    (claim,), start = held(ana), time.time() - 60
    assert send(ana, claim, "positive", time=start + 1, revision=2) == "saved"
    assert send(ana, claim, "negative", time=start + 3) == "saved"
    assert send(ana, claim, "neutral", time=start + 2, revision=8) == "superseded"
    for replay in ({"label": "positive", "time": start + 1}, {"label": "negative", "time": start + 3}):
        assert send(ana, claim, **replay) == "saved"
    assert (standing(ana), db.session.query(Vote).count()) == (["negative"], 2)


def test_an_answer_that_is_not_stored_is_never_called_saved(ana):
    (claim,) = held(ana)
    send(ana, claim, "positive", revision=2)
    assert send(ana, claim, "negative") == "superseded"


def test_of_two_labels_in_one_call_the_first_is_saved_and_a_flag_saves_no_label(ana):
    (claim,) = held(ana)
    reply = voting.submit(ana, [{"claim": claim, "label": label} for label in ("positive", "negative")], 0)
    assert (reply["saved"], len(reply["rejected"]), standing(ana)) == ([claim], 1, ["positive"])
    assert send(ana, claim, "neutral", flag="A note") == "superseded"


def test_an_undo_that_arrives_after_its_claim_expired_is_no_skip(ana):
    (claim,) = held(ana)
    dealing.free_overdue(ana.project, time.time() + ana.project.lease_seconds)
    assert send(ana, claim, None, revision=1, keep=True) == "saved"
    assert standing(ana) == [] and claim in held(ana, 6)
    assert (send(ana, claim, "positive", revision=2), standing(ana)) == ("saved", ["positive"])


@pytest.mark.parametrize("wrong", [-1, 4e9, "noon"])
def test_a_wrong_clock_loses_no_vote_and_blocks_no_correction(ana, wrong):
    (claim,) = held(ana)
    assert send(ana, claim, "positive", time=wrong) == "saved"
    assert send(ana, claim, "negative", time=time.time()) == "saved"
    assert standing(ana) == ["negative"]


def test_an_older_unsent_vote_does_not_overwrite_a_correction_under_your_votes(site, ana):
    (claim,) = held(ana)
    send(ana, claim, "positive")
    given_offline, client = time.time(), site.client(ana)
    form_on(client.get("/p/study/votes"), "Made-up").send(client, label="neutral")
    assert send(ana, claim, "negative", revision=2, time=given_offline) == "superseded"
    assert standing(ana) == ["neutral"]


@pytest.mark.parametrize("in_one_call", [False, True])
def test_labelling_a_skipped_item_does_not_pass_the_quota(site, ana, in_one_call):
    site.change(ana, quota=2)
    skipped, _ = held(ana, 2)
    send(ana, skipped, None)
    rest = [{"claim": claim, "label": "positive"} for claim in held(ana, 2)]
    late = [{"claim": skipped, "label": "negative", "revision": 2}]
    replies = [voting.submit(ana, votes, 2) for votes in ([late + rest] if in_one_call else [late, rest])]
    assert replies[-1]["progress"] == {"done": 2, "quota": 2}
    assert [refusal["code"] for refusal in replies[-1]["rejected"]] == ["quota"]


def test_your_votes_refuses_a_label_past_the_quota_in_the_readers_language(site, ana):
    site.change(ana, quota=1)
    site.label(ana, None, 1)
    site.label(ana, "positive")
    client = site.client(ana)
    client.environ_base["HTTP_ACCEPT_LANGUAGE"] = "es"
    page = form_on(client.get("/p/study/votes"), "Omitido").send(client, label="neutral")
    assert (page.status_code, standing(ana)) == (409, [None, "positive"])
    assert "ya completaste tu parte.</p>" in page.text


def test_lowering_the_quota_loses_no_vote_that_is_on_its_way(site, ana):
    votes = [{"claim": claim, "label": "positive"} for claim in held(ana, 3)]
    site.change(ana, quota=1)
    assert len(voting.submit(ana, votes, 1)["saved"]) == 3


def test_an_archived_project_neither_stores_a_vote_nor_rejects_it(site, ana):
    body, script = {"votes": [{"claim": held(ana)[0], "label": "positive"}]}, site.api(ana)
    site.change(ana.project, status="archived")
    assert (script.post(VOTES, json=body).json["error"]["code"], standing(ana)) == ("archived", [])
    site.change(ana.project, status="paused")
    assert script.post(VOTES, json=body).json["saved"]


def test_a_flag_needs_no_vote_and_its_replay_does_not_undo_a_dismissal(site, ana):
    (claim,) = held(ana)
    flag = [{"claim": claim, "flag": "Not Spanish"}]
    assert voting.submit(ana, flag, 0)["saved"] == [claim]
    assert (held(ana), standing(ana)) == ([claim], [])
    site.change(db.session.query(Flag).one(), resolved=True)
    voting.submit(ana, flag, 0)
    assert db.session.query(Flag.note, Flag.resolved).all() == [("Not Spanish", True)]


def test_a_vote_names_the_guidelines_on_its_page_and_whoever_was_away_is_told(site, ana):
    def is_told(member):
        return 'id="outdated" role="status">' in site.client(member).get("/p/study/label").text

    for text in ("First", "Second"):
        guidelines.publish(ana.project, None, text)
    first, second = held(ana, 2)
    send(ana, first, "positive", guidelines=1)
    assert is_told(ana) and not is_told(site.member(ana.project, "Newcomer", consented_at=time.time()))
    send(ana, second, "positive")
    assert not is_told(ana)
    assert db.session.query(Vote.guidelines_version).order_by(Vote.id).all() == [(1,), (2,)]


def test_corrections_of_one_claim_cannot_pile_up(ana, monkeypatch):
    monkeypatch.setattr(answering, "MAX_ANSWERS_A_CLAIM", 2)
    (claim,) = held(ana)
    votes = [{"claim": claim, "label": ("positive", "negative")[n % 2], "revision": n} for n in range(1000)]
    for _ in range(2):
        assert voting.submit(ana, votes, 0)["saved"] == [claim]
    assert (standing(ana), db.session.query(Vote).count()) == (["negative"], 1)
    assert [send(ana, claim, "neutral", revision=n) for n in (1000, 1001)] == ["saved", "invalid"]


@pytest.mark.database("sqlite")
def test_a_flood_is_slowed_for_its_sender_alone_and_refused_only_if_it_does_not_wait(site, ana, monkeypatch):
    waits = []
    clock = SimpleNamespace(monotonic=lambda: 0.0, sleep=waits.append)
    monkeypatch.setattr(api, "time", clock)
    flood, script = {"votes": [{"claim": held(ana)[0], "label": "positive"}] * 1000}, site.api(ana)
    assert [script.post(VOTES, json=flood).status_code for _ in range(22)] == [200] * 21 + [429]
    assert site.api(site.member(ana.project, "Ben")).post(VOTES, json={}).status_code == 200
    clock.monotonic = lambda: sum(waits)
    assert [script.post(VOTES, json=flood).status_code for _ in range(2)] == [200, 200]
    assert waits == [1, 1, 1]


@pytest.mark.database("sqlite")
def test_a_held_tweet_is_highlighted_once_and_keeps_no_other_click_waiting(site, ana, monkeypatch):
    with writing():
        db.session.add(target := Target(project_id=ana.project_id, name="Tweet", aliases=[]))
        db.session.flush()
        db.session.query(Item).update({"target_id": target.id})
    under_the_lock = []
    monkeypatch.setattr(voting, "spans", lambda *given: under_the_lock.append(is_writing()) or spans(*given))
    for _ in range(2):
        assert voting.submit(ana, [], 1)["claims"][0]["highlights"] == [(8, 13)]
    assert under_the_lock == [False]
