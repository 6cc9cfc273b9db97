import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import integers, sampled_from, tuples
from sklearn.metrics import cohen_kappa_score

from benchmarks.simulated_crowd import simulate_votes
from labeling.agreement.alpha import alpha
from labeling.agreement.kappa import cohen_kappas, fleiss_kappa
from labeling.agreement.report import measure_agreement, scale_of
from labeling.labels import parse_labels
from labeling.votes import Votes

quick = settings(max_examples=40, derandomize=True, deadline=None)
sheets = arrays(int, tuples(integers(2, 5), integers(1, 15)), elements=integers(-1, 3))


def votes_of(sheet, n_labels=4):
    """A row per annotator, with -1 for no vote."""
    annotator, item = np.nonzero(sheet >= 0)
    return Votes(item, annotator, sheet[annotator, item], sheet.shape[1], sheet.shape[0], n_labels)


def test_alpha_matches_krippendorffs_example_with_missing_data():
    rows = ["123321412000", "123322412503", "033323422510", "123324412510"]
    counts = votes_of(np.array([[int(x) - 1 for x in row] for row in rows]), 5).counts()
    assert alpha(counts).value == pytest.approx(0.743, abs=5e-4)
    assert alpha(counts, "ordinal").value == pytest.approx(0.815, abs=5e-4)


def test_fleiss_kappa_matches_the_textbook_example_of_fourteen_raters():
    counts = np.array(
        [
            *([0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]),
            *([7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]),
        ]
    )
    assert fleiss_kappa(counts).value == pytest.approx(0.210, abs=5e-4)


@quick
@given(sheets, sampled_from(["nominal", "ordinal"]))
def test_alpha_matches_an_independent_library(sheet, level):
    ours = alpha(votes_of(sheet).counts(), level)
    assume(ours.value is not None)
    theirs = krippendorff.alpha(np.where(sheet < 0, np.nan, sheet), level_of_measurement=level)
    assert ours.value == pytest.approx(theirs)
    assert ours.low <= ours.value <= ours.high <= 1


@quick
@given(sheets)
def test_cohens_kappa_matches_scikit_learn_on_each_pairs_shared_items(sheet):
    for pair in cohen_kappas(votes_of(sheet)):
        both = sheet[[pair.first, pair.second]]
        both = both[:, (both >= 0).all(axis=0)]
        assert pair.items == both.shape[1]
        assert pair.kappa == (None if np.ptp(both) == 0 else pytest.approx(cohen_kappa_score(*both)))


def test_a_labels_own_alpha_is_alpha_against_all_the_other_labels():
    votes, _ = simulate_votes([0.8] * 5, 100, 3)
    counts = votes.counts()
    against_rest = np.column_stack([counts[:, 0], counts[:, 1:].sum(axis=1)])
    assert measure_agreement(votes).labels[0].alpha == pytest.approx(alpha(against_rest).value)


def test_the_interval_covers_the_true_alpha_about_nineteen_times_in_twenty():
    counts = simulate_votes([0.85] * 4, 8000, 2)[0].counts()
    truth = alpha(counts).value
    covered = [figure.low <= truth <= figure.high for figure in map(alpha, np.split(counts, 200))]
    assert 0.91 <= np.mean(covered) <= 0.99


def test_a_few_unanimous_items_do_not_prove_perfect_agreement():
    figure = alpha(np.array([[2, 0], [0, 2]] * 4))
    assert figure.value == 1
    assert figure.low < 0.7


@pytest.mark.parametrize(
    ("sheet", "why"),
    [
        ([[-1], [-1]], "two annotators"),
        ([[0, -1], [-1, 1]], "two annotators"),
        ([[1, 1], [1, 1]], "same label"),
    ],
)
def test_an_undefined_figure_says_why(sheet, why):
    report = measure_agreement(votes_of(np.array(sheet)))
    assert report.alpha.value is report.fleiss_kappa.value is None
    assert why in report.meaning


@pytest.mark.parametrize(
    ("spec", "order"),
    [
        ("election", "positive neutral negative"),
        ("tass", "P+ P NEU N N+"),
        ("1,-1,0", "-1 0 1"),
        ("cat,dog,bird", ""),
    ],
)
def test_the_ordinal_scale_leaves_out_labels_that_are_not_on_it(spec, order):
    labels = parse_labels(spec)
    assert [labels[index].name for index in scale_of(labels)] == order.split()
