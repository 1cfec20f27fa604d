"""Small copies of the regions, in which groups and faults are sought."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array

# The longest side shows anatomy and shading, and keeps the searches quick. A large study sees as
# much in half that side, and would otherwise need much memory.
_SIDE = 20
_LARGE_STUDY = 2000
_NARROWEST = 8  # A region that is narrower has no part that is surely free of the lesion.


@dataclass(frozen=True, eq=False)
class Thumbnails:
    """The classes' `means` [class, row, col], and each image's `residuals` from its class's mean.

    A volume's thumbnail is that of the mean of its slices. `at` is the lesion's centre, in the
    pixels of a region of this `shape`.
    """

    means: Array
    residuals: Array
    shape: tuple[int, int]
    at: tuple[float, float]

    @classmethod
    def of(
        cls,
        small: Array,
        n_present: int,
        shape: tuple[int, int],
        at: tuple[float, float],
        remove_mean: bool,
    ) -> "Thumbnails":
        """From the `small` images [image, row, col], which become the residuals."""
        if remove_mean:
            small -= small.mean(axis=(1, 2), keepdims=True)
        classes = np.split(small, [n_present])
        means = np.array([own.mean(axis=0) for own in classes])
        for own, mean in zip(classes, means, strict=True):
            own -= mean
        return cls(means, small, shape, at)

    @cached_property
    def radius(self) -> Array:
        """Each pixel's distance from the lesion, as a fraction of the region's shorter side."""
        down, across = (
            averaging(side, len(self.residuals)) @ np.arange(side) - centre
            for side, centre in zip(self.shape, self.at, strict=True)
        )
        return np.hypot(down[:, None], across) / min(self.shape)

    @cached_property
    def outer(self) -> NDArray:
        """A mask of the half of the pixels that lie furthest from the lesion; none, if narrow."""
        return (self.radius > np.median(self.radius)) & (min(self.shape) >= _NARROWEST)


def averaging(side: int, images: int) -> Array:
    """The matrix [block, pixel] that averages a line of pixels in blocks of nearly equal length."""
    longest = _SIDE if images <= _LARGE_STUDY else _SIDE // 2
    count = math.ceil(side / math.ceil(side / longest))
    members = np.arange(side) * count // side == np.arange(count)[:, None]
    return members / members.sum(axis=1, keepdims=True)
