import time
from collections import Counter

import pytest
from sqlalchemy import select

from labeling.assignment import REPEAT_GAP
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Claim, Decision, Flag, KnownAnswer, Tally, Vote
from webapp.gold.tallies import rejudge_all
from webapp.voting import dealing, voting


def ask(member, hold=1, **options):
    return voting.submit(member, [], hold, **options)


def answer(member, claim, label, hold=0, **fields):
    return voting.submit(member, [{"claim": claim["claim"], "label": label, **fields}], hold)


def rows(table, **filters):
    query = select(table).filter_by(**filters).order_by(*table.__table__.primary_key)
    return db.session.scalars(query.execution_options(populate_existing=True)).all()


@pytest.fixture
def trio(site):
    """One item that wants two votes, and three annotators."""
    project = site.project(votes="2", items=1)
    return [site.member(project, name) for name in "abc"]


def test_an_item_is_never_handed_to_more_annotators_than_configured(trio):
    assert [len(ask(member)["claims"]) for member in trio] == [1, 1, 0]


def test_a_reload_shows_the_same_tweets_in_the_same_order(site):
    member = site.member(site.project(items=20), "a")
    assert ask(member, 3)["claims"] == ask(member, 3)["claims"] == ask(member, 1)["claims"]


def test_a_double_click_counts_once(trio):
    (claim,) = ask(trio[0])["claims"]
    assert answer(trio[0], claim, "positive")["saved"] == [claim["claim"]]
    assert answer(trio[0], claim, "positive")["saved"] == [claim["claim"]]
    assert len(rows(Vote)) == 1


def test_a_different_answer_at_the_same_revision_is_not_called_saved(trio):
    (claim,) = ask(trio[0])["claims"]
    answer(trio[0], claim, "positive")
    result = answer(trio[0], claim, "negative")
    assert result["saved"] == []
    assert "higher revision" in result["rejected"][0]["reason"]


def test_a_replayed_outbox_cannot_undo_a_correction(trio):
    (claim,) = ask(trio[0])["claims"]
    answer(trio[0], claim, "positive")
    answer(trio[0], claim, "negative", revision=1)
    answer(trio[0], claim, "positive")
    assert [(vote.label, bool(vote.current)) for vote in rows(Vote)] == [(0, False), (1, True)]
    assert rows(Tally)[0].best == 1


def test_a_skip_frees_the_slot_and_is_not_offered_again(trio):
    first, second, third = trio
    (claim,) = ask(first)["claims"]
    ask(second)
    assert answer(first, claim, None, hold=1)["claims"] == []
    assert len(ask(third)["claims"]) == 1


def test_undo_retracts_the_vote_and_keeps_the_slot(trio):
    first, second, third = trio
    (claim,) = ask(first)["claims"]
    ask(second)
    answer(first, claim, "positive")
    result = answer(first, claim, None, revision=1, keep=True)
    assert result["claims"] == [claim | {"revision": 2}]
    assert result["progress"]["done"] == 0
    assert (rows(Tally)[0].votes, rows(Tally)[0].skips) == (0, 0)
    assert ask(third)["claims"] == []


def test_a_vote_that_arrives_after_its_claim_expired_is_kept_and_counts(trio):
    held = [ask(member)["claims"][0] for member in trio[:2]]
    held += ask(trio[2], now=time.time() + 3600)["claims"]
    for member, claim in zip(trio, held, strict=True):
        assert answer(member, claim, "positive")["saved"]
    assert rows(Tally)[0].votes == 3


def test_an_expired_claim_comes_back_to_its_owner_under_the_same_id(trio):
    before = ask(trio[0])["claims"]
    dealing.free_overdue(trio[0].project, time.time() + 3600)
    assert rows(Claim)[0].status == "expired"
    assert ask(trio[0])["claims"] == before


def test_an_item_left_after_undo_comes_back_to_the_same_annotator(trio):
    (claim,) = ask(trio[0])["claims"]
    answer(trio[0], claim, "positive")
    answer(trio[0], claim, None, revision=1, keep=True)
    dealing.free_overdue(trio[0].project, time.time() + 3600)
    assert ask(trio[0])["claims"] == [claim | {"revision": 2}]


def test_no_work_has_a_different_state_for_each_cause(site, trio):
    assert ask(site.member(site.project("bare"), "d"))["state"] == "empty"
    held = [ask(member)["claims"][0] for member in trio[:2]]
    assert ask(trio[2])["state"] == "waiting"
    for member, claim in zip(trio, held, strict=False):
        answer(member, claim, "positive")
    assert ask(trio[2])["state"] == "done"
    site.change(trio[2].project, status="paused")
    assert ask(trio[2])["state"] == "paused"


def test_a_bad_vote_blocks_no_other(trio):
    (claim,) = ask(trio[0])["claims"]
    (others,) = ask(trio[1])["claims"]
    bad = [
        7,
        {"claim": "unknown", "label": "positive"},
        {"claim": "nul\0", "label": "positive"},
        {"claim": others["claim"], "label": "positive"},
        {"claim": claim["claim"], "label": ["positive"]},
        {"claim": claim["claim"], "label": "positive", "revision": -1},
        {"claim": claim["claim"]},
    ]
    result = voting.submit(trio[0], [*bad, {"claim": claim["claim"], "label": "neutral", "ms": -5}], 0)
    assert (result["saved"], len(result["rejected"])) == ([claim["claim"]], len(bad))
    assert [(vote.label, vote.ms) for vote in rows(Vote)] == [(2, None)]


def test_a_tie_asks_for_another_vote_and_never_becomes_gold(site):
    project = site.project(votes="2-3", items=1)
    for name, label in zip("abc", ["positive", "negative", "neutral"], strict=True):
        assert site.label(site.member(project, name), label) == 1
    assert site.label(site.member(project, "d"), "positive") == 0
    assert [(tally.status, tally.label) for tally in rows(Tally)] == [("contested", None)]


def test_somebody_excluded_stops_using_up_slots(site, trio):
    (claim,) = ask(trio[0])["claims"]
    ask(trio[1])
    site.change(trio[0], excluded=True)
    result = answer(trio[0], claim, "positive", hold=1)
    assert (result["saved"], result["state"]) == ([claim["claim"]], "excluded")
    assert len(ask(trio[2])["claims"]) == 1


def test_a_quota_caps_what_one_annotator_can_take(site):
    member = site.member(site.project(items=20, quota=4), "fast")
    assert len(ask(member, 10)["claims"]) == 4
    assert site.label(member, "positive") == 4
    assert ask(member)["state"] == "quota"


def test_a_flag_is_stored_with_its_note(trio):
    answer(trio[0], ask(trio[0])["claims"][0], None, flag="Not Spanish")
    assert [flag.note for flag in rows(Flag)] == ["Not Spanish"]


def test_hidden_repeats_are_spaced_look_the_same_and_do_not_count(site):
    member = site.member(site.project(items=80, repeat_share=0.4), "a")
    seen = []
    site.label(member, lambda claim: seen.append(claim) or "positive")
    texts = [claim["text"] for claim in seen]
    repeated = [text for text, times in Counter(texts).items() if times == 2]
    assert repeated and max(Counter(texts).values()) == 2 and len(set(texts)) == 80
    for text in repeated:
        first, second = (place for place, other in enumerate(texts) if other == text)
        assert second - first > REPEAT_GAP
        assert seen[first] | {"claim": ""} == seen[second] | {"claim": ""}
    assert {tally.votes for tally in rows(Tally)} == {1}


def test_a_known_answer_is_served_once_as_a_check(site):
    project = site.project(items=30, check_share=0.9, repeat_share=0)
    item = project.last_item_id
    with writing():
        db.session.add(Decision(project_id=project.id, item_id=item, label=0, source="coordinator"))
        db.session.add(KnownAnswer(project_id=project.id, item_id=item))
    rejudge_all(project, [item])
    site.label(site.member(project, "a"), "negative")
    assert [vote.stream for vote in rows(Vote, item_id=item)] == ["check"]
    assert [(tally.label, tally.votes) for tally in rows(Tally, item_id=item)] == [(0, 0)]


def test_a_closed_page_soon_gives_up_its_claims_unless_it_opens_again(trio):
    gone, reloaded, waiting = trio
    (late,) = ask(gone)["claims"]
    held = ask(reloaded)["claims"]
    assert [ask(member, leaving=True)["claims"] for member in (gone, reloaded)] == [[], []]
    assert (ask(reloaded)["claims"], ask(waiting)["state"]) == (held, "waiting")
    later = time.time() + voting.LEAVING_SECONDS + 1
    assert ask(waiting, now=later)["state"] == "open"
    assert [claim.status for claim in rows(Claim)] == ["expired", "held", "held"]
    assert answer(gone, late, "positive")["saved"] == [late["claim"]]
