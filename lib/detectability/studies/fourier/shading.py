r"""Telling a phantom's shading from its noise, in one scan.

A quadratic surface fitted to each slice removes the shading, but it also removes the coarsest
noise, which is the noise that hides a wide lesion. The slices tell the two apart: shading changes
smoothly along the phantom's axis, and noise does not. So a line along the axis is fitted to each of
the surface's six coefficients, and what the lines leave is put back as noise.

The surfaces of the next higher degrees hold coarse noise and hardly any shading. They are the
yardstick throughout, for how far neighbouring slices share their noise and for how large it is.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from ...arrays import Array

QUADRATICS = 6
"""The number of terms of a quadratic surface: 1, x, y, x², xy and y²."""

_HIGHEST_DEGREE = 8
_DEGREES_3_AND_4 = slice(6, 15)
_DEGREES_6_TO_8 = slice(21, 45)

# A line leaves a third of the noise of three independent slices, which is too little to scale up.
_LEAST_SLICES = 4
_LARGEST_LOSS = 3.0

# A sound scan may lose a slice, or have its noise taken for shading, about this often.
_FALSE_ALARMS = 0.001

# The level of Mercury's squares scatters up to twice as much as the yardstick predicts.
_ALLOWANCE = 2.0


@dataclass(frozen=True, eq=False)
class Separation:
    """The noise of some uniform regions, without their shading.

    Attributes:
        noise: That of the slices that were kept, [slice, region, row, col].
        coarse: Its coefficients on the surfaces of degrees 3 to 8, [slice, region, surface].
        far_apart: The means of the first two quarters of those slices, and of the last two, less
            their quadratics. A quarter shares no noise with the next but one, so what the two
            have in common is a fixed pattern, such as a ring.
        loss: The factor by which the fit along the axis lowered the noise's variance.
        left_out: The places of the slices whose shading is unlike that of the others.
        missing: How many of the six quadratic terms could not have their noise put back.
    """

    noise: Array
    coarse: Array
    far_apart: tuple[Array, Array] | None
    loss: float
    left_out: tuple[int, ...]
    missing: int


def surfaces(shape: tuple[int, ...], degree: int = _HIGHEST_DEGREE) -> Array:
    """Orthonormal polynomial surfaces [surface, row, col], in order of their degree."""
    down = _polynomials(shape[0], degree)
    across = _polynomials(shape[1], degree)
    powers = [(k, total - k) for total in range(degree + 1) for k in range(total + 1)]
    return np.array([np.outer(down[:, i], across[:, j]) for i, j in powers])


def less_quadratic(regions: Array) -> Array:
    """Each image [..., row, col], less the quadratic surface that fits it best."""
    quadratics = surfaces(regions.shape[-2:], degree=2)
    coefficients = np.tensordot(regions, quadratics, axes=((-2, -1), (1, 2)))
    return regions - np.tensordot(coefficients, quadratics, axes=1)


def separate(regions: Array, residuals: Array) -> Separation:
    """The noise in `regions` [slice, region, row, col], given their `less_quadratic` residuals."""
    basis = surfaces(regions.shape[-2:])
    coefficients = np.tensordot(regions, basis, axes=((2, 3), (1, 2)))
    places = np.arange(len(regions))
    if not _can_separate(coefficients, places):
        return Separation(residuals, coefficients[..., QUADRATICS:], None, 1.0, (), QUADRATICS)

    kept = _usual_slices(coefficients)
    left_out = tuple(np.setdiff1d(places, kept).tolist())
    coefficients = coefficients[kept]
    trend = _simplest_trend(coefficients, kept)
    departures = _less_trend(coefficients, trend)
    # Shading that no trend follows, such as a jump between two modules, must not be put back.
    is_noise = _looks_like_noise(np.mean(departures**2, axis=0), _freedom(coefficients, trend))
    loss = _loss(coefficients, trend)
    restored = np.sqrt(loss) * np.where(is_noise, departures[..., :QUADRATICS], 0)

    # Without the mean slice, a strong fixed pattern does not add to the blocks' scatter.
    residuals = residuals[kept] - residuals[kept].mean(axis=0)
    noise = residuals + np.tensordot(restored, basis[:QUADRATICS], axes=1)
    coarse = coefficients[..., QUADRATICS:]
    missing = int(np.sum(~is_noise, axis=-1).max())
    return Separation(noise, coarse, _far_apart(residuals), loss, left_out, missing)


@functools.lru_cache(16)
def _polynomials(count: int, degree: int) -> Array:
    return _trend(np.arange(count), degree)


def _trend(places: Any, degree: int) -> Array:
    """Orthonormal polynomials [place, term] of the `places`, up to `degree`."""
    scaled = np.interp(places, (places[0], places[-1]), (-1, 1))
    return np.linalg.qr(legendre.legvander(scaled, degree))[0]


def _less_trend(values: Array, trend: Array) -> Array:
    """`values` [slice, ...], less the combination of the `trend`'s terms that fits them best."""
    return values - np.tensordot(trend, np.tensordot(trend.T, values, axes=1), axes=1)


def _far_apart(values: Array) -> tuple[Array, Array]:
    means = np.array([quarter.mean(axis=0) for quarter in np.array_split(values, 4)])
    return means[:2], means[2:]


def _loss(coefficients: Array, trend: Array) -> float:
    """The coarse noise's variance, over what is left of it when the `trend` is taken off.

    For K independent slices and a line this is K/(K − 2). It is more if neighbours share noise.
    """
    coarse = coefficients[..., QUADRATICS:] - coefficients[..., QUADRATICS:].mean(axis=0)
    first, last = _far_apart(coarse)
    variance = np.mean(coarse**2) - np.mean(first * last)
    left = np.mean(_less_trend(coarse, trend) ** 2)
    return float(variance / left) if left > 0 else np.inf


def _freedom(coefficients: Array, trend: Array) -> float:
    """How many independent slices' worth of noise the `trend` leaves."""
    count, terms = trend.shape
    least_excess = terms / (count - terms)
    return terms / max(_loss(coefficients, trend) - 1, least_excess)


def _can_separate(coefficients: Array, places: Any, degree: int = 1) -> bool:
    """Whether a polynomial of this `degree` along the axis leaves enough noise to measure."""
    if len(places) < _LEAST_SLICES * degree:
        return False
    return _loss(coefficients, _trend(places, degree)) <= _LARGEST_LOSS


def _usual_slices(coefficients: Array) -> Any:
    """The places of the slices that remain when the outliers are left out, one at a time."""
    kept = np.arange(len(coefficients))
    while len(kept) > 2 * len(coefficients) / 3:
        p_values = _outlier_p_values(coefficients[kept], _trend(kept, 1))
        others = np.delete(kept, p_values.min(axis=1).argmin())
        is_outlier = p_values.min() * p_values.size < _FALSE_ALARMS
        if not is_outlier or not _can_separate(coefficients[others], others):
            break
        kept = others
    return kept


def _outlier_p_values(coefficients: Array, line: Array) -> Array:
    """[slice, region]: the F test of a slice's quadratic against the others' `line`."""
    squares = _less_trend(coefficients[..., :QUADRATICS], line) ** 2
    leverage = np.sum(line**2, axis=1)
    # This much of each coefficient's sum of squares goes when the slice is left out of the fit.
    own = squares / (1 - leverage[:, None, None])
    others = np.maximum(squares.sum(axis=0) - own, 1e-12 * own) / (len(line) - 3)
    # In blotchy noise the level scatters most, and the six terms count as fewer (Satterthwaite).
    terms = others.sum(axis=-1) ** 2 / np.sum(others**2, axis=-1)
    freedom = max(_freedom(coefficients, line) - 1, 1)
    return special.fdtrc(terms, terms * freedom, own.sum(axis=-1) / others.sum(axis=-1))


def _simplest_trend(coefficients: Array, places: Any) -> Array:
    """A line along the axis, or a parabola or a cubic if the shading plainly curves."""
    for degree in (3, 2):
        if _can_separate(coefficients, places, degree):
            trend = _trend(places, degree)
            highest_term = np.tensordot(trend[:, -1], coefficients, axes=1)
            if not _looks_like_noise(highest_term**2, freedom=1).all():
                return trend
    return _trend(places, 1)


def _looks_like_noise(squares: Array, freedom: float) -> Any:
    """[region, 6]: whether each quadratic term is no larger than noise could make it.

    `squares` [region, surface] are mean squares, each with this many degrees of `freedom`.
    """
    yardstick = squares[:, _DEGREES_3_AND_4].mean(axis=1, keepdims=True)
    finer = squares[:, _DEGREES_6_TO_8].mean(axis=1, keepdims=True)
    # A spectrum that rises over this octave may go on rising over the two octaves below it.
    rise = np.maximum(yardstick / finer, 1) ** 2
    yardsticks = _DEGREES_3_AND_4.stop - _DEGREES_3_AND_4.start
    by_chance = special.fdtri(freedom, yardsticks * freedom, 1 - _FALSE_ALARMS)
    return squares[:, :QUADRATICS] <= _ALLOWANCE * by_chance * rise * yardstick
