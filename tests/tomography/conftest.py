import json
from pathlib import Path

import numpy as np
import pytest

from detectability import Grid, hotelling, objects, tomography


@pytest.fixture(scope="session")
def reference():
    return json.loads(Path(__file__).with_name("reference.json").read_text("utf-8"))


@pytest.fixture(scope="session")
def study():
    """The paper's study."""
    return tomography.spect_scan(objects.thorax(Grid((64, 64), 6.0)))


@pytest.fixture(scope="session")
def coarse():
    """A scan small enough to form every matrix, and not square, so that a transposition shows."""
    return tomography.spect_scan(objects.thorax(Grid((20, 26), 14.0)), views=40)


@pytest.fixture(scope="session")
def pwls_matrix():
    """Q of equation 10, formed in the space of the data from explicit differences."""

    def form(scan, beta, background=None, weighting=None):
        matrix = scan.project(np.eye(scan.grid.size).reshape(-1, *scan.grid.shape)).T
        weights = matrix.T / scan.variance
        if weighting == "total":
            spread = matrix @ (background.covariance(scan.grid) @ matrix.T)
            weights = np.linalg.solve(np.diag(scan.variance) + spread, matrix).T
        basis = np.eye(scan.grid.size).reshape(*scan.grid.shape, -1)
        pairs = np.vstack([np.diff(basis, axis=k).reshape(-1, scan.grid.size) for k in (0, 1)])
        inside = scan.support.ravel()
        pairs = pairs[~pairs[:, ~inside].any(axis=1)]
        hessian = weights @ matrix + beta * pairs.T @ pairs + np.diag(~inside)
        return np.linalg.solve(hessian, weights)

    return form


@pytest.fixture(scope="session")
def snr_of_matrix():
    """Equations 8 and 9 for any reconstruction matrix."""

    def snr(scan, reconstruction, task, channels, at=None, internal_noise=0.0):
        grid = scan.grid
        templates = channels.profiles(grid, at).reshape(-1, grid.size) @ reconstruction
        covariance = (templates * scan.variance) @ templates.T
        if task.background is not None:
            seen = scan.back_project(templates).reshape(-1, grid.size)
            covariance += seen @ (task.background.covariance(grid) @ seen.T)
        delta = templates @ scan.project(task.signal_image(grid, at))
        return hotelling(delta, covariance, internal_noise).snr

    return snr
