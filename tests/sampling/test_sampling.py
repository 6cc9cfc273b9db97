from random import Random

import numpy as np
import pytest
from flask import current_app
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sqlalchemy import delete, func, select

from labeling.assignment import random_keys
from training.estimates.design import read_design
from training.simulation import Draw
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Claim, Decision
from webapp.db.tables.projects import Project
from webapp.db.tables.sampling import Lineup
from webapp.estimates import estimates, steering
from webapp.estimates.queries import loading
from webapp.gold.tallies import rejudge_all
from webapp.models import evaluation
from webapp.models.queries import training_data
from webapp.sampling import lineups, samples, strata, stream
from webapp.voting import voting


def served(member=None):
    query = select(Claim.item_id).order_by(Claim.id)
    return db.session.scalars(query.filter_by(member_id=member.id) if member else query).all()


def favour(project, ids, scores):
    """As a new model would, with these scores for an estimate and the reverse for a classifier."""
    scores = np.asarray(scores, float)
    stream.line_up(project, stream.Scores(np.array(ids), {"estimate": scores, "classifier": scores[::-1]}))


def in_key_order(project, ids):
    return [ids[place] for place in np.argsort(random_keys(ids, project.salt))]


def sample(project):
    design = samples.read(project)
    return set(design.item_ids[design.in_sample].tolist())


def give_gold(project, ids):
    with writing():
        db.session.add_all(
            Decision(project_id=project.id, item_id=i, label=0, source="imported") for i in ids
        )
    rejudge_all(project, ids)


def take(member, count, seed=0):
    """Hold `count` more claims, with a fixed run of luck."""
    return voting.submit(member, [], len(served(member)) + count, rng=Random(seed))


@pytest.fixture
def study(site):
    project = site.project(votes="1", repeat_share=0, salt=12345)
    ids = site.add_items(project, [f"tweet {number}" for number in range(300)])
    return project, ids, site.member(project, "a")


@given(st.integers(0, 2**62), st.integers(1, 2**20))
def test_keys_are_uniform_and_unrelated_to_the_order_of_import(salt, project):
    keys = random_keys((project << 32) + np.arange(2000), salt)
    assert stats.kstest(keys, "uniform").pvalue > 1e-6
    assert abs(np.corrcoef(keys[1:], keys[:-1])[0, 1]) < 0.12


@given(st.integers(0, 2**32))
def test_each_item_is_drawn_as_often_as_its_chance_says_although_the_rates_change(seed):
    rng, draw = np.random.default_rng(seed), Draw(20_000, seed)
    for size in (300, 1000, 4000):
        draw.up_to(size, rng.exponential(size=20_000) ** 2)
        assert draw.drawn.sum() == size and np.array_equal(draw.drawn, draw.keys <= draw.clock)
    for group in np.array_split(np.argsort(draw.chance), 5):
        expected = draw.chance[group].sum()
        assert abs(draw.drawn[group].sum() - expected) < 4.5 * np.sqrt(expected)


def test_until_there_is_a_model_everything_is_drawn_in_key_order(study):
    project, ids, member = study
    take(member, 40)
    assert served() == in_key_order(project, ids)[:40]
    assert sample(project) == set(served())
    assert samples.read(project).chance == pytest.approx(40 / 300, rel=0.4)


def test_every_item_that_is_dealt_is_in_the_sample_with_the_chance_that_the_simulator_gives(site, study):
    project, ids, member = study
    rng, draw = np.random.default_rng(0), Draw(300, 0)
    draw.keys = -np.log1p(-random_keys(ids, project.salt))
    for size in (30, 70, 120):
        favour(project, ids, scores := rng.exponential(size=300))
        take(member, size - len(served()))
        draw.up_to(size, scores)
        assert sample(project) == set(served()) == set(np.array(ids)[draw.drawn])
        assert samples.read(project).chance == pytest.approx(draw.chance, rel=1e-4)
    favour(project, ids, np.arange(300) < 10)
    site.label(member, "positive")
    assert sorted(served()) == ids and (samples.read(project).chance == 1).all()


def test_the_purpose_and_the_plain_random_share_set_the_tilt(study):
    project, ids, member = study
    favour(project, ids, np.arange(300) < 60)
    take(member, 40)
    assert sum(item in ids[:60] for item in served()) >= 24
    steering.steer(project, None, None, None, "Classifier")
    take(member, 20)
    assert sum(item in ids[-60:] for item in served()[40:]) >= 18
    steering.steer(project, None, 1.0, None)
    take(member, 20)
    assert sum(item in ids[60:-60] for item in served()[60:]) == 20
    assert sample(project) == set(served())


def test_chances_follow_how_much_an_item_counts(site, load):
    project = site.project(votes="1", repeat_share=0, salt=1)
    rows = [f"{n},{'Fox' if n < 200 else 'Otter'},tweet {n}" for n in range(400)]
    rows += [f"{n},Fox,tweet 0" for n in range(400, 900)]
    load(project, "\n".join(["id,target,text", *rows]), target="target")
    estimates.save_choices(project, None, ["Fox"], True, None)
    take(site.member(project, "a"), 40)
    drawn = samples.read(project)
    assert drawn.in_sample[0] and drawn.chance[0] > 0.99
    assert drawn.chance[1:200].min() > 2 * drawn.chance[200:].max() > 0


def test_items_dealt_while_the_rates_are_set_stay_in_the_sample(study, monkeypatch):
    project, ids, member = study
    stage = lineups.stage
    monkeypatch.setattr(lineups, "stage", lambda *given: [stage(*given), take(member, 20)][0])
    favour(project, ids, np.arange(300) < 30)
    take(member, 20)
    assert sample(project) == set(served()) and len(served()) == 40


def test_a_later_import_catches_up_first(site, study):
    project, _, member = study
    take(member, 60)
    earlier = sample(project)
    later = site.add_items(project, [f"later {number}" for number in range(300)])
    take(member, 40)
    assert set(served()[60:]) <= set(later)
    assert earlier < sample(project)


def test_a_skipped_sample_item_stays_in_the_sample_and_is_served_first(site, study):
    project, ids, member = study
    (claim,) = take(member, 1)["claims"]
    voting.submit(member, [{"claim": claim["claim"], "label": None}], 0)
    favour(project, ids, np.arange(300))
    assert len(sample(project)) == 1
    assert take(site.member(project, "b"), 1)["claims"][0]["text"] == claim["text"]


@pytest.mark.parametrize("declared", [False, True])
def test_a_run_of_skips_after_a_new_model_changes_no_weight_even_once_the_next_model_comes(
    site, study, declared
):
    project, ids, member = study
    if declared:
        give_gold(project, ids[::5])
        strata.declare(project, np.array(ids[::5]), [])
    else:
        site.label(member, "positive", 60)

    def counted():
        design = read_design(loading.load(project, []).population.items)
        assert not design.only_skipped.any()
        return design.stands_for * design.answered

    before = counted()
    favour(project, ids, np.arange(300) < 100)
    site.label(site.member(project, "skipper"), None, 80)
    assert counted() == pytest.approx(before)
    favour(project, ids, np.arange(300) >= 200)
    assert counted() == pytest.approx(before)
    site.label(member, "positive", 80)
    chance = samples.read(project).chance
    odds = ((1 - chance) / chance)[counted() > 0]
    assert len(odds) == 140 and counted()[counted() > 0] == pytest.approx(odds * 160 / odds.sum())


def test_scores_ignore_the_tilt_of_draws_that_only_an_annotator_far_ahead_has_seen(site, study):
    project, ids, first = study
    site.change(project, min_votes=2, max_votes=2)
    second = site.member(project, "b")

    def weights():
        gold = training_data.gold(project)
        return evaluation.plan(project, gold, gold.item_ids)[0]

    for member in (first, second):
        site.label(member, "positive", 40)
    for favoured in (np.arange(300) < 100, np.arange(300) >= 200):
        favour(project, ids, favoured)
        site.label(first, "positive", 50)
        assert len(weights()) == 40 and np.ptp(weights()) == 0
    site.label(second, "positive", 100)
    drawn = samples.read(project)
    assert weights() == pytest.approx(1 / drawn.chance[drawn.in_sample])


def test_gold_that_was_not_declared_random_is_no_sample_and_stands_for_itself(study):
    project, ids, _ = study
    give_gold(project, ids[:290])
    assert sample(project) == set()
    assert samples.read(project).chance.tolist() == [1] * 290 + [0] * 10
    give_gold(project, ids[290:])
    assert samples.read(project).given.all() and not samples.read(project).drawn.any()


@pytest.mark.parametrize("declared", [False, True])
def test_items_that_lose_their_imported_gold_are_drawn_at_random_again(study, declared):
    project, ids, member = study
    labelled = ids[:290] if declared else ids
    give_gold(project, labelled)
    if declared:
        strata.declare(project, np.array(labelled), [])
    stream.refresh(project)
    with writing():
        db.session.execute(delete(Decision))
    rejudge_all(project, labelled)
    stream.refresh(project)
    assert sample(project) >= set(labelled) if declared else sample(project) == set()
    strata.forget(project, [], labelled if declared else [])
    stream.refresh(project)
    take(member, 20)
    assert served() == in_key_order(project, ids)[:20]
    assert len(sample(project)) == 20


def test_items_and_scores_that_arrive_at_once_are_both_kept(site, study, monkeypatch):
    project, ids, member = study
    stage, later = lineups.stage, []

    def import_meanwhile(*given):
        monkeypatch.undo()
        with current_app.app_context():
            later.extend(site.add_items(db.session.get(Project, project.id), ["late one", "late two"]))
        return stage(*given)

    monkeypatch.setattr(lineups, "stage", import_meanwhile)
    favour(project, ids, np.arange(300) < 30)
    assert db.session.scalar(select(func.count(Lineup.id))) == 1
    site.label(member, "positive")
    assert sum(item in ids[:30] for item in served()[:20]) >= 10 and sorted(served()) == ids + later


def test_steering_raises_a_cells_rate_and_keeps_what_was_drawn(study, monkeypatch):
    monkeypatch.setattr(stream, "BOOST", 5)
    project, ids, member = study
    take(member, 30)
    stream.line_up(project, steered=np.array(ids[:100]))
    take(member, 30)
    assert sample(project) == set(served())
    assert sum(item in ids[:100] for item in served()[30:]) >= 25
    for part in (ids[:100], ids[100:]):
        drawn = sample(project) & set(part)
        assert drawn == set(in_key_order(project, part)[: len(drawn)])


def test_the_last_open_items_are_found_among_settled_ones(site, study):
    project, ids, member = study
    give_gold(project, ids[3:])
    stream.refresh(project)
    assert site.label(member, "positive") == 3
    assert voting.submit(member, [], 1)["state"] == "done"


def test_regions_decide_who_labels_an_item_and_never_which_is_drawn(site):
    project = site.project(votes="1", repeat_share=0, salt=1)
    regions = ["north", "south"] * 150
    ids = site.add_items(project, [f"tweet {number}" for number in range(300)], regions)
    members = [site.member(project, region, region=region) for region in regions[:2]]
    for turn in range(100):
        take(members[turn % 2], 1, seed=turn)
    for member in members:
        assert 0.75 < np.mean([regions[ids.index(item)] == member.region for item in served(member)]) < 1
    assert sample(project) == set(in_key_order(project, ids)[: len(sample(project))])
