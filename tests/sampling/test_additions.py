"""A small import into a large project touches only what it adds, and ends as a pass over everything would."""

from random import Random

import numpy as np
import pytest
from sqlalchemy import func, select

from labeling import clocks
from tests.imports.test_series import add  # noqa: F401
from tests.imports.test_taking_back import contents, take_back
from tests.sampling.test_sampling import sample, served, take
from training.estimates.design import read_design
from webapp.corpus import lookups, regions
from webapp.db.database import db
from webapp.db.tables.corpus import Exclusion, HashPage, Item, Post
from webapp.db.tables.sampling import Lineup, Stratum
from webapp.estimates.queries import loading
from webapp.exclusions import applying, exclusions
from webapp.models import fitting, models, training
from webapp.models.queries import predictions
from webapp.sampling import fronts, lineups, samples, strata, stream
from webapp.targets import targets

LONG = "is a tweet that goes on for so long that a retweet of it has to be cut short before its end"


@pytest.fixture(autouse=True)
def all_is_large(monkeypatch):
    monkeypatch.setattr(fronts, "SIZE", 40)
    monkeypatch.setattr(fronts, "PART", 16)
    monkeypatch.setattr(lookups, "SMALLEST_RUN", 5)
    monkeypatch.setattr(lookups, "_PAGE", 4)
    monkeypatch.setattr(regions, "_WORTH_KEEPING", 5)


@pytest.fixture
def fresh(load):
    def add_items(project, count):
        last = project.last_item_id
        load(project, "text\n" + "".join(f"tweet {last + number}\n" for number in range(count)))
        return list(range(last + 1, last + count + 1))

    return add_items


def test_many_small_imports_make_the_project_that_one_large_one_does(site, load):
    random, header = Random(0), "id,region,text\n"
    rows = [f"{n},North,Fox {n} {LONG}" for n in range(10)]
    for _ in range(110):
        post, region = random.randrange(10, 90), random.choice(["north", "NORTH", "South"])
        texts = [f"Fox and Otter {post % 20}", f"rain {post % 30}", f"RT @a: Fox {post % 10} {LONG[:70]}…"]
        rows.append(f"{post},{region if post % 2 else ''},{texts[post % 3]}")
    rows[:1] = [rows[0], "999,South,the south"]
    whole, daily = site.project("whole"), site.project("daily")
    for project in (whole, daily):
        for name in ("Fox", "Otter"):
            targets.save(project, None, name, "")
        load(project, header + "\n".join(rows[:11]), region="region")
    load(whole, header + "\n".join(rows[11:]), region="region")
    for start in range(11, len(rows), 10):
        load(daily, header + "\n".join(rows[start : start + 10]), region="region")
    assert db.session.scalar(select(func.count()).where(HashPage.project_id == daily.id)) > 20
    assert contents(daily) == contents(whole)


def test_a_post_that_gained_its_text_is_known_by_it_afterwards(site, load):
    project = site.project()
    load(project, "id,label\n" + "".join(f"{n},positive\n" for n in range(9)), label="label")
    tweets = "id,text\n" + "".join(f"{n},tweet {n}\n" for n in range(9))
    assert [load(project, tweets)["posts"] for _ in range(2)] == [0, 0]
    assert load(project, "id,text\n77,tweet 3\n")["items"] == 0


def test_every_item_that_is_dealt_is_in_the_sample_and_no_clock_runs_back(site, fresh):
    project, rng = site.project(votes="1", repeat_share=0, salt=5), np.random.default_rng(0)
    fresh(project, 100)
    member, chance, shared = site.member(project, "a"), np.zeros(0), 0
    for day in range(14):
        new = np.array(fresh(project, int(rng.integers(1, 30))))
        stream.take_in(project, new, scores=stream.Scores(new, {"estimate": rng.exponential(size=len(new))}))
        shared += lineups.live(project).base_id is not None
        site.label(member, "positive", int(rng.integers(0, 12)) * (day % 4 > 0))
        drawn = samples.read(project)
        assert sample(project) == set(served())
        assert (drawn.chance[: len(chance)] >= chance * (1 - 1e-6)).all()
        chance = drawn.chance
    assert shared >= 10 and db.session.scalar(select(func.count(Lineup.id))) <= 2
    stream.line_up(project)
    assert samples.read(project).chance == pytest.approx(chance, rel=1e-6)


def test_new_items_come_in_the_order_of_their_keys_and_settling_brings_the_rest(site, load):
    project = site.project(votes="1", repeat_share=0)
    for day in range(4):
        load(project, "text\n" + "".join(f"tweet {day} {n}\n" for n in range(30)))
    assert lineups.live(project).size == 40
    member, ids = site.member(project, "a"), strata.read(project)[0]
    site.label(member, "positive", 25)
    stream.refresh(project)
    site.label(member, "positive")
    assert served() == ids[np.argsort(clocks.keys(ids, project.salt))].tolist()


def test_small_imports_without_a_draw_of_their_own_are_still_estimated(site, fresh):
    project = site.project(votes="1", repeat_share=0, salt=1)
    member = site.member(project, "a")
    fresh(project, 60)
    site.label(member, "positive", 50)
    for _ in range(20):
        fresh(project, 10)
    site.label(member, "positive", 8)
    newest = fresh(project, 3)
    design = read_design(loading.load(project, []).population.items)
    assert (strata.read(project)[0][design.unsampled]).tolist() == newest
    assert not samples.read(project).census.any()


def test_a_series_fills_one_stratum_after_another(site, add, monkeypatch):  # noqa: F811
    monkeypatch.setattr(strata, "_FULL", 4)
    project = site.project()
    for number in range(10):
        add(project, "feed", f"{number},tweet {number}")
    assert db.session.scalar(select(func.count(Stratum.id))) == 3


@pytest.mark.parametrize("seed", range(3))
def test_rules_cover_new_posts_as_they_would_if_applied_to_all(site, load, seed):
    project, random, header = site.project(), Random(seed), "id,author,user_id,kind,text\n"
    load(project, header + "1,bot,7,a,first\n2,ann,,a,second\n3,cy,9,spam,third casino", author="author")
    for rule in ({"authors": ["bot", "ann"]}, {"where": ["kind=spam"]}, {"search": "casino"}):
        exclusions.change_now(project, rule, None)
    accounts = ["bot,7", "bot,", "ann,", "cy,9", "dee,"] * 4 + ["robot,7", "robot,", "ann,8", "bot,6"]

    def marks():
        columns = (Post.excluded,), (Item.retired, Item.excluded, Item.post_id), (Exclusion.posts,)
        return [db.session.execute(select(*own).order_by(own[0].class_.id)).all() for own in columns]

    for day in range(1, 8):
        rows = (
            f"{day}{n},{random.choice(accounts)},{random.choice(['a', 'a', 'b', 'spam'])},"
            f"{random.choice(['word', 'word', 'casino'])} {random.randrange(9)}"
            for n in range(5)
        )
        load(project, header + "\n".join(rows), author="author")
        after_import, lineup = marks(), lineups.live(project)
        assert not applying.is_behind(project)
        assert set(strata.read(project)[0]) <= set(lineups.items(project, lineup, 0, lineup.size))
        applying.apply(project)
        assert marks() == after_import


def test_only_new_items_are_predicted_until_an_import_is_taken_back(site, load, monkeypatch):
    project, asked, predict = site.project(votes="1"), [], fitting.Fitted.predict
    rows = (
        f"{word} {n},{label}"
        for n in range(30)
        for word, label in (("good", "positive"), ("bad", "negative"))
    )
    load(project, "text,label\n" + "\n".join(rows), label="label")
    training.train_now(project)
    monkeypatch.setattr(fitting.Fitted, "predict", lambda *given: asked.extend(given[1]) or predict(*given))
    for day in range(7):
        last = load(project, "text\n" + "".join(f"{word} day {day}\n" for word in ("good", "bad", "dull")))
        training.bring_up_to_date(project)
    added = predictions.load(project)
    assert asked == added.item_ids[60:].tolist() and len(asked) == 21
    assert models.active(project).predictions.count("+") == 3
    assert np.ptp(lineups.records(lineups.live(project))["rate"][-3:]) > 0
    take_back(project, last)
    training.bring_up_to_date(project)
    assert len(asked) == 42
    np.testing.assert_allclose(
        predictions.load(project).probabilities[:78], added.probabilities[:78], atol=1e-6
    )


def test_items_dealt_while_new_ones_are_put_in_stay_in_the_sample(site, fresh, monkeypatch):
    project = site.project(votes="1", repeat_share=0)
    fresh(project, 100)
    member, stage = site.member(project, "a"), lineups.stage
    monkeypatch.setattr(lineups, "stage", lambda *given: [stage(*given), take(member, 8)][0])
    fresh(project, 10)
    take(member, 8)
    assert lineups.live(project).base_id and sample(project) == set(served()) and len(served()) == 16


def test_new_items_are_predicted_with_the_sources_as_all_would_be(site, load):
    project = site.project(votes="1")
    kinds = ["positive", "negative"] * 60
    rows = (f"word{n % 2} tweet {n},{kind if n < 60 else ''},{kind}" for n, kind in enumerate(kinds))
    load(project, "text,label,said\n" + "\n".join(rows), label="label", predicted=("said",))
    training.train_now(project)
    load(project, "text\nword0 again\nword1 again\n")
    training.bring_up_to_date(project)
    model, added = models.active(project), predictions.load(project)
    assert model.facts["sources"] == ["said"] and "+" in model.predictions
    training.restore_now(project, model.number)
    np.testing.assert_allclose(
        predictions.load(project).probabilities[-2:], added.probabilities[-2:], atol=1e-4
    )
