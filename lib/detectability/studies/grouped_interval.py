"""The distribution of the plug-in SNR, for images in groups and for noise that is not Gaussian.

Equal classes of independent Gaussian images have the exact distribution of `interval`. Any other
study gets the distribution of that family which has the same moments: its numerator's from the
noise of the mean difference, and its denominator's from that of K = (K₀ + K₁)/2. Where leaving out
a group moves the estimate more than that distribution expects, the interval is widened to match.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize, special

from ..arrays import Array
from .fitting import Fit
from .grouping.groups import FEWEST_GROUPS, Groups, require_enough_groups
from .interval import Design, Law
from .whitening import Whitened

# Each of the two tests of Gaussian noise rejects it at this p-value. They are approximate, and
# together take the exact interval from under one Gaussian study in a hundred.
_NOT_GAUSSIAN = 2e-3


def distribution(fit: Fit, white: Whitened, groups: Groups) -> Law:
    """The distribution of the fit's plug-in SNR, given the true SNR."""
    kurtosis = _excess_kurtosis(white)
    equal = groups.single and fit.sizes[0] == fit.sizes[1]
    if not equal:  # Only the exact distribution holds for two or three images in a class.
        require_enough_groups(groups)
    plain = equal and (fit.n_present < FEWEST_GROUPS or _gaussian(fit, kurtosis))
    if plain and not fit.internal_noise:
        return Design(fit.n_present, fit.n_present, len(fit.delta))
    law = _matched_in_moments(fit, groups, 0.0 if plain else max(kurtosis, 0.0))
    if plain:
        return law
    # The divisor takes the variance to the jackknife's scale, asinh(SNR/√8).
    expected = law.plug_in_variance(law.limit(fit.plug_in, 0.5)) / (8 + fit.plug_in**2)
    squares = fit.jackknife(groups.labels).squares + 1e-300
    # A variance that rests on a few wild groups is as unsure as one from a few groups.
    freedom = min(groups.freedom, 3 / np.sum((squares / squares.sum()) ** 2))
    return replace(law, scatter=math.sqrt(squares.sum() / expected), scatter_freedom=float(freedom))


def _matched_in_moments(fit: Fit, groups: Groups, kurtosis: float) -> Law:
    """Variances here are averages over the whitened channels, in units of the sample's K."""
    white = fit.residuals @ fit.whitening
    seen = float(
        np.sum((fit.covariance @ fit.whitening) * fit.whitening)
    )  # M, less internal noise.
    errors = groups.errors(white).reshape(2, -1)
    of_means = errors @ errors.T / seen  # The covariance of the two class means.
    about_means = [np.mean(np.sum(own**2, axis=1)) for own in np.split(white, [fit.n_present])]
    variances = np.array(about_means) / seen + np.diag(of_means)
    of_difference = max(of_means[0, 0] + of_means[1, 1] - 2 * of_means[0, 1], 1e-12)

    # The sample's K is too small where groups are few, and `scale` is the true one over it.
    scale = float(variances.mean())
    counts, weights = _squares(groups, variances, of_means)
    fitted, wobble = _cost_of_fitting(fit)
    # If the tails are heavy, the template fits the sample more closely, and a variance scatters
    # more. Both rules are of first order, so the first is kept from using up the sample.
    fitted += min(kurtosis * (fitted + 3), max(counts.sum() - fitted, 0) / 8)
    shrink, freedom = _left_after_fitting(counts, weights, fitted)
    freedom /= wobble * (1 + 1.5 * kurtosis)
    external = 1 - fit.internal_variance  # The part of a score's variance that the images give.
    weight = scale / (of_difference * external)
    return Law(weight, max(seen / external, 1), max(freedom, 1), shrink / scale)


def _squares(groups: Groups, variances: Array, of_means: Array) -> tuple[Array, Array]:
    """The sample's K as a weighted sum of independent squares: how many of each, and the weights.

    Within a group and a class, each difference between images gives one square. The group's two
    class means give two more, whose weights are the eigenvalues of their covariance.
    """
    sizes, totals = groups.sizes, groups.sizes.sum(axis=1)
    # The covariance of two images of one group is what makes the means scatter as they do.
    pairs = sizes @ sizes.T - np.diag(totals)
    shared = (of_means * np.outer(totals, totals) - np.diag(totals * variances)) / np.maximum(
        pairs, 1
    )
    shared = np.clip(shared, 0, np.sqrt(np.outer(variances, variances)))
    own = variances - np.diag(shared)

    per_image = 0.5 / (totals - 1)
    roots = np.sqrt(sizes.T * per_image)
    between = roots[:, :, None] * shared * roots[:, None, :]
    between += (sizes.T > 0)[:, :, None] * np.diag(own * per_image)
    # Taking out a class's mean removes a part of every group's square, and one square in all.
    left = 1 - np.max(sizes / totals[:, None], axis=0)
    counts = np.r_[totals - groups.in_each_class, np.repeat(left, 2)]
    weights = np.r_[own * per_image, np.maximum(np.linalg.eigvalsh(between), 0).ravel()]
    return counts, weights / (counts @ weights)


def _cost_of_fitting(fit: Fit) -> tuple[float, float]:
    """What the errors of K do to SNR², to second order: the bias and the variance.

    They are in units that make them M − 1 and 1 where there is no internal noise.
    """
    if not fit.internal_noise:
        return len(fit.delta) - 1, 1.0
    k, w = fit.covariance, fit.template
    mixed = w[:, None] * fit.noise_factors
    x, y = mixed.T @ k, (mixed * w) @ k
    wobble = float(np.sum(y * y.T))
    bias = float(np.sum((fit.whitening @ fit.whitening.T) * (x * x.T + (x @ mixed) * k)))
    return max(bias - 2 * wobble, 0), wobble


def _left_after_fitting(counts: Array, weights: Array, fitted: float) -> tuple[float, float]:
    """The mean and the degrees of freedom of a weighted sum of squares, after a least-squares fit.

    With f squares of one weight and p `fitted` channels they are 1 − p/f and f − p, exactly. With
    several weights this is the limit for large matrices, in which each weight shrinks by itself.
    """

    def shrunk(mean: float) -> Array:
        return weights / (1 + weights * fitted / mean)

    def gap(mean: float) -> float:
        return float(counts @ shrunk(mean) / mean - 1)

    mean = optimize.brentq(gap, 1e-9, 1.001) if gap(1e-9) > 0 else 1e-9
    return mean, float(mean**2 / (counts @ shrunk(mean) ** 2) - fitted)


def _excess_kurtosis(white: Whitened) -> float:
    """The fraction by which Mardia's kurtosis exceeds that of a Gaussian sample of this size."""
    total, channels = white.residuals.shape
    squares = np.sum(white.residuals**2, axis=1)
    gaussian = (channels + 2) / channels * (total - 2) / total
    return float(np.mean(squares**2) / squares.mean() ** 2 / gaussian - 1)


def _gaussian(fit: Fit, kurtosis: float) -> bool:
    """False if the tails are plainly heavy, or if single images plainly sway the SNR too much."""
    total, channels = fit.residuals.shape
    # Mardia's statistic has the variance 8/(M(M + 2)N), and is skewed about as this gamma is.
    shape = channels * (channels + 2) * (total + 30) / (2 * (channels + 8) ** 2)
    deviations = (special.gammainccinv(shape, _NOT_GAUSSIAN) - shape) / math.sqrt(shape)
    light_tails = kurtosis < deviations * math.sqrt(8 / (channels * (channels + 2) * total))

    # An image's influence on the SNR has a part through its class's mean, and a part through K.
    scores = fit.scores / fit.scores.std()
    through_k = fit.plug_in * fit.scores.std() / 4
    influence = np.repeat([1, -1], fit.sizes) * scores - through_k * (scores**2 - 1)
    expected = 1 + 2 * through_k**2
    scatter = math.sqrt(24 * through_k**2 * (1 + through_k**2) / total) / expected
    excess = math.log(np.mean(influence**2) / expected)
    return bool(light_tails and excess <= -special.ndtri(_NOT_GAUSSIAN) * scatter + 1e-9)
