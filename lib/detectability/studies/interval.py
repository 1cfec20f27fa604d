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


@dataclass(frozen=True)
class Interval:
    """A median-unbiased `snr`, and the confidence limits `low` and `high`."""

    snr: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Design:
    """The sizes that fix the plug-in's distribution."""

    n_present: int
    n_absent: int
    channels: int

    def __post_init__(self) -> None:
        needed = self.channels + SPARE_IMAGES
        if self.total < needed:
            raise InputError(
                f"too few images: {self.channels} channels need {needed} or more in all, but there "
                f"are {self.n_present} + {self.n_absent}. Add images, or use fewer channels "
                "(channels= in Python; --channels and --count on the command line)"
            )

    @property
    def total(self) -> int:
        return self.n_present + self.n_absent

    @property
    def weight(self) -> float:
        """c: the difference of the class means has the covariance of one image, over c."""
        return self.n_present * self.n_absent / self.total

    @property
    def freedom(self) -> int:
        return self.total - self.channels - 1

    def standard_error(self, snr: float) -> float:
        """Of the estimate, when images far outnumber channels."""
        return math.sqrt(1 / self.weight + snr**2 / (2 * self.total))

    def chance_below(self, plug_in: float, snr: float) -> float:
        """The chance of a plug-in value below `plug_in`, when the truth is `snr`."""
        centre = self.weight * snr**2
        if centre < _LARGE:
            statistic = self._statistic(plug_in)
            chance = float(special.ncfdtr(self.channels, self.freedom, centre, statistic))
            if not math.isnan(chance):  # NaN marks the far tails, where any close value serves.
                return chance
        freedom, ratio = self._patnaik(plug_in, snr)
        return float(special.fdtr(freedom, self.freedom, ratio))

    def normal_score(self, plug_in: float, snr: float) -> float:
        """Φ⁻¹ of `chance_below`, by Paulson's cube roots: close, smooth and never infinite."""
        freedom, ratio = self._patnaik(plug_in, snr)
        above, below, root = 2 / (9 * freedom), 2 / (9 * self.freedom), ratio ** (1 / 3)
        return ((1 - below) * root - (1 - above)) / math.sqrt(above + below * root**2)

    def limit(self, plug_in: float, chance: float) -> float:
        """The SNR under which `plug_in` is the `chance` quantile; 0 if even 0 is too large."""
        return _falling_root(lambda snr: self.chance_below(plug_in, snr) - chance, plug_in + 1e-3)

    def interval(self, plug_in: float, level: float) -> Interval:
        tail = (1 - level) / 2
        return Interval(*(self.limit(plug_in, chance) for chance in (0.5, 1 - tail, tail)))

    def typical_plug_in(self, snr: float) -> float:
        """The median of the plug-in value."""
        return _falling_root(lambda plug_in: 0.5 - self.chance_below(plug_in, snr), snr + 1)

    def _statistic(self, plug_in: float) -> float:
        return self.weight * plug_in**2 * self.freedom / (self.channels * (self.total - 2))

    def _patnaik(self, plug_in: float, snr: float) -> tuple[float, float]:
        """The numerator's freedom and the statistic of the central F with the same two moments."""
        mean = self.channels + self.weight * snr**2
        return mean**2 / (2 * mean - self.channels), self._statistic(plug_in) * self.channels / mean


def exact_interval(
    plug_in: ArrayLike, n_present: int, n_absent: int, channels: int, level: float = 0.95
) -> Interval:
    """The SNR and its exact interval, from a plug-in value (or an array of them) and the sizes.

    With F(SNR) the chance of a plug-in value below the one seen, `snr` solves F = 1/2, `low`
    F = (1 + level)/2 and `high` F = (1 − level)/2. Each is 0 where no SNR solves it.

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
