"""A task as a pattern of x-rays on the screen, in units of the background's mean."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..errors import Array, InputError, number
from ..grid import Grid
from ..objects import Impulse, Task

CELLS = 8
"""Cells to a pixel's width, where the screen must be resolved more finely than the sensor."""
_MARGIN, _FAINT, _SAMPLES = 16, 1e-6, 96


@dataclass(frozen=True, eq=False)
class Patch:
    """The signal, constant on the cells `values` [row, down, col, across] of some pixels.

    The first of those pixels is the sensor's `corner` (row, col), which may lie off its edge.
    Drawing it as steps has added the variance `excess`, in cells², to its width on each axis.
    """

    values: Array
    corner: tuple[int, int]
    excess: float

    def sharpened(self) -> Array:
        """The `values` with that excess taken out again, by one step of diffusion backwards."""
        rows, cells, cols, _ = self.values.shape
        image = self.values.reshape(rows * cells, cols * cells)
        return (image - self.excess / 2 * ndimage.laplace(image)).reshape(self.values.shape)


def mean_level(task: Task) -> float:
    """The level that stands for the fluence: the background's mean, or 1 if there is none."""
    if not isinstance(task, Task):
        raise InputError(f"task must be a Task(signal, background), not {type(task).__name__}")
    level = 1.0 if task.background is None else number("background.mean", task.background.mean)
    if level <= 0:
        raise InputError(
            f"the background's mean stands for the fluence, so it must be positive, but is "
            f"{level:g}; give the background a mean, as in GaussianField(..., mean=100.0)"
        )
    return level


def signal_patch(task: Task, grid: Grid, at: tuple[float, float]) -> Patch:
    """The signal over the mean level, on the part of `grid` and its surroundings that it covers.

    An array or an impulse is constant on whole pixels. Any other signal is drawn more finely.
    """
    level = mean_level(task)
    if isinstance(task.signal, Impulse) or not hasattr(task.signal, "image"):
        image = task.signal_image(grid, at)
        first, last = _extent(image)
        values, excess = image[first[0] : last[0], None, first[1] : last[1], None], 0.0
    else:
        # Centred on a pixel, even a tiny signal shows where it ends.
        wide = Grid((grid.shape[0] + 2 * _MARGIN, grid.shape[1] + 2 * _MARGIN), grid.pixel)
        row, col = grid.nearest(at)
        first, last = _extent(task.signal_image(wide, (row + _MARGIN, col + _MARGIN)))
        first = np.minimum(first - _MARGIN, (row, col)) - 1
        size = np.maximum(last - _MARGIN, (row + 1, col + 1)) + 1 - first
        cells = max(CELLS >> ((int(size.max()) - 1) // 64).bit_length(), 1)
        samples = -(-_SAMPLES // (cells * int(size.max())))
        steps = cells * samples
        fine = Grid(tuple(size * steps), grid.pixel / steps)
        image = task.signal_image(fine, tuple((at - first + 0.5) * steps - 0.5))
        values = image.reshape(size[0], cells, samples, size[1], cells, samples).mean((2, 5))
        excess = (2 - 1 / samples**2) / 12
    if values.min() < -level * (1 + 1e-12):
        raise InputError(
            f"signal falls to {values.min():g} on a mean level of {level:g}, "
            "which would make the fluence negative"
        )
    return Patch(values / level, (int(first[0]), int(first[1])), excess)


def _extent(image: Array) -> tuple[Array, Array]:
    """The first (row, col) where the image is not faint, and one past the last."""
    seen = np.abs(image) > _FAINT * np.abs(image).max()
    rows, cols = (np.flatnonzero(seen.any(axis)) if seen.any() else [0] for axis in (1, 0))
    return np.array([rows[0], cols[0]]), np.array([rows[-1], cols[-1]]) + 1
