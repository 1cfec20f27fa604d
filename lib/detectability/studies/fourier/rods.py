"""Finding a rod from a rough centre, and refusing one that cannot be measured."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft, ndimage, optimize, special

from ...arrays import Array
from ...errors import InputError
from . import jackknife
from .uniformity import robust_sd, which

LEAST_CNR = 15.0
_SEARCH = 0.6  # How far the rough centre may be out, in radii.
SIZE_ERROR = 0.2  # How far the given diameter may be out, as a fraction of it.
_UNEVEN = 0.15  # Of the contrast: streaks and shading stay below this, and edges do not.


class FaintRodError(InputError):
    """The rod is there, but its contrast is too low, against the noise, to give a TTF."""


class Rod(NamedTuple):
    """A disk with a Gaussian edge. All is in pixels; `drift` is the centre's step each slice."""

    centre: Array
    radius: float
    blur: float
    drift: Array


def find_rod(images: Array, at: Array, radius: float, refine: bool) -> Rod:
    """Fit the rod near `at` in `images` [slice, row, col]. Unless `refine`, the centre stays."""
    mean = images.mean(axis=0)
    start = _best_match(mean, at, radius) if refine else at
    places = np.indices(mean.shape).reshape(2, -1).T
    near = np.abs(np.hypot(*(places - start).T) - radius) < max(0.5 * radius, 3)
    places, values = places[near], images.reshape(len(images), -1)[:, near]
    target = (values.mean(axis=0) - mean.mean()) / (mean.std() or 1)

    def disk(shape: Array) -> Array:
        size, blur, *shift = shape
        offsets = places - start - (shift or 0)
        return special.ndtr((size - np.hypot(*offsets.T)) / blur)

    def misfit(shape: Array) -> Array:
        design = np.column_stack([disk(shape), np.ones(len(places))])
        return design @ np.linalg.lstsq(design, target)[0] - target

    free = 4 if refine else 2
    first, low, high = np.array(
        [[radius, 1, 0, 0], [radius / 2, 0.1, -radius, -radius], [2 * radius] + [radius + 1] * 3]
    )[:, :free]
    fit = optimize.least_squares(misfit, first, bounds=(low, high), max_nfev=40)
    size, blur, *shift = fit.x
    centre = start + (shift or 0)
    if 2 * fit.cost >= 0.5 * np.sum((target - target.mean()) ** 2) or (
        np.hypot(*(centre - at)) > _SEARCH * radius + 1
    ):
        raise InputError(
            "no rod stands out from the noise there; check its centre (row, then column), "
            "its diameter in mm and its slices"
        )
    if abs(size / radius - 1) > SIZE_ERROR:
        raise InputError(
            f"no rod of that size is there: the edge that fits best is {size / radius:.0%} of it "
            "across; check the centre (row, then column), and the diameter (in mm, not the radius)"
        )
    drift = np.zeros(2)
    if refine and len(images) > 2:
        # A tilted rod moves through the slices, which would blur its mean image.
        slopes = [(disk(fit.x + step) - disk(fit.x - step)) / 0.2 for step in 0.1 * np.eye(4)[2:]]
        design = np.column_stack([*slopes, disk(fit.x), np.ones(len(places))])
        change, level = np.linalg.lstsq(design, np.polyfit(range(len(images)), values, 1).T)[0].T
        drift = change[:2] / (level[2] + change[2] * (len(images) - 1) / 2)
    return Rod(centre, size, blur, drift)


def _best_match(mean: Array, at: Array, radius: float) -> Array:
    """The pixel near `at` about which a disk differs most from the ring around it."""
    distance = np.hypot(*np.ix_(*(side * fft.fftfreq(side) for side in mean.shape)))
    inside, ring = distance <= radius, (distance > radius) & (distance <= 1.3 * radius + 2)
    template = inside / inside.sum() - ring / ring.sum()
    match = np.abs(fft.irfft2(fft.rfft2(mean) * fft.rfft2(template), mean.shape))
    rows, cols = np.indices(mean.shape)
    match[np.hypot(rows - at[0], cols - at[1]) > _SEARCH * radius + 1] = -1
    return np.array(np.unravel_index(match.argmax(), match.shape), dtype=float)


def contrast_and_noise(images: Array, inside: Any, outside: Any, block: Any) -> tuple[float, float]:
    """The rod's mean `inside` less that `outside`, and the noise of the mean image, if sound."""
    contrasts = images[:, inside].mean(axis=1) - images[:, outside].mean(axis=1)
    contrast, mean = contrasts.mean(), images.mean(axis=0)
    uneven: Any = sum(part * (mean - np.median(mean[part])) for part in (inside, outside))
    noise = robust_sd(uneven[inside | outside])
    if np.abs(ndimage.uniform_filter(uneven, 3)).max() > max(_UNEVEN * abs(contrast), 5 * noise):
        raise InputError(
            "the rod, or the ring around it, crosses another edge; check its centre and its "
            "slices, or take less of its surround with `reach`"
        )
    usual = np.median(contrasts)
    # Noise that is correlated over some 40 pixels moves one slice's contrast by this much.
    chance = noise * np.sqrt(len(images) * 40 * (1 / inside.sum() + 1 / outside.sum()))
    if (odd := np.abs(contrasts - usual) > max(_UNEVEN * abs(usual), 5 * chance)).any():
        raise InputError(
            f"the rod's contrast is not the same in {which(odd)}; keep to slices that it fills"
        )
    if block.any():  # Streaks and rings are in every slice, and more slices would not mend them.
        means = jackknife.totals(images[:, inside | outside], block) / np.bincount(block)[:, None]
        noise = float(np.sqrt(np.var(means, axis=0, ddof=1).mean() / len(means)))
    if abs(contrast) < LEAST_CNR * noise:
        ratio = np.floor(10 * abs(contrast) / noise) / 10
        needed = np.ceil(len(images) * (LEAST_CNR * noise / contrast) ** 2)
        raise FaintRodError(
            f"the rod is too noisy: its contrast is {ratio:g} times the noise of "
            f"the mean image, and must be {LEAST_CNR:g} times; that takes about {needed:.0f} slices"
        )
    return float(contrast), noise
