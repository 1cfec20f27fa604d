import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectability import Grid, InputError, Task, channels, objects, tomography
from detectability.tomography import spect_scan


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
    scan = spect_scan(objects.thorax(Grid((32, 32), 12.0)), views=48)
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


def test_single_precision_products_keep_any_scale(coarse):
    columns = np.random.default_rng(0).standard_normal((coarse.grid.size, 3)) * [1e-60, 1, 1e60]
    expected = coarse.matrix.T @ (coarse.matrix @ columns / coarse.variance[:, None])
    found = coarse.projector.operator().quick_normal(columns, 1 / coarse.variance)
    assert np.all(np.abs(found - expected) < 1e-5 * np.abs(expected).max(axis=0))
