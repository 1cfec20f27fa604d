"""A level that differs between the classes all over the region, as drift makes it.

It is sought in the outer half of the region. A wide lesion lifts that too, so the means over
rings must also be better explained by a lesion on an offset than by any lesion alone.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from ...arrays import Array
from ...observers.linear import whitening
from ..fitting import Fit
from ..grouping.groups import Groups
from ..interval import Law
from ..thumbnails import Thumbnails
from .finding import FALSE_ALARM, Finding

# Rings end at these fractions of the region's pixels, counted outwards. The last two are the
# outer half.
_EDGES = [0.02, 0.06, 0.14, 0.28, 0.5, 0.75]
# Lesions are exp(−(r/R)^power), with R up to this fraction of the side: σ = side/3 for a Gaussian.
_LESIONS = {2: 0.47, 4: 0.45, 40: 0.5}
# The next four were set in simulated studies, so that a drift of a fifteenth of the noise is found
# in 50 + 50 images, and lesions as wide as the region are seldom taken for one.
_FLAT = 0.9  # The last ring's level, as a fraction of the one before, that still counts as flat.
_PLAINLY = 2.5  # Standard deviations.
_LEAST_GAIN = 1.0  # Standard deviations by which an offset must improve the fit.
_LEAST_GAIN_IF_WIDE = 4.0  # The same, if the rings still fall outwards, as a lesion's skirt does.


def drift(thumbnails: Thumbnails, groups: Groups, fit: Fit, law: Law, flat: Array) -> list[Finding]:
    """An offset that moves the SNR by over half its standard error.

    `flat` is the fit's response to an image whose pixels are all 1.
    """
    offset = _offset(thumbnails, groups)
    if not offset:
        return []
    found = law.limit(fit.plug_in, 0.5)
    without = law.limit(replace(fit, delta=fit.delta - offset * flat).plug_in, 0.5)
    if abs(found - without) < law.standard_error(found) / 2:
        return []
    cause = (
        "the classes differ in level all over the region, as drift makes them: its outer half "
        f"shows an offset of {offset:+.3g}, and the SNR is {found:.2f} with it and {without:.2f} "
        "without"
    )
    advice = (
        "Remove each region's mean with `remove_mean=True`, in every condition that you compare. "
        "Images of a few patients differ in level too, and need their `groups`. If the lesion "
        "itself fills the region, and no larger one can be cut (`size`)"
    )
    return [Finding("drift", cause, advice)]


def _offset(thumbnails: Thumbnails, groups: Groups) -> float:
    """The difference of the classes' levels in the outer half, or 0 if it is not a plain offset."""
    if not thumbnails.outer.any():
        return 0.0
    radius = thumbnails.radius.ravel()
    edges = np.unique(np.quantile(radius, _EDGES, method="lower"))
    members = np.searchsorted(edges, radius) == np.arange(len(edges) + 1)[:, None]
    members = members[members.any(axis=1)]
    rings = members / members.sum(axis=1, keepdims=True)
    levels = rings @ (thumbnails.means[0] - thumbnails.means[1]).ravel()
    residuals = thumbnails.residuals.reshape(-1, len(radius)) @ rings.T

    def mixture(*outermost: float) -> Array:
        return np.r_[np.zeros(len(levels) - len(outermost)), outermost]

    outer = mixture(0.5, 0.5)
    offset = float(outer @ levels)
    error = float(np.linalg.norm(groups.errors_of_difference(residuals @ outer)))
    if not 2 * special.stdtr(groups.freedom, -abs(offset) / (error + 1e-150)) < FALSE_ALARM:
        return 0.0
    # A few groups cannot give the rings' covariance. The images give its shape, and they its size.
    noise = residuals.T @ residuals
    if not outer @ noise @ outer > 0:
        return 0.0
    noise *= max(error, 1e-6 * abs(offset)) ** 2 / (outer @ noise @ outer)

    def plainly_positive(*outermost: float) -> bool:
        mix = mixture(*outermost)
        return np.sign(offset) * (mix @ levels) > _PLAINLY * math.sqrt(max(mix @ noise @ mix, 0))

    if plainly_positive(_FLAT, -1):  # The level is still falling at the rim.
        return 0.0
    # The skirt of a wide lesion is easily taken for an offset, so it must be seen to level off.
    wide = plainly_positive(0.4, 0.6, -0.5, -0.5)
    if wide and not plainly_positive(-0.5, 1):
        return 0.0
    gain = np.sign(offset) * _gain_from_offset(levels, noise, _lesions(radius) @ rings.T)
    return offset if gain > (_LEAST_GAIN_IF_WIDE if wide else _LEAST_GAIN) else 0.0


def _lesions(radius: Array) -> Array:
    """Lesions of many shapes and widths, as [lesion, pixel]."""
    scaled = radius / np.geomspace(0.04, 1, 60)[:, None]
    return np.vstack([np.exp(-((scaled / most) ** power)) for power, most in _LESIONS.items()])


def _gain_from_offset(levels: Array, noise: Array, lesions: Array) -> float:
    """The root of the fall in χ² when the best lesion is allowed an offset, with its sign."""
    white = whitening(noise)
    lesions, seen, flat = lesions @ white, levels @ white, white.sum(axis=0)

    def fitted(seen: Array, lesions: Array) -> tuple[float, int, float]:
        along, energy = lesions @ seen, np.sum(lesions**2, axis=1) + 1e-300
        best = int(np.argmax(along**2 / energy))
        return seen @ seen - along[best] ** 2 / energy[best], best, along[best] / energy[best]

    level_free = np.eye(len(flat)) - np.outer(flat, flat) / (flat @ flat)
    misfit, best, amplitude = fitted(seen @ level_free, lesions @ level_free)
    gain = math.sqrt(max(fitted(seen, lesions)[0] - misfit, 0))
    return math.copysign(gain, flat @ (seen - amplitude * lesions[best]))
