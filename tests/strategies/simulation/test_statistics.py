import numpy as np
import pytest
from scipy import stats

from benchmarks.oneill_published import AREAS, STRATEGIES
from nextbatch_strategies.simulation import statistics

TABLE_4 = np.array(list(AREAS.values()))


def test_aligned_ranks_give_the_known_answer_for_oneills_table():
    statistic, p = statistics.aligned_ranks_test(TABLE_4)
    assert statistic == pytest.approx(31.818, abs=5e-4)
    assert p == pytest.approx(6.5e-6, abs=5e-8)


def test_mean_ranks_give_the_plain_friedman_statistic():
    sets, count = TABLE_4.shape
    gaps = statistics.mean_ranks(TABLE_4) - (count + 1) / 2
    statistic = 12 * sets / (count * (count + 1)) * (gaps**2).sum()
    assert statistic == pytest.approx(32.171, abs=5e-4)


@pytest.mark.parametrize(
    ("first", "second", "expected", "digits"),
    [
        ("qbc", "density", 0.0018, 4),
        ("qbc", "egal", 0.6292, 4),
        ("qbc", "random", 0.0902, 4),
        ("qbc", "emcm", 1.0, 4),
        ("diversity", "random", 0.0070, 4),
        ("diversity", "egal", 0.159, 3),
        ("diversity", "density", 0.00005, 5),
    ],
)
def test_nemenyi_gives_oneills_table_6(first, second, expected, digits):
    p_values, _ = statistics.nemenyi(TABLE_4)
    assert round(p_values[STRATEGIES.index(first), STRATEGIES.index(second)], digits) == expected


def test_the_critical_difference_follows_demsars_table():
    assert statistics.nemenyi(TABLE_4)[1] == pytest.approx(2.850 * (6 * 7 / 60) ** 0.5, abs=1e-3)


def test_aligned_ranks_ignore_each_sets_unit():
    rescaled = TABLE_4 * 2.0 ** np.arange(10)[:, None]
    assert statistics.aligned_ranks_test(rescaled) == statistics.aligned_ranks_test(TABLE_4)


def test_equal_scores_are_no_evidence():
    assert statistics.aligned_ranks_test(np.array([[2.0, 2.0], [0.0, 0.0]])) == (0.0, 1.0)
    assert statistics.paired_p(statistics.differences(np.full(4, 0.1 + 0.2), np.full(4, 0.3))) == 1


def test_the_t_test_and_the_band_agree_with_scipy():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 12))
    assert statistics.paired_p(ours - theirs) == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    band = stats.ttest_1samp(ours, 0).confidence_interval()
    assert statistics.half_width(ours) == pytest.approx((band.high - band.low) / 2)


def test_one_repeat_has_no_test():
    assert statistics.paired_p(np.array([-1.0])) is None


def test_holm_multiplies_by_the_tests_left_and_keeps_the_order():
    assert statistics.holm([0.04, 0.01, 0.03, 0.7]) == pytest.approx([0.09, 0.04, 0.09, 0.7])


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ([9, 6, 2, 1], 25),
        ([9, 8, 7, 4], 40),
        ([9, 8, 7, 5], None),
        ([3, 2, 2, 1], 10),
        ([9, 3, 5, 3], 35),
    ],
)
def test_a_goal_is_reached_once_the_curve_stays_below_it(errors, expected):
    assert statistics.labels_to_reach([10, 20, 30, 40], errors, 4) == expected
