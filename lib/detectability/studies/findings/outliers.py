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
# The p-values are for a pure power law, and far too high for any lighter tail. With this factor,
# Gaussian studies stay within the budget, and about 1 in 100 of Student's t are stopped.
_P_VALUE = 20 * FALSE_ALARM
_REFITS = 3
# Far images are taken for a stronger kind of lesion if they make up this much of their class, and
# if this much of their squared distance lies along the mean difference.
_MANY = 0.1
_ALONG_THE_LESION = 2 / 3


def outliers(white: Whitened, groups: Groups, regions: Regions) -> list[Finding]:
    """Images with a marker or an artefact, or from elsewhere, such as the air past a phantom."""
    classes = np.split(white.residuals, [white.n_present])
    centred = np.vstack([values - np.median(values, axis=0) for values in classes])
    total, group_size = len(centred), len(centred) / groups.count
    # Many such images would hide each other in a covariance. The plain distance still shows them.
    deviations = 1 / np.linalg.norm(white.transform, axis=0)
    plain, delta = centred * deviations, white.delta * deviations
    views = (
        (np.linalg.norm(plain, axis=1), (total - 1) // 2),
        (_mahalanobis(centred, white.n_present), total // 4),
    )
    suspects = (
        (far, distances)
        for distances, most in views
        for far in _beyond_gaps(distances, most, group_size)
        if not _other_lesions(far, plain, delta, white.n_present)
    )
    if not (first := next(suspects, None)):
        return []
    far, distances = first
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


def _other_lesions(far: NDArray, centred: Array, delta: Array, n_present: int) -> bool:
    """Whether these are many signal-present images that differ only in their lesion's strength."""
    if far.max() >= n_present or len(far) < max(_MANY * n_present, 5):
        return False
    along = np.sum((centred[far] @ delta) ** 2) / (delta @ delta or 1.0)
    return bool(along > _ALONG_THE_LESION * np.sum(centred[far] ** 2))


def _mahalanobis(centred: Array, n_present: int) -> Array:
    """Each image's distance, by a covariance that the furthest images have no part in."""
    total, channels = centred.shape
    distances = np.linalg.norm(centred, axis=1)
    aside = min(total // 4, (total - channels) // 3)  # Enough must stay to give a covariance.
    for _ in range(_REFITS):
        distances = _distances(centred, n_present, np.argsort(distances)[: total - aside])
    # So hard a cut distorts the covariance. All but the gross images now come back into it.
    near = distances <= _LEAST_DISTANCE * np.median(distances)
    return _distances(centred, n_present, np.argsort(distances)[: max(near.sum(), total - aside)])


def _distances(values: Array, n_present: int, kept: NDArray) -> Array:
    """Each image's distance, by the class means and the scatter of the other `kept` images."""
    classes = kept[kept < n_present], kept[kept >= n_present]
    means = [values[own].sum(axis=0) / max(len(own), 1) for own in classes]
    centred = values - np.repeat(means, [n_present, len(values) - n_present], axis=0)
    scatter = centred[kept].T @ centred[kept] + 1e-12 * np.eye(centred.shape[1])
    squares = np.sum(centred @ np.linalg.inv(scatter) * centred, axis=1)
    squares[kept] /= np.maximum(1 - squares[kept], 1e-9)  # This is Sherman and Morrison's formula.
    return np.sqrt(np.abs(squares))


def _beyond_gaps(distances: Array, most: int, group_size: float) -> list[NDArray]:
    """For each gap that is too wide, from the innermost, the images outside it: up to `most`."""
    order = np.argsort(distances)[::-1]
    ordered, usual = distances[order], np.median(distances)
    if usual <= 1e-6 * ordered[0] and len(np.unique(distances.round(9))) < len(order) / 2:
        return []  # Most images are equal, as sparse ones are, so no distance is usual.
    gaps = -np.diff(np.log(np.maximum(ordered, 1e-300)))
    rank = np.arange(1, most + 1)
    # A group's images lie together, and count as one.
    scaled = gaps[:most] * np.maximum(rank / group_size, 1)
    # Each gap is judged against those of the next quarter of the images, and against the heaviest
    # tail that we expect. The factors 1/(k(k + 1)) share out the false alarms among the ranks.
    count = len(order) // 4
    totals = np.cumsum(gaps * np.arange(1, len(order)))
    following = totals[rank - 1 + count] - totals[rank - 1] + 1e-12
    p_values = np.minimum((1 + scaled / following) ** -count, np.exp(-scaled / _HEAVIEST_TAIL))
    least = _LEAST_DISTANCE * (1 + (15 / len(order)) ** 2)  # The median of a few is unsure.
    gross = (gaps[:most] > np.log(_LEAST_GAP)) & (ordered[:most] > least * usual)
    wide = np.flatnonzero(gross & (p_values * rank * (rank + 1) < _P_VALUE))
    return [order[: gap + 1] for gap in wide[::-1]]
