from dataclasses import replace

import numpy as np
import pytest

from labeling import clocks
from training.estimates import stopping
from training.estimates.estimator import Estimator
from training.estimates.periods import NO_DAY
from training.estimates.planner import labels_needed, notes
from training.estimates.population import AS_TOTALS, UNKNOWN, Items, Population, Posts


def corpus(size, regions):
    """A model that is right but for a doubtful fifth of the items, which it calls positive."""
    rng, row = np.random.default_rng(0), np.arange(size)
    truth, doubtful = rng.choice(3, size, p=[0.35, 0.35, 0.3]), rng.random(size) < 0.2
    guess, no = np.where(doubtful, 0, truth), np.zeros(size, bool)
    items = Items(0 * row, 0 * row, no, truth, np.full((size, 2), np.nan), no, AS_TOTALS[guess], guess, row)
    posts = Posts(row, np.full(size, NO_DAY), row % regions)
    return Population(items, posts, [None], [str(each) for each in range(regions)]), doubtful


def labelled(population, sampled, chance=None, **options):
    gold = np.where(sampled, population.items.gold, UNKNOWN)
    items = replace(population.items, sampled=sampled, gold=gold, chance=chance)
    return Estimator(replace(population, items=items), **options)


def dealt(population, rates, level, **options):
    keys = clocks.keys(np.arange(len(rates)), 1)
    return labelled(population, keys <= rates * level, clocks.chance(rates * level), **options)


def test_stopping_at_the_goal_keeps_coverage_better_than_stopping_at_the_first_narrow_interval():
    studies = 900
    population, _ = corpus(200 * studies, studies)
    cells = Estimator(population).cells(by_region=True)
    truth = Estimator(population).estimate(cells).read("positive_share")[:, 0]
    held, met, narrow = [], [], []
    for labels in (30, 36, 43, 50, 60, 75, 120):
        table = labelled(population, population.items.turn < labels * studies).estimate(cells)
        low, high = (table.read("positive_share", end)[:, 0] for end in ("low", "high"))
        held.append((low <= truth) & (truth <= high))
        met.append(stopping.is_met(table, 8))
        narrow.append(high - low <= 0.16)
    at_goal, at_first = (np.array(held)[np.argmax(stop, 0), range(studies)].mean() for stop in (met, narrow))
    assert met[-1].all() and at_first < at_goal and 0.93 <= at_goal <= 0.98


@pytest.mark.parametrize(("wider", "points"), [(False, 0.9), (True, 1.2)])
def test_the_forecast_holds_for_a_tilted_draw_which_is_not_called_uneven(wider, points):
    population, doubtful = corpus(20_000, 1)
    population.items.predicted[doubtful] = 0.35
    rates = clocks.rates(doubtful * 1.0, 0.3)
    before = dealt(population, rates, 0.025, wider=wider).table(regions=False)
    wanted = before.sample.sum() + labels_needed(before, points)[0]
    level = np.sort(clocks.keys(np.arange(20_000), 1) / rates)[wanted]
    after = dealt(population, rates, level, wider=wider).table(regions=False)
    assert stopping.margins(before)[0] > 0.012 * points
    assert stopping.margins(after)[0] == pytest.approx(points / 100, rel=0.15)
    assert notes(before) == notes(after) == [[]]
    # By hand: 1.96 * sqrt(0.25 / 14,000 polar items).
    assert stopping.look_ahead(after, after, 1).least == pytest.approx(0.0083 * wider, rel=0.1)


def test_a_region_that_is_steered_toward_is_forecast_to_get_there_sooner():
    population, _ = corpus(20_000, 4)

    def labels_until_the_first_region_is_there(rates):
        table = dealt(population, rates, 0.03).table()
        outlook = stopping.look_ahead(table.only(table.region == 0), table.only(table.region < 0), 3)
        return table.sample[0, 0] + outlook.more_labels

    evenly, steered = np.ones(20_000), np.where(population.posts.region == 0, 4.0, 1.0)
    # It gets four sevenths of the labels in place of a quarter.
    share = labels_until_the_first_region_is_there(steered) / labels_until_the_first_region_is_there(evenly)
    assert share == pytest.approx(7 / 16, rel=0.25)
