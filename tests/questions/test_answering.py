"""Several questions a tweet, from the claim to the gold."""

import contextlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select, text

from labeling.quality.review import Evidence, review_together
from labeling.votes import Votes
from tests.support.codebooks import VACCINES, answer, ask, gold, question, submit
from tests.support.forms import form_on
from tests.support.processes import wait_for
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Tally, Vote
from webapp.db.tables.people import Member
from webapp.errors import Conflict
from webapp.gold import tallies, tally_sheet, vote_sheet
from webapp.projects import projects, questions
from webapp.quality import crowd_reports, settling
from webapp.review import adjudication, checks, queues
from webapp.sampling import samples
from webapp.targets.queries import set_unmatched
from webapp.voting import answering, own_work, voting

ALL = ["relevant", "stance", "topics"]
FOR = {"relevant": "yes", "stance": "positive", "topics": ["cost", "safety"]}
OTHER = {"relevant": "no", "topics": []}
API = "/api/v1/projects/study"


def votes_by_variable(project):
    standing = db.session.scalars(select(Vote.variable).where(Vote.current, Vote.label.is_not(None)))
    return Counter(project.codebook.variables[number].name for number in standing)


def asked(claims):
    return [claim["questions"] for claim in claims]


def test_one_claim_covers_all_questions_and_each_gets_its_own_gold(site, study):
    for name in ("ana", "ben"):
        assert asked(answer(site.member(study, name), FOR)) == [ALL] * 6
    found = [set(gold(study, name)) for name in ("relevant", "stance", "topics:children", "topics:cost")]
    assert found == [{"yes"}, {"positive"}, {"no"}, {"yes"}]
    assert answer(site.member(study, "cid"), FOR) == []


def test_a_hidden_question_stores_no_vote_and_its_gold_says_that_it_does_not_apply(site, study):
    for name in ("ana", "ben"):
        answer(site.member(study, name), OTHER | {"stance": "negative"})
    assert votes_by_variable(study)["stance"] == 0
    assert set(gold(study, "stance")) == {"not-applicable"}
    with pytest.raises(Conflict, match="does not apply"):
        adjudication.decide(study, None, study.id_base + 1, "positive")


def test_an_item_comes_back_for_the_questions_in_doubt_alone(site, study):
    site.change(study, max_votes=3)
    answer(site.member(study, "ana"), FOR)
    answer(site.member(study, "ben"), FOR | {"stance": "negative"})
    assert asked(answer(site.member(study, "cid"), FOR)) == [["stance"]] * 6
    assert votes_by_variable(study)["relevant"] == 12


def test_a_questions_gold_counts_only_where_its_parents_gold_meets_the_condition(site, study):
    site.change(study, min_votes=1, consensus="majority")
    ana, item, relevant = site.member(study, "ana"), study.id_base + 1, questions.named(study, "relevant")
    answer(ana, FOR)
    assert gold(study, "stance")[0] == "positive"
    decided = adjudication.decide(relevant, None, item, "no")
    assert gold(study, "stance")[:2] == ["not-applicable", "positive"]
    adjudication.undo(relevant, None, decided.id)
    assert gold(study, "stance")[0] == "positive"


def test_while_the_parent_is_contested_nobody_is_asked_and_its_decision_brings_the_item_back(site, study):
    ana, ben, relevant = (
        site.member(study, "ana"),
        site.member(study, "ben"),
        questions.named(study, "relevant"),
    )
    answer(ana, FOR)
    answer(ben, FOR | {"relevant": "no"})
    assert set(gold(study, "stance")) == {None} and answer(site.member(study, "cid"), FOR) == []
    (case, *_) = queues.next_cases(relevant, "contested")
    assert queues.sizes(study)["contested"] == 0
    adjudication.decide(relevant, None, case["item"], "yes")
    assert (answer(ana, FOR), asked(answer(ben, FOR))) == ([], [["stance"]])
    assert gold(study, "stance")[0] == "positive"


def test_correcting_the_parent_keeps_the_answer_that_was_given_when_the_item_came_back(site, study):
    ana, item = site.member(study, "ana"), study.id_base + 1
    first = answer(ana, OTHER)
    adjudication.decide(questions.named(study, "relevant"), None, item, "yes")
    assert asked(answer(ana, FOR)) == [["stance"]]
    (token,) = (claim["claim"] for claim in first if claim["text"].endswith(" 0"))
    own_work.correct(ana, token, "relevant", "yes", 0)
    assert queues.case(study, item)["votes"]["positive"] == 1
    assert len(vote_sheet.read(study)[study.variable.number].votes) == 1


def test_dropping_a_condition_asks_at_once_those_who_wait_for_the_parent(site, study):
    ana = site.member(study, "ana")
    answer(ana, OTHER)
    ask(study, VACCINES[0], replace(VACCINES[1], when={}), VACCINES[2])
    assert asked(answer(ana, FOR)) == [["stance"]] * 6


def test_a_question_added_to_a_running_study_is_asked_alone_even_of_those_who_have_had_the_items(site):
    project = site.project(labels="sentiment", votes="1", items=40, repeat_share=0, consensus="majority")
    ana = site.member(project, "ana")
    site.label(ana, "positive", 25)
    before, (first,) = samples.read(project).in_sample, project.codebook.questions
    ask(project, first, question("irony", "yes,no"))
    claims = answer(ana, {"label": "negative", "irony": "no"})
    assert asked(claims) == [["irony"]] * 25 + [["label", "irony"]] * 15
    numbers = [int(claim["text"].split()[-1]) for claim in claims[:25]]
    assert sorted(numbers) == np.flatnonzero(before).tolist() != numbers
    assert Counter(gold(project, "label")) == {"positive": 25, "negative": 15}
    assert set(gold(project, "irony")) == {"no"}


def test_items_with_imported_gold_are_drawn_for_the_other_questions(site, load):
    project = site.project(labels="sentiment", votes="1", repeat_share=0, consensus="majority")
    load(project, "text,label\nOne,positive\nTwo,negative\n", label="label")
    ask(project, *project.codebook.questions, question("irony", "yes,no"))
    assert asked(answer(site.member(project, "ana"), {"irony": "yes"})) == [["irony"]] * 2
    assert samples.read(project).given.all()


def test_a_question_that_is_no_longer_asked_keeps_its_gold(site, study):
    answer(site.member(study, "ana"), FOR, 2)
    answer(site.member(study, "ben"), FOR, 1)
    ask(study, *VACCINES[:2], replace(VACCINES[2], asked=False))
    assert asked(answer(site.member(study, "cid"), FOR)) == [ALL[:2]] * 5
    assert gold(study, "topics:cost").count("yes") == 1


@pytest.mark.parametrize("hold", [1, 4])
def test_a_question_about_the_post_is_asked_once_however_many_targets_it_has(site, load, hold):
    project = site.project(labels="sentiment", votes="1", repeat_share=0, consensus="majority")
    load(project, "id,text,target\n1,Both,A\n1,Both,B\n2,Neither,A\n2,Neither,B\n", target="target")
    ask(project, *VACCINES[:2])
    claims = answer(site.member(project, "ana"), lambda c: FOR_POST[c["text"]], hold=hold)
    assert Counter(map(tuple, asked(claims))) == {("relevant", "stance"): 2, ("stance",): 1}
    assert gold(project, "relevant") == ["yes", "yes", "no", "no"]
    assert gold(project, "stance") == ["positive"] * 2 + ["not-applicable"] * 2
    settling.settle(project)
    assert crowd_reports.annotators(questions.named(project, "relevant"))[0]["votes"] == 2
    assert gold(project, "relevant") == ["yes", "yes", "no", "no"]


FOR_POST = {"Both": {"relevant": "yes", "stance": "positive"}, "Neither": {"relevant": "no"}}


@pytest.mark.database("postgres")
def test_clicks_on_two_targets_of_one_post_do_not_deadlock(site, load, monkeypatch):
    project = site.project(labels="sentiment", votes="1", repeat_share=0)
    load(project, "id,text,target\n1,Both,A\n1,Both,B\n", target="target")
    ask(project, *VACCINES[:2])
    people = [site.member(project, name) for name in ("ana", "ben")]
    clicks = [(member.id, submit(member, [], 1)[0]["claim"]) for member in people]
    store, stored_both, tries = answering.store, threading.Barrier(2), []

    def store_and_wait(*arguments):
        tries.append(reply := store(*arguments))
        with contextlib.suppress(threading.BrokenBarrierError):
            stored_both.wait(0.3)
        return reply

    def click(member_id, claim):
        with site.app.app_context():
            submit(db.session.get(Member, member_id), [{"claim": claim, "answers": FOR_POST["Both"]}], 0)

    monkeypatch.setattr(answering, "store", store_and_wait)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(click, *zip(*clicks, strict=True)))
    assert len(tries) == 2 and gold(project, "relevant") == ["yes"] * 2


@pytest.mark.database("postgres")
def test_a_job_holds_no_item_while_it_waits_for_a_click_on_its_sibling(site, load):
    project = site.project(labels="sentiment", votes="1")
    load(project, "id,text,target\n1,Both,A\n1,Both,B\n", target="target")
    submit(site.member(ask(project, *VACCINES[:2]), "ana"), [], 1)
    first, second = project.id_base + 1, project.id_base + 2
    tallies.rejudge_all(project, [first, second])

    def retire(project_id):
        with site.app.app_context():
            set_unmatched(projects.by_id(project_id), np.array([second]), True)

    with ThreadPoolExecutor(1) as pool, writing(keep_loaded=True):
        tallies.lock([first])
        job = pool.submit(retire, project.id)
        wait_for(lambda: db.session.scalar(text("SELECT 1 FROM pg_locks WHERE NOT granted")))
        assert db.session.scalar(text(tallies.UNLESS_LOCKED), {"item": second}) == second
    job.result()


def test_a_correction_replaces_all_answers_and_a_replay_changes_nothing(site, study):
    ana = site.member(study, "ana")
    vote = {"claim": submit(ana, [], 1)[0]["claim"], "answers": FOR}
    for sent in (vote, vote, vote | {"answers": OTHER, "revision": 1}, vote):
        submit(ana, [sent], 0)
    assert set(votes_by_variable(study).items()) == {
        (name, 1) for name in ("relevant", "topics:children", "topics:cost", "topics:safety")
    }
    db.session.refresh(ana)
    assert (db.session.query(Vote).count(), ana.done) == (9, 1)


def test_a_label_alone_answers_the_main_question_and_skips_the_others(site, study):
    assert site.label(site.member(study, "ana"), "negative") == 6
    assert votes_by_variable(study) == {"stance": 6}


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"stanse": "positive"}, "no question “stanse”"),
        ({"stance": "not-applicable"}, "stance: The label must be one of: positive, negative, unclear"),
        ({"stance": ["positive", "negative"]}, "stance: The label must be"),
        ({"topics": ["cost", {}]}, "topics: The label must be"),
        (["positive"], "is an object"),
    ],
)
def test_a_wrong_answer_is_refused_with_its_cause(site, study, answers, cause):
    ana = site.member(study, "ana")
    reply = voting.submit(ana, [{"claim": submit(ana, [], 1)[0]["claim"], "answers": answers}], 0)
    assert cause in reply["rejected"][0]["reason"] and not votes_by_variable(study)


def test_your_votes_corrects_one_question_and_keeps_the_others(site, study):
    ana = site.member(study, "ana")
    answer(ana, FOR, 1)
    client = site.client(ana)
    for name, label in (("topics", "cost"), ("topics", "children"), ("stance", "unclear")):
        form_on(client.get("/p/study/votes"), "Made-up").send(client, **{f"label:{name}": label})
    now = select(Vote.variable, Vote.label).where(Vote.current)
    chosen = [each.chosen(dict(db.session.execute(now).all())) for each in study.codebook.questions]
    assert [[label.name for label in own] for own in chosen] == [["yes"], ["unclear"], ["children", "safety"]]


def random_answers(rng):
    topics = [name for name in ("children", "cost", "safety") if rng.random() < 0.5]
    stance = str(rng.choice(["positive", "negative", "unclear"]))
    return {"relevant": str(rng.choice(["yes", "no"])), "stance": stance, "topics": topics}


def crowd(site, load, size):
    """Three who read, and one who presses keys at random. Every third post has two targets."""
    project = site.project(labels="sentiment", votes="4", repeat_share=0)
    rows = [f"{n},Tweet {n},{target}" for n in range(size) for target in "AB"[: 1 + (n % 3 == 0)]]
    load(project, "\n".join(["id,text,target", *rows]), target="target")
    ask(project, *VACCINES)
    rng = np.random.default_rng(1)
    for name in ("ana", "ben", "cid"):
        answer(
            site.member(project, name), lambda c: random_answers(np.random.default_rng(int(c["text"][6:])))
        )
    return project, lambda count: answer(site.member(project, "dan"), lambda _: random_answers(rng), count)


def test_settling_and_clicks_agree_on_every_tally_and_a_kept_copy_follows_siblings(site, load, monkeypatch):
    monkeypatch.setattr(tally_sheet, "WORTH_A_COPY", 0)
    monkeypatch.setattr(tally_sheet, "OVERLAP", 3)
    project, click = crowd(site, load, 12)
    settling.settle(project)
    click(9)
    names = [variable.name for variable in project.codebook.variables.values()]
    by_copy = [gold(project, name) for name in names]
    assert by_copy[0] == [["yes", "no", None][-1 if at is None else at] for at in stored(project, "relevant")]
    settling.settle(project)
    columns = select(Tally.status, Tally.label, Tally.best, Tally.wanted).order_by(
        Tally.item_id, Tally.variable
    )
    settled = db.session.execute(columns).all()
    tallies.rejudge_all(project, range(project.id_base + 1, project.last_item_id + 1))
    assert db.session.execute(columns).all() == settled and len(settled) == 16 * 5


def stored(project, name):
    own = select(Tally.label).filter_by(variable=questions.named(project, name).variable.number)
    return db.session.scalars(own.order_by(Tally.item_id)).all()


def test_discarding_weighs_the_evidence_of_all_questions(site, load):
    project, click = crowd(site, load, 20)
    click(18)  # fewer answers than any one question would need
    settling.settle(project)
    people = crowd_reports.annotators(project)
    assert [person["name"] for person in people if person["excluded"]] == ["dan"]
    assert "relevant: Agreed with the others" in people[-1]["reason"]


def test_one_stray_tick_of_a_rare_label_does_not_outweigh_two_who_left_it_out():
    rng, size = np.random.default_rng(0), 100
    item, who = np.repeat(np.arange(size), 3), np.argsort(rng.random((size, 6)))[:, :3].ravel()
    truth = rng.random((24, size)) < np.geomspace(0.005, 0.15, 24)[:, None]
    ticked = rng.random((24, len(item))) < np.where(truth[:, item], 0.8, 0.005)
    labels = [Votes(item, who, own.astype(int), size, 6, 2) for own in ticked]
    for votes, review in zip(labels, review_together([list(map(Evidence, labels))]), strict=True):
        assert (review.crowd.posterior(votes).argmax(1) == votes.counts().argmax(1)).all()
        assert not review.excluded.any()


def test_a_check_asks_every_question_and_counts_on_the_one_that_is_known(site, study):
    relevant, item = questions.named(study, "relevant"), study.id_base + 1
    for name in ("ana", "ben"):
        answer(site.member(study, name), FOR)
    adjudication.decide(relevant, None, item, "yes")
    checks.set_checks(relevant, None, [item], True)
    site.add_items(study, [f"Another made-up tweet {number}" for number in range(30)])
    site.change(study, check_share=0.5)
    assert asked(answer(site.member(study, "cid"), OTHER)) == [ALL] * 31
    settling.settle(study)
    known, unknown = (
        crowd_reports.annotators(questions.named(study, n))[-1] for n in ("relevant", "topics:cost")
    )
    assert (known["checks"], known["check_accuracy"], unknown["checks"]) == (1, 0, 0)


def test_a_check_leaves_its_open_questions_to_be_voted_on(site, study):
    relevant, item = questions.named(study, "relevant"), study.id_base + 1
    adjudication.decide(relevant, None, item, "yes")
    checks.set_checks(relevant, None, [item], True)
    site.change(study, check_share=1)
    for name in ("ana", "ben"):
        assert asked(answer(site.member(study, name), FOR))[0] == ["relevant"]
    assert set(gold(study, "stance")) == {"positive"}


def test_pages_and_api_calls_are_about_the_question_that_they_name(site, study):
    answer(site.member(study, "ana"), FOR)
    answer(boss := site.member(study, "ben", "coordinator"), FOR | {"topics": ["cost"]})
    api, client = site.api(boss), site.client(boss)
    assert api.get(f"{API}/review").json["queues"]["contested"] == 0
    assert api.get(f"{API}/review?question=topics:safety").json["queues"]["contested"] == 6
    assert "topics:children" in api.get(f"{API}/review?question=topics").json["error"]["message"]
    assert "relevant, stance, topics" in api.get(f"{API}/review?question=x").json["error"]["message"]
    page = client.get("/p/study/review?question=topics:safety")
    number = questions.named(study, "topics:safety").variable.number
    assert f"/p/study~{number}/agreement" in page.text and "/p/study/label" in page.text
    form_on(page, "Later").send(client, label="yes")
    assert gold(study, "topics:safety")[0] == "yes"
    assert client.get("/p/study~9/review").status_code == 404
