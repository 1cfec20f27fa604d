import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from detectability import Grid, InputError, objects, tomography
from detectability.tomography import Scan, spect_scan

GRID = Grid((3, 4))
MATRIX = np.random.default_rng(0).random((20, 12))


@pytest.mark.parametrize("form", [np.array, sparse.coo_matrix, sparse.csc_array, aslinearoperator])
def test_every_form_of_matrix_gives_the_fisher_information(form):
    variance = np.linspace(1, 2, 20)
    scan = Scan(form(MATRIX), variance, GRID)
    fisher = MATRIX.T @ np.diag(1 / variance) @ MATRIX
    np.testing.assert_allclose(scan.fisher_matrix, fisher)
    assert scan.curvature((1, 2)) == pytest.approx(fisher[6, 6])


def test_forming_the_fisher_matrix_leaves_the_users_matrix_alone():
    matrix = MATRIX.copy()
    assert Scan(matrix, 4.0, GRID).fisher_matrix.shape == (12, 12)
    np.testing.assert_array_equal(matrix, MATRIX)


@pytest.mark.parametrize(
    ("matrix", "variance", "support", "cause"),
    [
        (MATRIX.T, 1.0, None, "12 pixels"),
        (MATRIX[0], 1.0, None, "shape"),
        (MATRIX * np.nan, 1.0, None, "finite"),
        (sparse.csr_array(MATRIX * np.inf), 1.0, None, "finite"),
        (sparse.csr_array(MATRIX * 1j), 1.0, None, "real"),
        (MATRIX, np.ones(19), None, "20 rows"),
        (MATRIX, -np.ones(20), None, "variance must be positive"),
        (MATRIX, np.zeros(20), None, "variance must be positive"),
        (MATRIX, 1.0, np.ones((4, 3)), "support"),
        (MATRIX, 1.0, np.zeros((3, 4)), "support"),
        (LinearOperator((20, 12), MATRIX.dot), 1.0, None, "no adjoint"),
        (LinearOperator((20, 12), MATRIX.dot, (1.001 * MATRIX.T).dot), 1.0, None, "adjoint"),
        (LinearOperator((20, 12), MATRIX.dot, MATRIX.T[::-1].dot), 1.0, None, "adjoint"),
    ],
)
def test_bad_scans_are_refused(matrix, variance, support, cause):
    with pytest.raises(InputError, match=cause):
        Scan(matrix, variance, GRID, support)


@given(st.integers(2, 12), st.integers(2, 12), st.integers(1, 9), st.integers(0, 99))
def test_the_projector_and_its_adjoint_match_the_matrix(rows, cols, views, seed):
    rng, grid = np.random.default_rng(seed), Grid((rows, cols), 8.0)
    phantom = objects.Phantom(rng.random(grid.shape), 0.02 * rng.random(grid.shape), grid)
    scan = spect_scan(phantom, views)
    operator = scan.projector.operator()
    data, image = (rng.standard_normal(size) for size in operator.shape)
    assert (operator @ image) @ data == pytest.approx(image @ (operator.T @ data))
    np.testing.assert_allclose(operator @ image, scan.matrix @ image, atol=1e-8)
    np.testing.assert_allclose(scan.column((1, 0)), scan.matrix.toarray()[:, cols])


def test_the_variance_is_the_mean_data_and_a_floor(study):
    mean = study.matrix @ objects.thorax(study.grid).activity.ravel()
    assert mean.sum() == pytest.approx(5e5)
    np.testing.assert_allclose(study.variance, mean + 0.1 * mean.mean())


def test_a_footprint_has_the_attenuation_position_and_blur_of_its_geometry():
    grid, radius, mu = Grid((81, 81), 4.0), 140.0, 0.012
    disk = objects.Disk(2 * radius).image(grid)
    scan = spect_scan(objects.Phantom(disk, mu * disk, grid), views=14)
    x, y, phi = 60.0, -32.0, scan.angles
    column = scan.column((40 + y / 4, 40 + x / 4)).reshape(scan.sinogram_shape)
    along, towards = x * np.cos(phi) + y * np.sin(phi), y * np.cos(phi) - x * np.sin(phi)
    r = 4.0 * (np.arange(column.shape[1]) - (column.shape[1] - 1) / 2)
    gain, path = column.sum(axis=1), np.sqrt(radius**2 - along**2) - towards
    np.testing.assert_allclose(gain / scan.projector.sensitivity, np.exp(-mu * path), rtol=0.01)
    np.testing.assert_allclose(column @ r / gain, along, atol=0.01)
    blur = (3.5**2 + (2 + 0.05 * (250 - towards)) ** 2) / (8 * np.log(2))
    # Interpolating between nodes moves the variance by up to 1/54, and the cut tails by 1%.
    np.testing.assert_allclose(column @ r**2 / gain - along**2, blur + 2 * 16 / 12, rtol=0.029)


def test_the_local_route_never_forms_the_matrix():
    from detectability import Task, channels

    scan = spect_scan(objects.thorax(Grid((32, 32), 12.0)), views=32)
    assert tomography.local_snr(scan, Task(objects.Impulse()), channels.dyadic(), scan.curvature())
    assert "matrix" not in vars(scan)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"views": 0}, "views"),
        ({"views": 10**9}, "4,096"),
        ({"counts": -1}, "counts"),
        ({"arc": 90}, "arc"),
        ({"orbit": 100}, "orbit"),
        ({"scatter": 0}, "scatter"),
        ({"blur": (1, -1, 0)}, "blur"),
    ],
)
def test_impossible_spect_scans_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        spect_scan(objects.thorax(Grid((16, 16), 24.0)), **options)
