from random import Random

import numpy as np
import pytest
from flask import current_app
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sqlalchemy import delete, select

from labeling.assignment import random_keys, sample_of
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Claim, Decision
from webapp.gold.tallies import rejudge_all
from webapp.sampling import lineups, strata
from webapp.voting import voting


def served(member=None):
    query = select(Claim.item_id, Claim.stream).order_by(Claim.id)
    return db.session.execute(query.filter_by(member_id=member.id) if member else query).all()


def in_key_order(project, ids):
    return [ids[place] for place in np.argsort(random_keys(ids, project.salt))]


def sample(project):
    design = strata.design(project)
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


def test_items_labelled_for_another_reason_are_in_the_sample_as_often_as_the_rest():
    rng, shares = np.random.default_rng(0), []
    for _ in range(2000):
        labelled = rng.permutation(200) < 120
        drawn = ~labelled & (np.cumsum(~labelled) <= 8)
        shares.append(labelled[sample_of(~labelled & ~drawn, drawn, np.zeros(200, bool))].mean())
    assert np.mean(shares) == pytest.approx(0.6, abs=0.01)


def test_until_there_is_a_model_everything_is_drawn_in_key_order(study):
    project, ids, member = study
    take(member, 40)
    assert served() == [(item, "sample") for item in in_key_order(project, ids)[:40]]
    assert sample(project) == {item for item, _ in served()}


def test_a_ranking_is_mixed_with_the_sample_and_drops_nothing(site, study):
    project, ids, member = study
    lineups.publish_ranking(project, ids[:200])
    take(member, 150)
    uncertain = [item for item, stream in served() if stream == "uncertain"]
    assert uncertain == sorted(uncertain) and 90 < len(uncertain) < 120
    order = in_key_order(project, ids)
    assert sample(project) == set(order[: len(sample(project))])
    assert sample(project) & set(uncertain)
    site.label(member, "positive")
    assert sorted(item for item, _ in served()) == ids


def test_a_later_import_catches_up_first(site, study):
    project, _, member = study
    take(member, 60)
    earlier = sample(project)
    later = site.add_items(project, [f"later {number}" for number in range(300)])
    take(member, 40)
    assert {item for item, _ in served()[60:]} <= set(later)
    assert earlier < sample(project)


def test_a_skipped_sample_item_stays_in_the_sample_and_is_served_first(site, study):
    project, ids, member = study
    (claim,) = take(member, 1)["claims"]
    voting.submit(member, [{"claim": claim["claim"], "label": None}], 0)
    lineups.publish_ranking(project, ids)
    assert len(sample(project)) == 1
    assert take(site.member(project, "b"), 1)["claims"][0]["text"] == claim["text"]


def test_gold_that_was_not_declared_random_is_no_sample_unless_it_covers_everything(study):
    project, ids, _ = study
    give_gold(project, ids[:290])
    assert sample(project) == set()
    give_gold(project, ids[290:])
    assert sample(project) == set(ids)
    assert not strata.design(project).drawn.any()


@pytest.mark.parametrize("declared", [False, True])
def test_items_that_lose_their_imported_gold_are_drawn_at_random_again(study, declared):
    project, ids, member = study
    labelled = ids[:290] if declared else ids
    give_gold(project, labelled)
    if declared:
        strata.declare(project, np.array(labelled), [])
    strata.refresh(project)
    with writing():
        db.session.execute(delete(Decision))
    rejudge_all(project, labelled)
    strata.refresh(project)
    assert sample(project) >= set(labelled) if declared else sample(project) == set()
    strata.forget(project, [], labelled if declared else [])
    strata.refresh(project)
    take(member, 20)
    assert [item for item, _ in served()] == in_key_order(project, ids)[:20]
    assert len(sample(project)) == 20


def test_items_published_while_the_lineups_are_tidied_are_handed_out(study, monkeypatch):
    project, ids, member = study
    strata.forget(project, ids)
    prepared, remaining = strata.prepare(project, ids), lineups.remaining

    def publish_first(project):
        with current_app.app_context():
            strata.publish(project, prepared)
        return remaining(project)

    monkeypatch.setattr(lineups, "remaining", publish_first)
    strata.refresh(project)
    take(member, 3)
    assert [item for item, _ in served()] == in_key_order(project, ids)[:3]


def test_steering_raises_a_cells_rate_and_keeps_what_was_drawn(study):
    project, ids, member = study
    take(member, 30)
    earlier = sample(project)
    strata.split(project, [np.array(ids[:100])], weight=5)
    take(member, 30)
    assert earlier < sample(project)
    assert sum(item in ids[:100] for item, _ in served()[30:]) >= 25
    for part in (ids[:100], ids[100:]):
        drawn = sample(project) & set(part)
        assert drawn == set(in_key_order(project, part)[: len(drawn)])


def test_the_last_open_items_are_found_among_settled_ones(site, study):
    project, ids, member = study
    give_gold(project, ids[3:])
    strata.refresh(project)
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
        assert 0.75 < np.mean([regions[ids.index(item)] == member.region for item, _ in served(member)]) < 1
    assert sample(project) == set(in_key_order(project, ids)[: len(sample(project))])
