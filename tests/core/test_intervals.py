import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from benchbox.report.cells import figure
from benchbox.results import statistics

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30)


@given(PAIRS)
def test_auc_equals_scikit_learns_with_ties(pairs):
    hostile, benign = np.array(pairs, float).T
    estimate = statistics.auc(hostile, benign, range(len(pairs)))
    assert estimate.value == pytest.approx(roc_auc_score([1] * len(pairs) + [0] * len(pairs), [*hostile, *benign]))
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.low < estimate.high
    assert statistics.auc_shares(hostile, benign).sum() == pytest.approx(0)


@given(st.lists(st.booleans(), min_size=1, max_size=50))
def test_a_rate_covers_wilsons_interval(hits):
    estimate = statistics.rate(hits, range(len(hits)))
    wilson = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    assert estimate.value == pytest.approx(np.mean(hits))
    assert estimate.low <= wilson.low + 1e-9
    assert estimate.high >= wilson.high - 1e-9


@given(st.lists(st.integers(0, 9), min_size=1, max_size=120))
def test_the_threshold_is_the_least_with_5_percent_false_alarms(scores):
    scores = np.array(scores)
    threshold = statistics.quantile(scores, range(len(scores)), 0.95).value
    assert np.mean(scores > threshold) <= 0.05 + 1e-9 < np.mean(scores >= threshold)


def test_copies_of_one_source_do_not_narrow_an_interval():
    values = np.random.default_rng(0).random(12)
    once = statistics.mean(values, range(12))
    copied = statistics.mean(np.repeat(values, 20), np.repeat(range(12), 20))
    assert copied[:3] == pytest.approx(once[:3])


def test_auc_intervals_cover_the_truth():
    rng, truth = np.random.default_rng(0), stats.norm.cdf(2 / np.sqrt(2))
    estimates = [statistics.auc(rng.normal(2, 1, 12), rng.normal(0, 1, 12), range(12)) for _ in range(200)]
    assert np.mean([each.low <= truth <= each.high for each in estimates]) >= 0.93


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (8, 0), (20, 9), (60, 40), (3, 3)])
def test_the_paired_test_is_near_the_exact_sign_test(wins, losses):
    differences = np.array([1.0] * wins + [-1.0] * losses + [0.0] * 50)
    assert statistics.paired_p(differences) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, abs=0.01)


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.02]) == [True, True, True]
    assert statistics.holm([0.04, 0.01, 0.03]) == [False, True, False]


@given(PAIRS)
def test_the_equal_error_rate_lies_on_scikit_learns_roc(pairs):
    hostile, benign = np.array(pairs, float).T
    false, true, _ = roc_curve([1] * len(pairs) + [0] * len(pairs), [*hostile, *benign], drop_intermediate=False)
    estimate = statistics.equal_error_rate(hostile, benign, range(len(pairs)))
    assert estimate.value == pytest.approx(np.interp(0, false + true - 1, false))
    assert estimate.low < estimate.high


@given(st.lists(st.integers(0, 9), min_size=1, max_size=120), st.sampled_from([0.01, 0.05]))
def test_attacks_and_results_use_one_threshold(scores, share):
    assert statistics.upper_quantile(scores, share) == statistics.quantile(scores, range(len(scores)), 1 - share).value


@given(st.lists(st.sampled_from([0, 1e-5, 0.5, 150]), min_size=1, max_size=8), st.booleans())
def test_no_interval_is_shown_as_a_point(values, share):
    estimate = statistics.mean(values, range(len(values)))
    assert not estimate.low >= estimate.high
    low, _, high = figure(estimate, share).interval.partition("–")
    assert not low or low != high


@given(st.lists(st.integers(0, 40), min_size=4, max_size=20).filter(lambda values: len(set(values)) > 1))
def test_the_mean_of_a_small_sample_covers_students_interval(values):
    estimate = statistics.small_sample_mean(values, range(len(values)))
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert np.isnan(estimate.low) or estimate.high - estimate.low >= 0.96 * (high - low)
