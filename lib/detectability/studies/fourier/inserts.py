"""The centre and the contrast of an insert that is too faint to give a transfer function."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft, ndimage, optimize

from ...arrays import Array
from ...errors import InputError
from ...grid import Grid
from ...objects import Disk
from . import jackknife
from .edge import TransferFunction
from .rods import SIZE_ERROR
from .uniformity import robust_sd

_RING = 3.0  # Pixels of surround beyond a quarter of the diameter: neighbours are often close.
_LEAST_SEARCH = 3.0  # In pixels. A centre read from a viewer is often two pixels out.


@dataclass(frozen=True)
class InsertFit:
    """An insert's centre `at` in pixels, its `diameter` in mm, and its `contrast` ± `half_width`.

    `noise` is the standard deviation of the noise in the mean of its slices.
    """

    at: tuple[float, float]
    diameter: float
    contrast: float
    half_width: float
    noise: float


def reach(diameter: float) -> float:
    """How far from the given centre pixels are read. Both lengths are in pixels."""
    return _search_radius(diameter) + _surround((1 + SIZE_ERROR) * diameter) + 1


def fit_insert(
    images: Array,
    at: tuple[float, float],
    diameter: float,
    pixel: float,
    edge: TransferFunction,
    level: float,
    *,
    fit_centre: bool = True,
    fit_diameter: bool = False,
) -> InsertFit:
    """Fit a disk with the blur of `edge`, on a sloping plane, to `images` [slice, row, col].

    A disk that was moved to fit some slices has also fitted their noise, so its contrast in those
    slices is too high. In other slices it is too low, by as much to first order, because the disk
    is a little out of place. The contrast that is returned is the average of the two.
    """
    model = _Model(Grid((images.shape[1], images.shape[2]), pixel), edge)
    given = np.array([*at, diameter], dtype=float)
    model.require_room(given)
    free = np.array([fit_centre, fit_centre, fit_diameter])
    mean = images.mean(axis=0)
    if not np.ptp(mean[model.window(given)]):
        raise InputError("the images are blank there; check the centre")
    if fit_diameter:
        # A disk of the wrong size has a vague centre, so the size is found roughly first.
        given[2] = model.best_shape(mean, given, free)[2]
    shape = model.best_shape(mean, given, free)
    contrasts, misfit = model.fit(images, shape)

    block = jackknife.blocks(misfit)
    sizes = np.bincount(block)
    totals = jackknife.totals(images, block)
    held_out = []
    for own, rest in zip(totals, jackknife.without_each(totals), strict=True):
        placed_by_rest = model.best_shape(rest, given, free)
        held_out.append(model.fit(own[None], placed_by_rest)[0][0])
    # Each block's summed contrast, as the average of the two ways of finding it.
    sums = (jackknife.totals(contrasts, block) + held_out) / 2
    contrast = float(sums.sum() / sizes.sum())
    replicates = jackknife.without_each(sums) / jackknife.without_each(sizes)
    width = jackknife.half_width(replicates, level)

    if abs(contrast) <= width:
        raise InputError(
            f"no insert stands out from the noise there (its contrast is {contrast:.2g} "
            f"± {width:.2g}); check its centre, or give it more slices"
        )
    _require_alone(model, shape, contrast, misfit)
    allowed = _search_radius(diameter / pixel)
    if np.hypot(*(shape[:2] - at)) > allowed + 0.5:
        raise InputError(f"the insert's centre is out by more than {allowed:.2g} pixels; check it")
    block_means = jackknife.totals(misfit, block) / sizes[:, None]
    noise = np.sqrt(np.var(block_means, axis=0, ddof=1).mean() / len(sizes))
    row, col, found_diameter = shape.tolist()
    return InsertFit((row, col), found_diameter, contrast, width, float(noise))


def _require_alone(model: "_Model", shape: Array, contrast: float, misfit: Array) -> None:
    """Refuse a fit whose `misfit` [slice, pixel] shows an edge, or a stronger disk nearby."""
    window = model.window(shape)
    left = np.zeros(window.shape)
    left[window] = misfit.mean(axis=0)
    slice_noise = robust_sd(np.diff(misfit, axis=0)) / np.sqrt(2)
    if np.abs(ndimage.uniform_filter(left, 3)).max() > max(abs(contrast) / 3, 2.5 * slice_noise):
        raise InputError("the insert, or the ring around it, crosses an edge; check its centre")
    # A bright insert that lies in the ring makes the centre look like a dark one.
    width = shape[2] / model.grid.pixel
    side = max(round(0.6 * width), 1)  # A square that fits well within the disk.
    if np.abs(ndimage.uniform_filter(left, side)).max() > abs(contrast):
        raise InputError(
            "no insert stands out from what lies beside it; either its centre is out, or it is too "
            "faint for these slices"
        )


def _at_every_shift(image: Array, templates: Any) -> Array:
    """[..., i, j]: the product of `image` with each template, moved by i rows and j columns."""
    return fft.irfft2(fft.rfft2(image) * fft.rfft2(templates).conj(), image.shape)


def _search_radius(diameter: float) -> float:
    """How far from the given centre an insert is sought. Both lengths are in pixels."""
    return max(diameter / 2, _LEAST_SEARCH)


def _surround(diameter: float) -> float:
    """The radius of the window in which an insert is fitted. Both lengths are in pixels."""
    return 0.75 * diameter + _RING


class _Model:
    """A blurred disk on a plane. Its `shape` is an array: row and col in pixels, diameter in mm."""

    def __init__(self, grid: Grid, edge: TransferFunction) -> None:
        self.grid = grid
        self.rho = grid.rho(half=True)
        self.blur = np.interp(self.rho, edge.rho, edge.response)

    def disk(self, shape: Array) -> Array:
        """The image of a disk of unit contrast."""
        row, col, diameter = shape
        down, across = self.grid.frequencies(half=True)
        shift = np.exp(-2j * np.pi * self.grid.pixel * (row * down + col * across))
        spectrum = Disk(diameter).transform(self.rho) * self.blur * shift
        return fft.irfft2(spectrum, self.grid.shape) / self.grid.pixel**2

    def window(self, shape: Array) -> Any:
        """The pixels of the disk and of the ring around it."""
        row, col, diameter = shape
        return self._distance(row, col) < _surround(diameter / self.grid.pixel)

    def fit(self, images: Array, shape: Array, window: Any = None) -> tuple[Array, Array]:
        """The disk's contrast in each slice, and the misfit [slice, pixel] within the window."""
        window = self.window(shape) if window is None else window
        design = self._design(shape, window)
        solution = np.linalg.lstsq(design, images[:, window].T)[0]
        return solution[0], images[:, window] - (design @ solution).T

    def best_shape(self, image: Array, given: Array, free: Any) -> Array:
        """The shape near the `given` one that fits `image` best, if only its `free` parts vary."""
        start = given.copy()
        if free[0]:
            start[:2] = self._best_place(image, given)
        if not free.any():
            return start
        window = self.window(start)
        leeway = np.array([1.0, 1.0, 1.25 * SIZE_ERROR * given[2]])

        def moved(steps: Array) -> Array:
            shape = start.copy()
            shape[free] += leeway[free] * steps
            return shape

        def misfit(steps: Array) -> Array:
            return self.fit(image[None], moved(steps), window)[1][0] / image[window].std()

        # The start is within a pixel of the best shape, so a few steps are enough.
        first = np.zeros(free.sum())
        found = optimize.least_squares(misfit, first, bounds=(-1, 1), method="dogbox", max_nfev=4)
        return moved(found.x)

    def require_room(self, shape: Array) -> None:
        """Refuse an insert whose window runs past the image's border."""
        centre = shape[:2]
        room = min(*centre, *(np.subtract(self.grid.shape, 1) - centre))
        if room < _surround(shape[2] / self.grid.pixel):
            raise InputError("the insert and its surround do not fit in the image")

    def _best_place(self, image: Array, given: Array) -> Array:
        """The centre, whole pixels from the `given` one, at which the disk stands out most.

        The disk's amplitude is divided by the misfit, or a strong edge nearby would attract it.
        """
        window = self.window(given)
        plane_then_disk = np.roll(self._design(given, window), -1, axis=1)
        basis = np.zeros((4, *image.shape))
        basis[:, window] = np.linalg.qr(plane_then_disk)[0].T
        image = image - image[window].mean()
        amplitudes = _at_every_shift(image, basis)
        misfit = _at_every_shift(image**2, window) - np.sum(amplitudes**2, axis=0)
        strength = amplitudes[-1] / np.sqrt(np.maximum(misfit, 1e-12 * np.sum(image**2)))
        # Between faint inserts lie dark gaps, so the sign is taken from the given centre.
        strength *= np.sign(strength[0, 0])
        down, across = np.meshgrid(*(n * fft.fftfreq(n) for n in image.shape), indexing="ij")
        radius = _search_radius(given[2] / self.grid.pixel)
        best = np.where(np.hypot(down, across) <= radius, strength, -np.inf).argmax()
        return given[:2] + np.array([down.flat[best], across.flat[best]])

    def _design(self, shape: Array, window: Any) -> Array:
        rows, cols = np.nonzero(window)
        return np.column_stack([self.disk(shape)[window], rows, cols, np.ones(len(rows))])

    def _distance(self, row: float, col: float) -> Array:
        rows, cols = np.indices(self.grid.shape)
        return np.hypot(rows - row, cols - col)
