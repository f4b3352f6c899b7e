import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.features import Features
from tests.strategies.pools import gaussian, minmax, standard


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32, np.uint8, bool])
def test_many_blocks_agree_with_the_plain_formula(dtype, order):
    raw = np.random.default_rng(0).integers(0, 9, size=(9000, 40)).astype(dtype, order=order)
    features = Features.standardise(raw)
    assert features.standard.dtype == np.float32
    assert features.standard.flags.c_contiguous
    np.testing.assert_allclose(features.standard, standard(raw.astype(float)), atol=1e-6)
    np.testing.assert_array_equal(features.transform(raw), features.standard)


def test_blanks_stand_at_the_centre_of_the_known_cells():
    raw = gaussian(9000, 40) + 1e9
    raw[:5000, 0] = raw[::3, 1] = raw[:, 2] = np.nan
    features = Features.standardise(raw)
    np.testing.assert_allclose(
        features.centre[:2] - 1e9, np.nanmean(raw[:, :2] - 1e9, 0), atol=1e-6
    )
    np.testing.assert_allclose(features.spread[:2], np.nanstd(raw[:, :2] - 1e9, axis=0))
    assert not features.standard[np.isnan(raw)].any()


@pytest.mark.parametrize("values", [[0.0], [0.1], [1.7e9 + 0.1], [0.3, 0.1 + 0.2]])
def test_a_column_of_one_value_becomes_zeros_whatever_its_rounding(values):
    assert not Features.standardise(np.tile(values, 5000)[:, None]).standard.any()


def test_small_differences_on_a_large_level_survive():
    steps = np.arange(101.0)[:, None]
    np.testing.assert_allclose(Features.standardise(1.7e9 + steps).standard, standard(steps), 1e-6)


@pytest.mark.parametrize("rows", [8, 5000])
@pytest.mark.parametrize("wild", [1e9, -1e12, 9.9e37])
def test_one_wild_cell_neither_blurs_its_column_nor_attracts_its_blanks(wild, rows):
    raw = np.random.default_rng(0).random((rows, 1))
    raw[0], raw[1] = wild, np.nan
    features = Features.standardise(raw)
    restored = features.standard * features.spread + features.centre
    np.testing.assert_allclose(restored[2:], raw[2:], atol=1e-6)
    assert 0 < restored[1, 0] < 1


def test_indicator_columns_are_centred_and_not_stretched():
    raw = np.array([[1.0, 1], [0, 0], [0, 0], [0, 0]])
    features = Features.standardise(raw, indicators=np.array([True, False]))
    np.testing.assert_allclose(features.standard[0], [0.75, np.sqrt(3)], rtol=1e-6)


@pytest.mark.parametrize("row", [0, 8000])
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e200])
def test_an_infinite_cell_is_refused_by_its_place(value, row):
    raw = gaussian(9000, 40)
    features = Features.standardise(raw)
    raw[row, 7] = value
    for read in (Features.standardise, features.transform):
        with pytest.raises(InvalidInputError, match=f"Row {row}, column 7"):
            read(raw)


@pytest.mark.parametrize("raw", [np.zeros(3), np.zeros((3, 0)), np.array([["a"]]), np.eye(2) * 1j])
def test_anything_but_a_table_of_numbers_is_refused(raw):
    with pytest.raises(InvalidInputError, match="table of numbers"):
        Features.standardise(raw)


def test_new_rows_must_have_the_pools_columns():
    with pytest.raises(InvalidInputError, match="the pool's 4"):
        Features.standardise(gaussian()).transform(gaussian(columns=1))


def test_a_wild_new_row_stays_finite():
    features = Features.standardise(gaussian() * 1e-100)
    assert np.isfinite(features.transform(np.full((1, 4), 1e100)) ** 2).all()


def test_the_other_scales_follow_from_the_standard_one():
    raw = gaussian() * [1, 10, 100, 1000] + 5
    features = Features.standardise(np.column_stack([raw, np.ones(80)]))
    np.testing.assert_allclose(features.scaled("minmax")[:, :4], minmax(raw), atol=1e-6)
    np.testing.assert_allclose(pdist(features.scaled("none")), pdist(raw), rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_unscaled_features_of_extreme_units_keep_their_proportions(unit):
    distances = pdist(Features.standardise(gaussian() * unit).scaled("none"))
    np.testing.assert_allclose(
        distances / distances[0], pdist(gaussian()) / pdist(gaussian())[0], 1e-5
    )


def test_standardising_holds_no_second_copy_of_the_table():
    raw = gaussian(50_000, 50).astype(np.float32)
    tracemalloc.start()
    Features.standardise(raw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * raw.nbytes
