"""The AUC of the fitted observer: from its SNR if its scores are Gaussian, and else by counting."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..arrays import Array
from ..observers import auc_from_snr
from ..observers.linear import whitening
from ..observers.roc import placements
from .areas import area_interval
from .fitting import Fit
from .grouping.groups import Groups
from .interval import Interval

# Anderson and Darling's statistic, with a fitted mean and variance, exceeds this for one Gaussian
# sample in two hundred.
_NOT_GAUSSIAN = 1.159
# With smaller classes the interval is far wider than any error that Φ(SNR/√2) makes.
_FEWEST_TO_COUNT = 20
_PAIRS_A_SIDE = 500


class Auc(NamedTuple):
    """An AUC between its limits, and whether it is Φ(SNR/√2)."""

    value: float
    low: float
    high: float
    binormal: bool


def auc_interval(fit: Fit, groups: Groups, snr: Interval, level: float) -> Auc:
    """The AUC of the best template.

    A template does better on its own training images than the best one would, and worse on others.
    So a counted AUC takes its upper limit from the first, and its lower limit from the second.
    """
    classes = np.split(fit.scores, [fit.n_present])
    if max(fit.sizes) < _FEWEST_TO_COUNT or all(map(_gaussian, classes)):
        value, low, high = auc_from_snr([snr.snr, snr.low, snr.high]).tolist()
        return Auc(value, low, high, binormal=True)
    training = fit.scores + np.repeat([fit.plug_in, 0], fit.sizes)
    held_out = fit.jackknife(groups.labels).held_out_scores
    values, lows, highs = zip(
        *(area_interval(_placed(fit, scores), groups, level) for scores in (held_out, training)),
        strict=True,
    )
    value = float(np.mean(values))
    # A few groups prove little by counting. But Cantelli's inequality holds for any scores.
    low = max(min(lows), snr.low**2 / (2 + snr.low**2))
    return Auc(value, min(low, value), max(highs), binormal=False)


def held_out_auc(fit: Fit, groups: Groups) -> float:
    """The fraction of (present, absent) pairs put in order by a template that has not seen them.

    Independent images are left out pair by pair, and others group by group. Large classes are
    paired block by block, so that the work grows only in proportion.
    """
    if not groups.single:
        scores = fit.jackknife(groups.labels).held_out_scores
        return float(_placed(fit, scores)[: fit.n_present].mean())
    freedom = len(fit.residuals) - 2
    internal = freedom * fit.internal_noise * np.diag(np.diag(fit.covariance))
    white = whitening(fit.scatters.sum(axis=0) + internal)
    delta, classes = fit.delta @ white, np.split(fit.residuals @ white, [fit.n_present])
    sizes = len(classes[0]), len(classes[1])
    blocks = min(math.ceil(max(sizes) / _PAIRS_A_SIDE), *sizes)
    pairs = zip(*(np.array_split(side, blocks) for side in classes), strict=True)
    blur = np.sqrt(2 * (white @ delta) @ internal @ (white @ delta) / freedom)
    margins = (_margins(delta, a, b, *sizes) for a, b in pairs)
    right = (special.ndtr(x / blur) if blur else (1 + np.sign(x)) / 2 for x in margins)
    return float(np.mean([x.mean() for x in right]))


def _placed(fit: Fit, scores: Array) -> Array:
    present, absent = np.split(scores, [fit.n_present])
    return placements(present, absent, blur=math.sqrt(2 * fit.internal_variance))


def _gaussian(scores: Array) -> bool:
    """Anderson and Darling's test, with Stephens's correction for a small sample."""
    count = len(scores)
    z = np.sort(scores) / (scores.std(ddof=1) or 1.0)
    logs = special.log_ndtr(z) + special.log_ndtr(-z[::-1])
    statistic = -count - np.mean((2 * np.arange(count) + 1) * logs)
    return bool(statistic * (1 + 0.75 / count + 2.25 / count**2) < _NOT_GAUSSIAN)


def _margins(d: Array, a: Array, b: Array, n_a: int, n_b: int) -> Array:
    """score(a) − score(b), for the template trained without both.

    The scatter matrix is the identity. Leaving the pair out takes aaᵀ n/(n − 1) and the like
    from it, which Woodbury's identity undoes with one 2 × 2 inverse.
    """
    aa, ad = np.sum(a * a, axis=1)[:, None], (a @ d)[:, None]
    bb, bd, ab = np.sum(b * b, axis=1), b @ d, a @ b.T

    def with_new_delta(on_d: Array, on_a: Array, on_b: Array) -> Array:
        return on_d - on_a / (n_a - 1) + on_b / (n_b - 1)

    xa, xb = ad + aa - ab, bd + ab - bb  # x = d + a − b is the difference of the two images.
    da, db = with_new_delta(ad, aa, ab), with_new_delta(bd, ab, bb)
    xd = with_new_delta(d @ d + ad - bd, xa, xb)
    ga, gb = 1 - 1 / n_a - aa, 1 - 1 / n_b - bb
    determinant = np.maximum(ga * gb - ab**2, 1e-12)
    return xd + (xa * (gb * da + ab * db) + xb * (ab * da + ga * db)) / determinant
