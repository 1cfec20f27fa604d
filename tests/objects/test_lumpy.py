import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, integrate, signal, special

from detectability import Grid, InputError, Task
from detectability.objects import ClusteredLumpy, Gaussian, Lumpy

# From a separate program, which integrates the blob's transform by the Faddeeva function.
RHO = [0, 0.0078125, 0.03125, 0.0625, 0.125, 0.25, 0.5, 1, 2]
REFERENCE = {
    2.1 * np.sqrt(0.3): (
        102.90711329,
        [109334.982, 48966.0703, 4867.04593, 311.975394, 12.2354111, 1.15580590, 0.0788793726]
        + [0.00422912311, 0.000191626201],
    ),
    3.6373: (
        1.02907871,
        [10.9336592, 10.4326653, 5.50718108, 1.07087446, 0.147761585, 0.0547165730]
        + [0.0142213118, 0.00237891955, 0.000256780757],
    ),
}
TISSUE = ClusteredLumpy()
# Few clusters, so that the direct sum is quick and the skewness is large.
SPARSE = ClusteredLumpy(alpha=2.0, clusters_per_mm2=0.01, blobs_per_cluster=6, cluster_sigma=1.5)


def assert_within_four_errors(values, expected):
    """Each row of `values` is one independent estimate."""
    error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    assert np.all(np.abs(values.mean(axis=0) - expected) <= 4 * error)


def blob(model, x, y):
    r = np.hypot(x, y)
    return np.exp(-model.alpha * r ** (model.beta - 1) * np.hypot(x / model.lx, y / model.ly))


def direct_sum(model, grid, margin, rng):
    down, across = grid.offsets()
    half = max(grid.shape) * grid.pixel / 2 + margin
    count = rng.poisson(model.clusters_per_mm2 * 4 * half**2)
    parent = np.repeat(np.arange(count), rng.poisson(model.blobs_per_cluster, count))
    y, x = rng.normal(rng.uniform(-half, half, (2, count))[:, parent], model.cluster_sigma)
    turn = rng.uniform(0, np.pi, count)[parent]
    y, x = down[..., None] - y, across[..., None] - x
    cos, sin = np.cos(turn), np.sin(turn)
    return blob(model, x * cos + y * sin, y * cos - x * sin).sum(axis=-1)


@pytest.mark.parametrize("alpha", REFERENCE)
def test_mean_and_spectrum_match_the_reference(alpha):
    mean, spectrum = REFERENCE[alpha]
    model = ClusteredLumpy(alpha=alpha)
    assert model.mean == pytest.approx(mean, rel=1e-8)
    assert model.spectrum(RHO) == pytest.approx(spectrum, rel=1e-6)


@pytest.mark.parametrize(
    ("beta", "transform"),
    [
        (1, lambda rho, a: 2 * np.pi * a / (a**2 + (2 * np.pi * rho) ** 2) ** 1.5),
        (2, lambda rho, a: np.pi / a * np.exp(-((np.pi * rho) ** 2) / a)),
    ],
)
def test_round_blobs_have_their_textbook_transforms(beta, transform):
    rho = np.array([0, 0.01, 0.1, 0.3, 0.6])
    found = ClusteredLumpy(lx=2, ly=2, alpha=1.4, beta=beta).blob.power(rho)
    assert found == pytest.approx(transform(rho, 0.7) ** 2, rel=1e-5)


def test_an_exponential_blob_is_a_stretched_round_one_at_every_angle_and_frequency():
    shape = ClusteredLumpy(lx=3, ly=0.5, alpha=1, beta=1).blob
    rho, angle = np.geomspace(1e-3, 1e3, 30)[:, None], np.linspace(-4, 4, 17)
    stretched = rho * np.hypot(3 * np.cos(angle), 0.5 * np.sin(angle))
    expected = 2 * np.pi * 1.5 / (1 + (2 * np.pi * stretched) ** 2) ** 1.5
    assert shape.transform(*np.broadcast_arrays(rho, angle)) == pytest.approx(expected, rel=3e-3)


@given(st.floats(0.25, 2), st.floats(0.05, 1), st.floats(0.3, 5))
def test_variance_obeys_campbells_theorem(beta, ratio, alpha):
    """With all of a cluster's blobs at its centre, the variance is λ E[k²] ∫ blob²."""
    model = ClusteredLumpy(1, ratio, alpha, beta, 0.1, 3, cluster_sigma=0)
    angular = integrate.quad(
        lambda t: (2 * alpha * np.hypot(np.cos(t), np.sin(t) / ratio)) ** (-2 / beta), 0, np.pi / 2
    )[0]
    expected = 0.1 * (3 + 9) * 4 * angular * special.gamma(2 / beta) / beta
    assert model.autocovariance(0) == pytest.approx(expected, rel=1e-3)


def test_the_spectrum_keeps_the_shape_of_rho_and_falls_as_the_cusp_dictates():
    assert TISSUE.spectrum(np.ones((2, 3))).shape == (2, 3)
    assert TISSUE.spectrum(0.1).shape == ()
    far = TISSUE.spectrum([1e4, 1e12])
    assert np.log10(far[0] / far[1]) == pytest.approx(8 * 5, abs=0.01)


@pytest.mark.parametrize(
    ("model", "pixel", "side"), [(TISSUE, 6.0, 128), (SPARSE, 1.0, 256), (Lumpy(), 6.0, 32)]
)
def test_the_covariance_has_the_grids_eigenvalues(model, pixel, side):
    grid = Grid((side, side), pixel)
    column = model.covariance(grid) @ np.eye(1, grid.size, grid.index(None))[0]
    found = fft.fft2(fft.ifftshift(column.reshape(grid.shape))).real
    assert found == pytest.approx(grid.eigenvalues(model.spectrum), rel=0.02)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (TISSUE, Grid((24, 31), 0.1)),
        (TISSUE, Grid((32, 32), 1.0)),
        (TISSUE, Grid((12, 12), 6.0)),
        (ClusteredLumpy(alpha=3.6373), Grid((6, 5), 6.0)),
        (ClusteredLumpy(alpha=1, beta=2, cluster_sigma=0.5), Grid((20, 20), 0.3)),
        (Lumpy(sigma=2, amplitude=-3, lumps_per_mm2=0.05, level=7), Grid((14, 20), 1.5)),
    ],
)
def test_samples_have_the_mean_and_the_covariance_from_edge_to_edge(model, grid):
    images = model.sample(grid, 400, rng=0) - model.mean
    assert_within_four_errors(images.mean(axis=(1, 2)), 0)
    variance = model.autocovariance(0)
    assert_within_four_errors(np.mean(images**2, axis=(1, 2)), variance)
    for stack in images, images.transpose(0, 2, 1):
        # With wrap-around, opposite edges would be as alike as neighbours.
        for lag in 1, 3, stack.shape[1] - 1:
            change = np.mean((stack[:, lag:] - stack[:, :-lag]) ** 2, axis=(1, 2)) / 2
            assert_within_four_errors(change, variance - model.autocovariance(lag * grid.pixel))


@pytest.mark.parametrize(("pixel", "side", "count"), [(0.3, 128, 200), (6.0, 64, 150)])
def test_samples_have_the_spectrum_up_to_half_the_nyquist_frequency(pixel, side, count):
    grid, taper = Grid((side, side), pixel), signal.get_window("hann", side)
    images = np.outer(taper, taper) * (TISSUE.sample(grid, count, rng=1) - TISSUE.mean)
    measured = np.abs(fft.fft2(images) / (taper @ taper)) ** 2
    rings = np.digitize(grid.rho() * pixel, [0.03, 0.08, 0.15, 0.25])

    def over_rings(ratio):
        return np.stack([ratio[..., rings == ring].mean(axis=-1) for ring in range(5)], axis=-1)

    found = over_rings(measured * pixel**2 / TISSUE.spectrum(grid.rho())).mean(axis=0)
    assert found[2:4] == pytest.approx([1, 1], abs=0.05)
    # The window blurs the lowest rings and the highest is aliased. Allow for both, exactly.
    overlap = np.append(0, np.correlate(taper, taper, "full")) / (taper @ taper)
    lags = TISSUE.autocovariance(Grid((2 * side, 2 * side), pixel).radius())
    expected = fft.fft2(fft.ifftshift(np.outer(overlap, overlap) * lags)).real[::2, ::2]
    assert_within_four_errors(over_rings(measured / expected), 1)


@pytest.fixture(scope="module")
def summed():
    rng = np.random.default_rng(2)
    return np.array([direct_sum(SPARSE, Grid((8, 8), 4.0), 35, rng) for _ in range(1500)])


@pytest.mark.parametrize("grid", [Grid((64, 64), 0.5), Grid((16, 16), 4.0)])
def test_samples_have_the_skewness_of_the_direct_sum(summed, grid):
    fast = SPARSE.sample(grid, 600, rng=4)
    slow, fast = (np.mean((images - SPARSE.mean) ** 3, axis=(1, 2)) for images in (summed, fast))
    error = np.hypot(slow.std() / np.sqrt(len(slow)), fast.std() / np.sqrt(len(fast)))
    assert slow.mean() > 16 * error
    assert abs(fast.mean() - slow.mean()) < 4 * error


def test_tissue_has_the_third_moment_of_campbells_theorem():
    """λ ∫ E[(one cluster)³] = λ ∫ (m₁³ + 3 m₁ m₂ + m₃), with mₙ = K · scatter ∗ blobⁿ."""
    plane = Grid((600, 600), 0.4)
    down, across = plane.offsets((299.7, 299.7))
    scatter = np.exp(-2 * (np.pi * TISSUE.cluster_sigma * plane.rho()) ** 2)
    shape = blob(TISSUE, across, down)
    m1, m2, m3 = (20 * fft.ifft2(scatter * fft.fft2(shape**n)).real for n in (1, 2, 3))
    expected = TISSUE.clusters_per_mm2 * np.sum(m1**3 + 3 * m1 * m2 + m3) * plane.pixel**2
    images = TISSUE.sample(Grid((160, 160), 4.0), 60, rng=6)
    images -= images.mean()
    # Taking out the linear term, whose mean is zero, leaves far less scatter.
    thirds = np.mean(images**3 - 3 * TISSUE.autocovariance(0) * images, axis=(1, 2))
    assert thirds.std() / np.sqrt(len(thirds)) < expected / 12
    assert_within_four_errors(thirds, expected)


def test_lumps_have_the_third_moment_of_campbells_theorem():
    model = Lumpy(sigma=2, amplitude=3, lumps_per_mm2=0.02)
    images = model.sample(Grid((40, 40), 2.0), 300, rng=3) - model.mean
    assert_within_four_errors(np.mean(images**3, axis=(1, 2)), 0.02 * 3**3 * 2 * np.pi * 4 / 3)


@pytest.mark.parametrize("model", [TISSUE, Lumpy()])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (7, 3)])
def test_a_seed_fixes_the_samples_on_any_grid(model, shape):
    grid = Grid(shape, 0.7)
    first = Task(Gaussian(1.0), model).background.sample(grid, 2, rng=5)
    assert first.shape == (2, *shape)
    assert np.array_equal(first, model.sample(grid, 2, rng=5))
    assert not np.array_equal(*first)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ClusteredLumpy(lx=-1), "lx must be positive"),
        (lambda: ClusteredLumpy(alpha=np.nan), "alpha must be finite"),
        (lambda: ClusteredLumpy(alpha=1e-30), "absurd size"),
        (lambda: ClusteredLumpy(beta=3), "beta must be from"),
        (lambda: ClusteredLumpy(ly=1e-3), "within a factor of 20"),
        (lambda: ClusteredLumpy(cluster_sigma=-1), "cluster_sigma"),
        (lambda: Lumpy(sigma=0), "sigma must be positive"),
        (lambda: TISSUE.spectrum(-1), "rho"),
        (lambda: TISSUE.sample(Grid((128, 128)), count=10**7), "2³¹ pixels"),
        (lambda: TISSUE.sample(Grid((30_000, 30_000), 0.01)), "smaller image"),
        (lambda: TISSUE.sample(Grid((8, 8), 1e6)), "smaller pixels"),
        (lambda: ClusteredLumpy(clusters_per_mm2=1e6).sample(Grid((8, 8))), "clusters_per_mm2"),
        (lambda: ClusteredLumpy(blobs_per_cluster=1e9).sample(Grid((8, 8))), "blobs_per_cluster"),
        (lambda: Lumpy(lumps_per_mm2=1e9).sample(Grid((8, 8))), "lumps_per_mm2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
