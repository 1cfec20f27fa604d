"""The distribution of the plug-in SNR, and the exact interval that follows from it.

With N = n₀ + n₁ images, M channels and c = n₀n₁/N, the statistic
c · plug-in² · (N − M − 1) / (M (N − 2)) is noncentral F with M and N − M − 1 degrees of freedom
and noncentrality c · SNR² (Wunderlich, Noo, Gallas and Heilbrun, 2015).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from ..errors import InputError, fraction, non_negatives, whole

SPARE_IMAGES = 4
"""Images beyond the number of channels: two for the class means, and a pair to hold out."""

# Past this noncentrality the exact series is slow, and Patnaik's form agrees with it to 1e-8.
_LARGE = 1e7
# An interval that is stretched so far says nothing, and one stretched further could overflow.
_MOST_STRETCH = 20


@dataclass(frozen=True)
class Interval:
    """An SNR with its confidence interval.

    Attributes:
        snr: The median-unbiased estimate.
        low: The lower confidence limit.
        high: The upper confidence limit.
    """

    snr: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Law:
    """The plug-in's distribution: c μ plug-in² is χ²(c SNR²) of M terms, over χ²/ν of ν terms.

    `weight` is c, `terms` is M, `freedom` is ν, and `shrink` is μ: the fraction of its true
    variance that the fitted template's score shows. `scatter` is the jackknife's standard error
    over this distribution's own, and has `scatter_freedom` degrees of freedom. It may widen the
    interval, and never narrows it.
    """

    weight: float
    terms: float
    freedom: float
    shrink: float
    scatter: float = 0.0
    scatter_freedom: float = 1e12

    def standard_error(self, snr: float) -> float:
        """Of the estimate, when images far outnumber channels."""
        return max(self.scatter, 1) * math.sqrt(1 / self.weight + snr**2 / (2 * self.freedom))

    def plug_in_variance(self, snr: float) -> float:
        """The variance of the plug-in value, to first order in its numerator and denominator."""
        mean = self.terms + self.weight * snr**2  # Of the noncentral χ².
        return (1 - self.terms / (2 * mean) + mean / (2 * self.freedom)) / (
            self.weight * self.shrink
        )

    def chance_below(self, plug_in: float, snr: float) -> float:
        """The chance of a plug-in value below `plug_in`, when the truth is `snr`."""
        centre = self.weight * snr**2
        if centre < _LARGE:
            statistic = self._statistic(plug_in)
            chance = float(special.ncfdtr(self.terms, self.freedom, centre, statistic))
            if not math.isnan(chance):  # NaN marks the far tails, where any close value serves.
                return chance
        freedom, ratio = self._patnaik(plug_in, snr)
        return float(special.fdtr(freedom, self.freedom, ratio))

    def normal_score(self, plug_in: float, snr: float) -> float:
        """Φ⁻¹ of `chance_below`, by Paulson's cube roots: close, smooth and never infinite."""
        freedom, ratio = self._patnaik(plug_in, snr)
        above, below, root = 2 / (9 * freedom), 2 / (9 * self.freedom), ratio ** (1 / 3)
        score = ((1 - below) * root - (1 - above)) / math.sqrt(above + below * root**2)
        if not self.scatter:
            return score
        # By the jackknife the score is Student's t, which Wallace's formula makes a normal one.
        nu = self.scatter_freedom
        normal = math.sqrt(nu * math.log1p((score / self.scatter) ** 2 / nu))
        return math.copysign(min(abs(score), normal * (8 * nu + 1) / (8 * nu + 3)), score)

    def limit(self, plug_in: float, chance: float) -> float:
        """The SNR under which `plug_in` is the `chance` quantile; 0 if even 0 is too large."""
        return _falling_root(lambda snr: self.chance_below(plug_in, snr) - chance, plug_in + 1e-3)

    def interval(self, plug_in: float, level: float) -> Interval:
        tail = (1 - level) / 2
        snr, low, high = (self.limit(plug_in, chance) for chance in (0.5, 1 - tail, tail))
        student = special.stdtrit(self.scatter_freedom, tail) / special.ndtri(tail)
        stretch = min(self.scatter * student, _MOST_STRETCH)
        if stretch <= 1:
            return Interval(snr, low, high)
        middle, *ends = steadied([snr, low, high])
        low, high = math.sqrt(8) * np.sinh(middle + stretch * (np.array(ends) - middle))
        return Interval(snr, max(float(low), 0.0), float(high))

    def typical_plug_in(self, snr: float) -> float:
        """The median of the plug-in value."""
        return _falling_root(lambda plug_in: 0.5 - self.chance_below(plug_in, snr), snr + 1)

    def _statistic(self, plug_in: float) -> float:
        return self.weight * plug_in**2 * self.shrink / self.terms

    def _patnaik(self, plug_in: float, snr: float) -> tuple[float, float]:
        """The numerator's freedom and the statistic of the central F with the same two moments."""
        mean = self.terms + self.weight * snr**2
        return mean**2 / (2 * mean - self.terms), self._statistic(plug_in) * self.terms / mean


class Design(Law):
    """The exact law, for independent Gaussian images whose one covariance is pooled."""

    def __init__(self, n_present: int, n_absent: int, channels: int) -> None:
        require_enough(n_present, n_absent, channels)
        total = n_present + n_absent
        freedom = total - channels - 1
        super().__init__(n_present * n_absent / total, channels, freedom, freedom / (total - 2))


def steadied(snr: ArrayLike) -> Any:
    """asinh(SNR/√8). An estimate's variance grows as 8 + SNR², but on this scale it is constant."""
    return np.arcsinh(np.divide(snr, math.sqrt(8)))


def require_enough(n_present: int, n_absent: int, channels: int, slices: int = 1) -> None:
    """Stop if the images are too few to give the covariance of so many channels a slice."""
    if n_present + n_absent < (needed := channels * slices + SPARE_IMAGES):
        cases, each, fewer = ("images", "", "")
        if slices > 1:
            cases, each, fewer = "volumes", f" on each of {slices} slices", "fewer `slices`, "
        raise InputError(
            f"too few {cases}: {channels} channels{each} need {needed} or more in all, but there "
            f"are {n_present} + {n_absent}. Add {cases}, or use {fewer}other `channels`, or a "
            "smaller `count`"
        )


def exact_interval(
    plug_in: ArrayLike, n_present: int, n_absent: int, channels: int, level: float = 0.95
) -> Interval:
    """The SNR and its exact interval, from a plug-in value (or an array of them) and the sizes.

    With F(SNR) the chance of a plug-in value below the one seen, `snr` solves F = 1/2, `low`
    F = (1 + level)/2 and `high` F = (1 − level)/2. Each is 0 where no SNR solves it. It is exact
    for independent Gaussian images with one covariance. `estimate` allows for more.

    Args:
        plug_in: The SNR of the sample's own means and pooled covariance.
        n_present: The number of signal-present images.
        n_absent: The number of signal-absent images.
        channels: The number of independent channels.
        level: The confidence, between 0 and 1.

    >>> found = exact_interval(2.0, 200, 200, channels=10)
    >>> print(f"{found.snr:.4f} in [{found.low:.4f}, {found.high:.4f}]")
    1.9529 in [1.7112, 2.1954]
    """
    values, level = non_negatives("plug_in", plug_in), fraction("level", level)
    design = Design(
        whole("n_present", n_present, 2),
        whole("n_absent", n_absent, 2),
        whole("channels", channels),
    )
    found = [design.interval(value, level) for value in values.ravel().tolist()]
    if values.ndim == 0:
        return found[0]
    table = np.reshape([(one.snr, one.low, one.high) for one in found], (*values.shape, 3))
    return Interval(*np.moveaxis(table, -1, 0))


def _falling_root(function: Callable[[float], float], guess: float) -> float:
    if function(0.0) <= 0:
        return 0.0
    low, high = 0.0, guess
    while function(high) > 0:
        low, high = high, 2 * high
    return float(optimize.brentq(function, low, high, xtol=1e-11))
