"""What must hold for any scanner, signal, background and channels."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from detectability import Grid, Task, hotelling, objects, tomography
from detectability.tomography import Scan, exact_snr, ideal_snr

ROUNDING = 1 + 1e-8
local_snr = partial(tomography.local_snr, checked=False)
routes = st.sampled_from([exact_snr, local_snr])


@dataclass
class Problem:
    scan: Scan
    task: Task
    channels: np.ndarray
    beta: float
    weighting: str
    rng: np.random.Generator

    def snr(self, route, **changes):
        given = {name: getattr(self, name) for name in ("task", "channels", "beta", "weighting")}
        return route(self.scan, **given | changes)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    grid, rays = Grid((draw(st.integers(3, 6)), draw(st.integers(3, 6)))), draw(st.integers(8, 50))
    scan = Scan(rng.random((rays, grid.size)) ** 3, rng.uniform(0.5, 2, rays), grid)
    field = draw(st.sampled_from([None, objects.GaussianField(0.5, 2.0), objects.PowerLaw(1.0)]))
    task, beta = Task(rng.random(grid.shape), field), 10 ** draw(st.floats(-2, 2))
    weighting = draw(st.sampled_from(["total", "noise"]))
    return Problem(scan, task, rng.standard_normal((3, *grid.shape)), beta, weighting, rng)


@given(problems())
def test_no_observer_beats_the_ideal(problem):
    scan, task = problem.scan, problem.task
    assert problem.snr(exact_snr) <= ROUNDING * ideal_snr(scan, task)
    assert problem.snr(local_snr) <= ROUNDING * tomography.local_ideal_snr(
        scan, task, checked=False
    )


@given(problems(), routes)
def test_mixing_the_channels_changes_nothing(problem, route):
    mixed = np.tensordot(problem.rng.standard_normal((3, 3)), problem.channels, 1)
    assert problem.snr(route, channels=mixed) == pytest.approx(problem.snr(route), rel=1e-6)


@given(problems(), routes)
def test_another_channel_never_hurts(problem, route):
    assert problem.snr(route, channels=problem.channels[:2]) <= ROUNDING * problem.snr(route)


@given(problems(), routes)
def test_empty_and_repeated_channels_change_nothing(problem, route):
    padded = np.vstack([problem.channels, 0 * problem.channels[:1], 1e-9 * problem.channels[1:2]])
    assert problem.snr(route, channels=padded) == pytest.approx(problem.snr(route), rel=1e-6)


@given(problems(), routes, st.floats(0.01, 10))
def test_internal_noise_never_helps(problem, route, noise):
    assert problem.snr(route, internal_noise=noise) < problem.snr(route)


@given(problems(), routes, st.floats(-100, 100).filter(lambda factor: abs(factor) > 1e-6))
def test_the_snr_is_linear_in_the_signal(problem, route, factor):
    task = Task(factor * problem.task.signal, problem.task.background)
    assert problem.snr(route, task=task) == pytest.approx(abs(factor) * problem.snr(route))


@given(problems())
def test_one_matched_channel_attains_the_ideal(problem):
    scan, task, matrix = problem.scan, problem.task, problem.scan.matrix
    covariance = np.diag(scan.variance)
    if task.background is not None:
        covariance += matrix @ (task.background.covariance(scan.grid) @ matrix.T)
    fisher = matrix.T @ np.linalg.solve(covariance, matrix)
    channel = (fisher + problem.beta * tomography.roughness(scan.grid)) @ task.signal.ravel()
    snr = problem.snr(exact_snr, channels=channel.reshape(1, *scan.grid.shape), weighting="total")
    assert snr == pytest.approx(ideal_snr(scan, task), rel=1e-8)


@given(problems())
def test_the_fourier_form_is_exact_for_a_circulant_system(problem):
    grid, task = problem.scan.grid, problem.task
    basis = np.eye(grid.size).reshape(-1, *grid.shape)

    def circulant(response):
        return fft.ifft2(response * fft.fft2(basis)).real.reshape(grid.size, -1).T

    matrix = circulant(fft.fft2(problem.rng.random(grid.shape)))
    pairs = np.hstack([(np.roll(basis, 1, k) - basis).reshape(grid.size, -1) for k in (1, 2)])
    covariance = weights = 2 * np.eye(grid.size)
    if task.background is not None:
        spread = circulant(grid.eigenvalues(task.background.spectrum))
        covariance = covariance + matrix @ spread @ matrix.T
        weights = covariance if problem.weighting == "total" else weights
    fitted = np.linalg.solve(weights, matrix).T
    reconstruction = np.linalg.solve(fitted @ matrix + problem.beta * pairs @ pairs.T, fitted)
    templates = problem.channels.reshape(3, -1) @ reconstruction
    dense = hotelling(
        templates @ matrix @ task.signal.ravel(), templates @ covariance @ templates.T
    )
    problem.scan = Scan(matrix, 2.0, grid)
    assert problem.snr(local_snr, at=(2, 0)) == pytest.approx(dense.snr, rel=1e-8)
