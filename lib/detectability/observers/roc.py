"""The ROC curve and its area, from an SNR or from scores."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..arrays import Array, shaped
from ..errors import InputError, finite, fraction

_QUANTILES = 500  # Stand for a large class, where internal noise blurs every comparison.


@dataclass(frozen=True)
class EmpiricalAuc:
    """The area under an empirical ROC curve.

    Attributes:
        auc: The area, which is the Mann–Whitney statistic.
        variance: DeLong's estimate of its variance.
        low: The lower limit of its confidence interval.
        high: The upper limit.
    """

    auc: float
    variance: float
    low: float
    high: float


def auc_from_snr(snr: ArrayLike) -> Any:
    r"""$\mathrm{AUC} = \Phi(\mathrm{SNR}/\sqrt 2)$, which holds for Gaussian scores.

    Args:
        snr: An SNR, or an array of them.
    """
    auc = special.ndtr(finite("snr", snr) / np.sqrt(2))
    return shaped(auc)


def snr_from_auc(auc: ArrayLike) -> Any:
    r"""The detectability index $d_A = \sqrt 2\, \Phi^{-1}(\mathrm{AUC})$, for any distribution.

    Args:
        auc: An area strictly between 0 and 1, or an array of them.
    """
    area = finite("auc", auc)
    outside = area[(area <= 0) | (area >= 1)]
    if outside.size:
        raise InputError(f"auc must lie strictly between 0 and 1, but holds {outside[0]:g}")
    snr = np.sqrt(2) * special.ndtri(area)
    return shaped(snr)


def roc_curve(present_scores: ArrayLike, absent_scores: ArrayLike) -> tuple[Array, Array]:
    """The false- and true-positive fractions at every threshold, from (0, 0) to (1, 1).

    Args:
        present_scores: The test statistic of each signal-present image.
        absent_scores: That of each signal-absent image.
    """
    present, absent = sorted_scores(present_scores, absent_scores)
    thresholds = np.append(np.unique(np.r_[present, absent]), np.inf)[::-1]
    false, true = (1 - np.searchsorted(s, thresholds) / len(s) for s in (absent, present))
    return false, true


def empirical_auc(
    present_scores: ArrayLike, absent_scores: ArrayLike, level: float = 0.95
) -> EmpiricalAuc:
    r"""The share of (present, absent) pairs in the right order, with ties counted as half.

    The variance is DeLong's, and the interval is normal on the logit scale. Classes that do not
    overlap have no such interval. They get the exact bound that follows from $n = \min(n_0, n_1)$
    disjoint pairs all being in order: $\mathrm{AUC} \ge ((1 - \text{level})/2)^{1/n}$.

    Args:
        present_scores: The test statistic of each signal-present image.
        absent_scores: That of each signal-absent image.
        level: The interval's confidence, between 0 and 1.

    >>> empirical_auc([2, 3, 5], [1, 2, 4, 0]).auc  # doctest: +ELLIPSIS
    0.7916...
    """
    present, absent = sorted_scores(present_scores, absent_scores)
    tail = (1 - fraction("level", level)) / 2
    auc, variance = delong(present, absent)
    if auc in (0.0, 1.0):
        reach = reach_without_scatter(min(len(present), len(absent)), level)
        low, high = (1 - reach, 1.0) if auc else (0.0, reach)
    else:
        reach = -special.ndtri(tail) * np.sqrt(variance) / (auc * (1 - auc))
        low, high = special.expit(special.logit(auc) + np.array([-reach, reach]))
    return EmpiricalAuc(auc, variance, float(low), float(high))


def placements(present: Array, absent: Array, hits: Any = None, blur: float = 0.0) -> Array:
    """DeLong's placements: the signal-present cases', and then the signal-absent ones'.

    A case's placement is the fraction of its pairs with the other class that are in the right
    order, with a tie counted as half. The mean over either class is the area.

    For LROC, a present case that is not among the `hits` wins no pair. Internal noise, whose
    difference between two scores has the standard deviation `blur`, makes each win a probability.
    """
    hits = np.ones(len(present), bool) if hits is None else hits
    if not hits.any():
        return np.zeros(len(present) + len(absent))
    wins = hits * _fraction_below(absent, present, blur)
    losses = hits.mean() * (1 - _fraction_below(present[hits], absent, blur))
    return np.concatenate([wins, losses])


def delong(present: Array, absent: Array, hits: Any = None) -> tuple[float, float]:
    """The area, and its variance for independent cases, from their `placements`."""
    wins, losses = np.split(placements(present, absent, hits), [len(present)])
    variance = wins.var(ddof=1) / len(present) + losses.var(ddof=1) / len(absent)
    return float(wins.mean()), float(variance)


def reach_without_scatter(pairs: int, level: float) -> float:
    """How far an area may be out if all its cases agree, as where the classes do not overlap.

    Its error is then estimated as zero, but so many independent `pairs` do not prove that others
    would agree too. This is the fraction of others that they could all have missed.
    """
    return 1 - ((1 - level) / 2) ** (1 / pairs)


def _fraction_below(others: Array, scores: Array, blur: float) -> Array:
    """The fraction of the `others` that each of the `scores` beats, with a tie counted as half."""
    ordered = np.sort(others)
    if blur:
        step = math.ceil(len(ordered) / _QUANTILES)
        return special.ndtr((scores[:, None] - ordered[step // 2 :: step]) / blur).mean(axis=1)
    order = np.argsort(scores)  # A search is several times quicker for values that come in order.
    below = np.searchsorted(ordered, scores[order], "left")
    not_above = np.searchsorted(ordered, scores[order], "right")
    fractions = np.empty(len(scores))
    fractions[order] = (below + not_above) / (2 * len(ordered))
    return fractions


def sorted_scores(present: ArrayLike, absent: ArrayLike) -> list[Array]:
    classes = []
    for name, given in (("present_scores", present), ("absent_scores", absent)):
        scores = finite(name, given)
        if scores.ndim != 1 or len(scores) < 2:
            raise InputError(f"{name} must list two or more scores, but has shape {scores.shape}")
        classes.append(np.sort(scores))
    return classes
