"""Whether the difference of the class means holds as much noise as it should, in some pixels.

Where there is no lesion, it should hold noise alone. Too little shows that the channels were
learned from these images. Too much shows that the classes' backgrounds do not match.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import ndimage, special

from ...arrays import Array
from ..grouping.groups import Groups
from ..thumbnails import Thumbnails
from .finding import FALSE_ALARM, Finding

SPARE_PIXELS = 16
"""Beyond the number of channels. With fewer, the noise outside the channels cannot be judged."""

_SAMPLE = 64  # Groups that are enough to count the independent pixels.
# A lesion is added to the background, and owes it nothing. A shift or a change of scale is wholly
# explained by the background and its slopes, and a mirror image about half.
_EXPLAINED = 1 / 3
# Smooth anatomy gives the energy a longer tail than F has, so the stated p-value must be smaller.
_MISALIGNED = FALSE_ALARM / 100
_OTHER_SCALE = 10  # Times the noise, which is more than a lesion or a dose would explain.
# In mean squares. Even noise that is a single random number for each image, and so averages
# least, exceeds the first in only one study in 10,000.
_BEYOND_NOISE = 15
_FAR_BETTER = 5
_EXPORT_ALIKE = (
    "Export all the images on one grid, the same way round and with one scale, and take both "
    "classes from the same background. Images of a few patients differ in this way too, and need "
    "their `groups`. If the difference is part of what is to be detected"
)


def learned_channel(delta: Array, residuals: Array, basis: Array, groups: Groups) -> list[Finding]:
    """Too little noise outside the channels, because they have taken it up.

    The mean difference `delta`, the `residuals` [image, pixel] and the channels' `basis`
    [channel, pixel] are at a sample of the pixels.
    """
    if len(delta) < len(basis) + SPARE_PIXELS:
        return []
    inside = np.linalg.qr(basis.T)[0]
    errors = groups.errors_of_difference(residuals)
    errors -= errors @ inside @ inside.T
    if np.vdot(errors, errors) <= 1e-9 * np.vdot(residuals, residuals) / len(residuals) ** 2:
        return []  # The classes share all their noise, or the channels hold it all.
    ratio, below = _against_noise(delta - inside @ (delta @ inside), errors, groups)
    if below > FALSE_ALARM / 2:
        return []
    cause = (
        f"outside the channels, the classes' mean difference has only {ratio:.0%} of the noise "
        "that it should have. Channels that were learned from these images do that, and take the "
        "noise for signal"
    )
    advice = (
        "Learn the `channels` from other images. Backgrounds that the classes share in an unknown "
        "order do it too, so state those as `groups`. If it is neither"
    )
    return [Finding("learned-channel", cause, advice)]


def with_sharpened(profiles: Array) -> Array:
    """`profiles` [channel, row, col] and sharper forms of them, as rows [channel, pixel].

    The sharper ones bring back the noise of a learned channel that was smoothed or windowed.
    """
    forms = [np.sign(profiles), profiles]
    for _ in range(3):
        down, across = (ndimage.correlate1d(forms[-1], [1, -2, 1], axis) for axis in (1, 2))
        forms.append(down + across)
    return np.reshape(forms, (-1, profiles[0].size))


def misaligned(thumbnails: Thumbnails, groups: Groups) -> list[Finding]:
    """Class means that differ away from the lesion, in a way that their background explains."""
    if not thumbnails.outer.any():
        return []
    outer = thumbnails.residuals[:, thumbnails.outer]
    outer -= outer.mean(axis=1, keepdims=True)  # A difference in level is drift.
    present, absent = map(np.median, np.split(outer.std(axis=1), [groups.n_present]))
    if min(present, absent) > 0 and max(present / absent, absent / present) > _OTHER_SCALE:
        cause = (
            f"away from the lesion, the signal-absent values vary {absent / present:.2g} times as "
            "much as the signal-present ones, as if they were in other units"
        )
        return [Finding("misaligned", cause, _EXPORT_ALIKE)]

    delta = thumbnails.means[0] - thumbnails.means[1]
    away = delta[thumbnails.outer] - delta[thumbnails.outer].mean()
    ratio, below = _against_noise(away, groups.errors_of_difference(outer), groups)
    if 1 - below > _MISALIGNED or ratio < 2 or _explained(delta, thumbnails.means[1]) < _EXPLAINED:
        return []
    cause = (
        "the classes' mean images differ away from the lesion, where their backgrounds do not "
        "match, as if one class were mirrored, shifted or on another scale"
    )
    return [Finding("misaligned", cause, _EXPORT_ALIKE)]


def misplaced(
    first: Array,
    other: Array,
    noise: float,
    moved: Mapping[str, Array],
    names: tuple[str, str],
    region: tuple[slice, ...] | None = None,
) -> list[Finding]:
    """Two whole mean images that differ plainly, but agree once the `other` is turned or shifted.

    `moved` has the other's forms, each under the words for its move, with NaN where a shift leaves
    no pixel. `noise` is the variance of the two means' difference. If only one `region` of the
    other is used, a move that leaves it as it was does no harm.
    """
    misfit = _misfit(first, other)
    if not moved or not _BEYOND_NOISE * noise < misfit < np.inf:
        return []
    best = min(moved, key=lambda words: _misfit(first, moved[words]))
    if not _misfit(first, moved[best]) < misfit / _FAR_BETTER:
        return []
    if region and _misfit(other[region], moved[best][region]) < 2 * noise:
        return []
    cause = (
        f"{names[1]} is mirrored, turned or shifted: its mean image matches that of {names[0]} "
        f"only when {best}"
    )
    advice = (
        "The files do not record their true orientation or place; save both the same way round, on "
        "one grid. If the objects themselves differ in that way"
    )
    return [Finding("misaligned", cause, advice)]


def _misfit(first: Array, other: Array) -> float:
    """The variance of the difference, where both are finite; infinite if that is under half."""
    with np.errstate(invalid="ignore", over="ignore"):
        difference = first - other
        known = difference[np.isfinite(difference)]
        return float(known.var()) if known.size > first.size / 2 else np.inf


def _against_noise(delta: Array, errors: Array, groups: Groups) -> tuple[float, float]:
    """The energy of `delta` over that of its noise, and the probability of a lower ratio."""
    expected = np.vdot(errors, errors)
    if not expected > 0:
        return 1.0, 0.5
    # Correlated pixels count as (tr K)²/tr K² independent ones.
    sample = errors[:: math.ceil(len(errors) / _SAMPLE)]
    unit = sample / np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-150)
    cosines = (unit @ unit.T)[~np.eye(len(unit), dtype=bool)]
    terms = 1 / max(np.mean(cosines**2), 1 / len(delta))
    ratio = float(delta @ delta / expected)
    return ratio, float(special.fdtr(terms, terms * groups.freedom, ratio))


def _explained(delta: Array, background: Array) -> float:
    """The fraction of the variance of `delta` that the `background` and its slopes explain."""
    terms = np.reshape([background, *np.gradient(background)], (3, -1)).T
    terms = terms - terms.mean(axis=0)
    target = delta.ravel() - delta.mean()
    fitted = terms @ np.linalg.lstsq(terms, target)[0]
    return float(fitted @ fitted / (target @ target))
