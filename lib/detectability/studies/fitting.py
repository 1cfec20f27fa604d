"""The Hotelling observer fitted to a study's outputs, and refitted without each of its groups."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..observers.linear import whitening
from .interval import steadied

# Each refit solves a system of M channels. With hundreds of them and thousands of groups that would
# take minutes, so groups are then left out in bundles, of which there are never fewer than 50.
_MOST_OPERATIONS = 2e10
_FEWEST_REFITS = 50
_BLOCK_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Jackknife:
    """The fit without each group: its `plug_ins`, and each image's score by the fit without it.

    `plug_ins` are on the scale of `steadied`, and `squares` has each group's part in the
    jackknife's estimate of their variance.
    """

    plug_ins: Array
    held_out_scores: Array
    squares: Array


@dataclass(frozen=True, eq=False)
class Fit:
    """The mean difference `delta` and the `residuals` [image, channel] that the observer sees."""

    delta: Array
    residuals: Array
    n_present: int
    internal_noise: float

    @cached_property
    def sizes(self) -> NDArray:
        """The numbers of signal-present and of signal-absent images."""
        return np.array([self.n_present, len(self.residuals) - self.n_present])

    @cached_property
    def scatters(self) -> Array:
        """Each class's sum of the outer products of its residuals."""
        return np.array([own.T @ own for own in np.split(self.residuals, [self.n_present])])

    @cached_property
    def covariance(self) -> Array:
        """K, the mean of the two classes' sample covariances."""
        return np.tensordot(0.5 / (self.sizes - 1), self.scatters, 1)

    @cached_property
    def noise_factors(self) -> Array:
        """What multiplies each entry of a covariance to add the internal noise."""
        return 1 + self.internal_noise * np.eye(len(self.delta))

    @cached_property
    def whitening(self) -> Array:
        """T, for which TTᵀ is the inverse of K with the internal noise added."""
        return whitening(self.covariance * self.noise_factors)

    @cached_property
    def plug_in(self) -> float:
        """The SNR of the sample's own means and covariances."""
        return float(np.linalg.norm(self.delta @ self.whitening))

    @cached_property
    def template(self) -> Array:
        """Scaled to give scores of unit variance. Any will do if the class means are equal."""
        if not self.plug_in:
            return self.whitening[:, 0]
        return self.whitening @ (self.delta @ self.whitening) / self.plug_in

    @cached_property
    def scores(self) -> Array:
        """Each image's score less its class's mean, before any internal noise."""
        return self.residuals @ self.template

    @property
    def internal_variance(self) -> float:
        """The variance that the internal noise adds to a score."""
        return self.internal_noise * float(np.diag(self.covariance) @ self.template**2)

    def jackknife(self, labels: NDArray) -> Jackknife:
        """Refit the observer without each group in turn. `labels` number the groups from 0."""
        most = max(_FEWEST_REFITS, int(_MOST_OPERATIONS / len(self.delta) ** 3))
        labels = labels % most
        plug_ins, kept = np.empty((2, labels.max() + 1))
        scores = np.empty(len(labels))
        for members in _batches(labels, len(self.delta)):
            groups = labels[members[:, 0]]
            plug_ins[groups], scores[members], kept[groups] = self._without(members)
        plug_ins = steadied(plug_ins)
        return Jackknife(plug_ins, scores, kept * (plug_ins - plug_ins.mean()) ** 2)

    def _without(self, members: NDArray) -> tuple[Array, Array, Array]:
        """For each row of `members` [group, image], the fit to all the other images.

        That is its plug-in SNR, its scores of the members, and the fraction of their class that
        it keeps.
        """
        residuals, is_present = self.residuals[members], members < self.n_present
        covariance = np.zeros((len(members), *self.covariance.shape))
        shifts, kept = [], []
        for side, inside in enumerate((is_present, ~is_present)):
            removed = residuals * inside[..., None]
            left = self.sizes[side] - inside.sum(axis=1)
            shift = -removed.sum(axis=1) / left[:, None]  # Of the class's mean.
            lost = np.concatenate([removed, np.sqrt(left)[:, None, None] * shift[:, None]], axis=1)
            scatter = self.scatters[side] - lost.swapaxes(1, 2) @ lost
            covariance += scatter / (2 * np.maximum(left - 1, 1))[:, None, None]
            shifts.append(shift)
            kept.append(left / self.sizes[side])
        delta = self.delta + shifts[0] - shifts[1]
        # One group may hold all the noise of a channel. The ridge keeps that fit finite.
        covariance = covariance * self.noise_factors + 1e-9 * np.eye(len(self.delta))
        templates = np.linalg.solve(covariance, delta[..., None])[..., 0]
        plug_ins = np.sqrt(np.abs(np.sum(templates * delta, axis=1)))
        midpoints = (self.delta + shifts[0] + shifts[1]) / 2
        outputs = residuals + is_present[..., None] * self.delta - midpoints[:, None]
        scores = np.einsum("gim,gm->gi", outputs, templates) / np.maximum(plug_ins, 1e-150)[:, None]
        return plug_ins, scores, np.minimum(*kept)


def _batches(labels: NDArray, channels: int) -> Iterator[NDArray]:
    """The images of groups of one size, as [group, image], a few groups at a time."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes).tolist():
        members = order[starts[sizes == size, None] + np.arange(size)]
        parts = math.ceil(len(members) * channels**2 / _BLOCK_VALUES)
        yield from np.array_split(members, min(parts, len(members)))
