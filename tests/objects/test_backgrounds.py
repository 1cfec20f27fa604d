import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special
from scipy.spatial.distance import cdist

from detectability import Grid, InputError
from detectability.objects import GaussianField, PowerLaw

FIELDS = [
    GaussianField(sd=2.0, fwhm=5.0, mean=7.0),
    PowerLaw(sd=2.0, exponent=3.0, knee=0.06, mean=7.0),
    PowerLaw(sd=0.5, exponent=6.0, knee=0.1),
]
fields = st.builds(GaussianField, st.floats(0.1, 5), st.floats(0.1, 50)) | st.builds(
    PowerLaw, st.floats(0.1, 5), st.floats(2.1, 20), st.floats(0.005, 2)
)
grids = st.builds(Grid, st.tuples(st.integers(1, 9), st.integers(1, 9)), st.floats(0.2, 6))


def dense_covariance(field, grid):
    points = grid.pixel * np.argwhere(np.ones(grid.shape))
    return field.autocovariance(cdist(points, points))


def test_a_gaussian_field_is_half_correlated_at_half_its_fwhm():
    assert_allclose(GaussianField(sd=3.0, fwhm=8.0).autocovariance([0, 4, 8]), [9, 4.5, 9 / 16])


def test_a_cubic_power_law_has_an_exponential_autocovariance():
    distance = np.array([0, 1e-30, 1e-6, 1, 30, 1e5])
    expected = 4 * np.exp(-2 * np.pi * 0.05 * distance)
    assert_allclose(PowerLaw(sd=2.0, exponent=3.0, knee=0.05).autocovariance(distance), expected)


@pytest.mark.parametrize("field", FIELDS, ids=repr)
@pytest.mark.parametrize("rho", [0.0, 0.05, 0.3])
def test_the_spectrum_is_the_hankel_transform_of_the_autocovariance(field, rho):
    def ring(r):
        return 2 * np.pi * r * special.j0(2 * np.pi * rho * r) * field.autocovariance(r)

    assert_allclose(field.spectrum(rho), integrate.quad(ring, 0, 90, limit=200)[0], rtol=1e-6)


@given(fields, grids)
def test_the_covariance_operator_is_the_dense_matrix_with_no_wrap_around(field, grid):
    operator, dense = field.covariance(grid), dense_covariance(field, grid)
    vector = np.arange(grid.size)
    assert_allclose(operator @ np.eye(grid.size), dense, atol=1e-12)
    assert_allclose(operator.T @ vector, dense @ vector, atol=1e-9)
    assert np.linalg.eigvalsh(dense).min() > -1e-10


def test_the_operator_takes_more_columns_than_fit_in_one_block():
    grid = Grid((3, 4))
    columns = np.random.default_rng(0).normal(size=(12, 100_000))
    expected = dense_covariance(FIELDS[0], grid) @ columns
    assert np.abs(FIELDS[0].covariance(grid) @ columns - expected).max() < 1e-12


@pytest.mark.parametrize("field", FIELDS, ids=repr)
def test_samples_have_the_mean_and_the_covariance(field):
    grid, count = Grid((4, 7), pixel=2.0), 6000
    centred = field.sample(grid, count, rng=0).reshape(count, -1) - field.mean
    dense = dense_covariance(field, grid)
    assert np.abs(centred.mean(axis=0)).max() < 4 * field.sd / np.sqrt(count)
    # The corner pixel against all the others: wrap-around would show at the far edges.
    error = np.sqrt((field.sd**4 + dense[0] ** 2) / count)
    assert np.all(np.abs(centred[:, 0] @ centred / count - dense[0]) < 4 * error)


@pytest.mark.parametrize("field", FIELDS[:2], ids=repr)
def test_a_seed_repeats_its_images(field):
    first, again, other = (field.sample(Grid((5, 6)), rng=seed) for seed in (1, 1, 2))
    assert first.shape == (1, 5, 6)
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("field", [GaussianField(0, 5.0, mean=3), PowerLaw(0, mean=3)], ids=repr)
def test_a_field_with_no_variance_is_its_mean(field):
    grid = Grid((4, 4))
    assert np.all(field.sample(grid, 2, rng=0) == 3)
    assert not grid.eigenvalues(field.spectrum).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GaussianField(-1, 5), "sd must be zero or positive"),
        (lambda: GaussianField(1, 0), "fwhm must be positive"),
        (lambda: GaussianField(1, 5, np.nan), "mean must be finite"),
        (lambda: PowerLaw(-1), "sd must be zero or positive"),
        (lambda: PowerLaw(1, exponent=2), "exponent must be above 2"),
        (lambda: PowerLaw(1, exponent=21), "at most 20"),
        (lambda: PowerLaw(1, knee=0), "knee must be positive"),
        (lambda: PowerLaw(1, mean=np.inf), "mean must be finite"),
        (lambda: PowerLaw(1, knee=1e-6).sample(Grid((8, 8))), "too low to sample"),
    ],
)
def test_a_bad_field_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("field", FIELDS[:2], ids=repr)
@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("spectrum", [-0.1], "rho must be zero or positive"),
        ("autocovariance", [np.nan], "distance must be finite"),
        ("sample", [Grid((8, 8)), 0], "count must be a whole number"),
        ("sample", [Grid((8, 8)), 10**9], "exceed the limit"),
        ("sample", [Grid((8, 8)), 1, -1], "rng must be a seed"),
    ],
)
def test_a_bad_request_is_refused(field, method, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(field, method)(*arguments)
