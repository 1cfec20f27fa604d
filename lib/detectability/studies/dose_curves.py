"""SNR against dose: the curves that may be fitted, and the fit.

Under its true SNR, each plug-in value has a standard normal score z. A curve is fitted by least
squares on those scores, so an estimate of 0, which has no logarithm, counts like any other.

A power law is only the simplest curve. Anatomy makes the SNR level off, so a match must also hold
for 1/SNR² = a/dose^2γ + b, with b ≥ 0 and γ up to 1, which is electronic noise's.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from ..arrays import Array
from ..errors import InputError, positives
from .result import Estimate, checked_estimate

# Holds an exponent that the data leave free, and is too weak to move one that they fix.
_RIDGE = 1e-3
POOR_FIT = 1e-3
SHAPE = [0.9, 0.5]  # Where the search for a curve that levels off starts.


@dataclass(frozen=True, eq=False)
class DoseCurve:
    r"""A power law fitted to one method's SNRs.

    Attributes:
        doses: The doses measured, in any one unit.
        estimates: The estimate at each.
        scale: The fitted SNR at the highest dose.
        exponent: $\gamma$ in $\mathrm{SNR} \propto \mathrm{dose}^\gamma$. With one dose it is 0.
        misfit: The sum of the squared normal scores. If the law holds, it is about $\chi^2$ with
            two degrees of freedom fewer than there are estimates.
    """

    doses: Array
    estimates: tuple[Estimate, ...] = field(repr=False)
    scale: float
    exponent: float
    misfit: float

    def snr(self, dose: ArrayLike) -> Any:
        """The fitted SNR.

        Args:
            dose: One dose or an array of them, in the unit of `doses`.
        """
        return self.scale * (positives("dose", dose) / self.doses.max()) ** self.exponent

    @property
    def determined(self) -> bool:
        """Whether the signal is seen at two doses or more, without which the fit means little."""
        pairs = zip(self.doses, self.estimates, strict=True)
        return len({dose for dose, one in pairs if one.low > 0}) > 1

    @property
    def fits(self) -> bool:
        """False if the estimates stray from the power law by more than chance allows."""
        freedom = len(self.doses) - min(len(set(self.doses)), 2)
        return bool(freedom == 0 or special.chdtrc(freedom, self.misfit) > POOR_FIT)


def dose_curve(doses: ArrayLike, estimates: Sequence[Estimate]) -> DoseCurve:
    r"""Fit $\mathrm{SNR} \propto \mathrm{dose}^\gamma$ to one method's estimates.

    Args:
        doses: The doses, in any one unit.
        estimates: For each dose, a result of `estimate` or `estimate_outputs` from its own images.
    """
    found = tuple(checked_estimate("each of estimates", one) for one in estimates)
    if not found:
        raise InputError("`estimates` is empty; give one for each dose")
    given = positives("doses", doses, (len(found),))
    logs = np.log(given / given.max())
    rough = np.log([max(one.snr, one.design.standard_error(0)) for one in found])
    start = np.linalg.lstsq(np.c_[np.ones_like(logs), logs], rough)[0]
    (log_scale, exponent), misfit = least_squares(lambda x: power_law(found, logs, *x), start)
    return DoseCurve(given, found, math.exp(log_scale), float(exponent), misfit)


def _scores(estimates: Sequence[Estimate], snrs: list[float]) -> list[float]:
    pairs = zip(estimates, snrs, strict=True)
    return [one.design.normal_score(one.plug_in, snr) for one, snr in pairs]


def power_law(
    estimates: Sequence[Estimate], logs: Array, log_scale: float, exponent: float
) -> list[float]:
    """Each estimate's normal score under SNR = exp(log_scale + exponent · logs), and the ridge."""
    snrs = np.exp(np.minimum(log_scale + exponent * logs, 50)).tolist()
    return [*_scores(estimates, snrs), _RIDGE * exponent, _RIDGE * log_scale]


def levelling_snrs(logs: Array, log_scale: float, slope: float, floor: float) -> list[float]:
    """An SNR that levels off. γ and the share of b at `logs` = 0 are squared sines."""
    scale = math.exp(min(max(log_scale, -50), 50))
    exponent, share = math.sin(slope) ** 2, math.sin(floor) ** 2
    return [
        scale / math.sqrt((1 - share) * math.exp(-2 * exponent * x) + share) for x in logs.tolist()
    ]


def levelling(estimates: Sequence[Estimate], logs: Array, *curve: float) -> list[float]:
    """Each estimate's normal score under a `curve` of `levelling_snrs`, and the ridge."""
    return _scores(estimates, levelling_snrs(logs, *curve)) + [_RIDGE * x for x in curve]


def levelled(curve: DoseCurve, logs: Array) -> tuple[Array, float]:
    """The best curve that levels off, and its misfit."""
    start = [math.log(curve.scale), *SHAPE]
    return least_squares(lambda x: levelling(curve.estimates, logs, *x), start, 1e-4)


def least_squares(
    residuals: Callable[[Array], Any], start: ArrayLike, tolerance: float = 1e-8
) -> tuple[Array, float]:
    """The parameters that give the least sum of squared `residuals`, and that sum."""
    # Unit scales keep the steps short, where the scores' slopes would send the angles spinning.
    scales = np.ones(np.size(start))
    best, _, found, *_ = optimize.leastsq(
        residuals, start, full_output=True, ftol=tolerance, diag=scales, factor=1
    )
    return best, float(np.sum(found["fvec"] ** 2))
