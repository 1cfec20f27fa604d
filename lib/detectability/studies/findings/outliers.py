"""Images that lie far outside the rest, beyond a gap that no heavy tail would leave.

If the distances have a power-law tail, the gap between the logarithms of the kth and the next
largest is exponentially distributed, with a mean that falls as 1/k (Rényi's representation).
"""

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ..grouping.groups import Groups
from ..regions import Regions
from ..whitening import Whitened
from .finding import FALSE_ALARM, Finding

# Gross faults only: the interval allows for any image that lies nearer than these.
_LEAST_GAP = 2  # Times as far out as the next image.
_LEAST_DISTANCE = 5  # Times as far out as the median image, in a large study.
_HEAVIEST_TAIL = 1 / 3  # The mean first gap of Student's t with three degrees of freedom.
_REFITS = 3


def outliers(white: Whitened, groups: Groups, regions: Regions) -> list[Finding]:
    """Images with a marker or an artefact, or from elsewhere, such as the air past a phantom."""
    classes = np.split(white.residuals, [white.n_present])
    centred = np.vstack([values - np.median(values, axis=0) for values in classes])
    total, group_size = len(centred), len(centred) / groups.count
    # Many such images would hide each other in a covariance. The plain distance still shows them.
    plain = np.linalg.norm(centred / np.linalg.norm(white.transform, axis=0), axis=1)
    for distances, most in ((plain, (total - 1) // 2), (_mahalanobis(centred), total // 4)):
        far = _beyond_a_gap(distances, most, group_size)
        if far.size:
            break
    else:
        return []
    names = [regions.name(index) for index in np.sort(far).tolist()]
    cause = (
        "some images lie far outside the others, as with a marker, an artefact, the wrong file or "
        f"slices past the end of a phantom: {regions.listed(far)}, up to "
        f"{distances.max() / np.median(distances):.0f} times as far from their class as is usual"
    )
    choosing = "" if regions.volumes else " (`slices`, `absent_slices`)"
    advice = (
        f"Look at them, and leave out any that are no part of the study{choosing}. Leaving out a "
        "real case would raise the SNR, so if they belong"
    )
    return [Finding("outlier", cause, advice, names)]


def _mahalanobis(centred: Array) -> Array:
    """Each image's distance, by the covariance of the nearest three quarters without itself."""
    total, channels = centred.shape
    squares = np.sum(centred**2, axis=1)
    # Enough images must stay to give a covariance.
    aside = min(total // 4, (total - channels) // 3)
    for _ in range(_REFITS):
        kept = np.argsort(squares)[: total - aside]
        scatter = centred[kept].T @ centred[kept] + 1e-12 * np.eye(channels)
        squares = np.sum(centred @ np.linalg.inv(scatter) * centred, axis=1)
    squares[kept] /= np.maximum(1 - squares[kept], 1e-9)  # This is Sherman and Morrison's formula.
    return np.sqrt(np.abs(squares))


def _beyond_a_gap(distances: Array, most: int, group_size: float) -> NDArray:
    """The images, up to the `most`, that lie outside the innermost gap that is too wide."""
    order = np.argsort(distances)[::-1]
    outer = distances[order[: len(order) // 2 + 1]]
    if outer[-1] <= 1e-6 * outer[0] and len(np.unique(distances.round(9))) < len(order) / 2:
        return order[:0]  # Most images are equal, as sparse ones are, so no distance is usual.
    gaps = -np.diff(np.log(np.maximum(outer, 1e-300)))
    rank = np.arange(1, len(gaps) + 1)
    tail = np.clip(np.mean((gaps * rank)[len(gaps) // 2 :]), 1e-3, _HEAVIEST_TAIL)
    # A group's images lie together, and count as one. The factors 1/(k(k + 1)) share out the
    # false alarms among the ranks.
    p_values = np.exp(-gaps * np.maximum(rank / group_size, 1) / tail) * rank * (rank + 1)
    least = _LEAST_DISTANCE * (1 + (15 / len(order)) ** 2)  # The median of a few is unsure.
    gross = (gaps > np.log(_LEAST_GAP)) & (outer[:-1] > least * outer[-1])
    wide = np.flatnonzero((gross & (p_values < FALSE_ALARM / 2))[:most])
    return order[: wide[-1] + 1] if wide.size else order[:0]
