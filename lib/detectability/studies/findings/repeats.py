"""The same image twice. A copy adds to the count of images, and brings no information."""

import math

import numpy as np

from ...arrays import Array
from ..grouping.groups import Groups
from ..regions import Regions
from .finding import FALSE_ALARM, Finding

_SAMPLE = 200  # Images that are enough to tell how coarse the values are.


def fingerprint(size: int) -> Array:
    """Weights on `size` pixels that give unlike images unlike sums."""
    weights = np.sqrt(np.arange(size) + np.pi)
    return weights / weights.sum()


def repeats(regions: Regions, fingerprints: Array, stated: Groups) -> list[Finding]:
    """Copies of an image, or of a slice of a volume, from their `fingerprints` [image, slice].

    Copies within one class of one `stated` group do no harm. Nor do slices that a volume shares
    with one of the other class, since an inserted lesion leaves some slices as they were.
    """
    side = np.arange(len(fingerprints)) >= len(regions.present)
    units = 2 * stated.labels + side
    pairs = _copies(regions, fingerprints @ fingerprint(regions.depth), units)
    if regions.depth > 1:
        for index, own in enumerate((~side, side)):
            slices, their_units = regions.slices_of(index), np.repeat(units[own], regions.depth)
            if stated.source != "stated":
                their_units = np.arange(len(their_units))
            pairs = pairs or _copies(slices, fingerprints[own].ravel(), their_units)
    if not pairs:
        return []
    cause = (
        f"the same image occurs twice: {pairs[0][0]} and {pairs[0][1]} are identical in the region "
        f"({len(pairs)} duplicate(s) in all)"
    )
    advice = (
        "If they are copies, remove the copies, and see that the two classes share no image; leave "
        "blank slices out with `slices` and `absent_slices`. If volumes overlap, put those of one "
        "scan in one of your `groups`. If they are separate images that came out equal"
    )
    return [Finding("repeats", cause, advice, [again for _, again in pairs])]


def _copies(regions: Regions, fingerprints: Array, units: Array) -> list[tuple[str, str]]:
    """The names of each original and its copy in another unit, unless chance may have made them."""
    order = np.argsort(fingerprints)
    tied = np.diff(fingerprints[order]) <= 1e-11 * np.abs(fingerprints).max()
    first_seen: dict[int, int] = {}
    originals = {}
    for index in np.union1d(order[:-1][tied], order[1:][tied]).tolist():
        first = first_seen.setdefault(hash(regions.image(index).tobytes()), index)
        if units[first] != units[index]:
            originals[index] = first
    if not originals:
        return []
    distinct = [index for index in range(len(order)) if index not in originals]
    sample = np.array([regions.image(index).ravel() for index in distinct[:_SAMPLE]])
    if math.comb(len(distinct), 2) * _probability_of_equal(sample) > FALSE_ALARM:
        return []
    return [(regions.name(first), regions.name(again)) for again, first in originals.items()]


def _probability_of_equal(images: Array) -> float:
    """Roughly the probability that two independent images [image, pixel] agree in every pixel.

    Along a principal axis of variance λ, values on steps of q agree with probability q/√(4πλ).
    """
    steps = np.diff(np.sort(images, axis=0), axis=0)
    step = steps[steps > 0].min(initial=np.inf)
    centred = images - images.mean(axis=0)
    deviations = np.linalg.svd(centred, compute_uv=False) / np.sqrt(len(images))
    return float(np.exp(-np.log(np.maximum(np.sqrt(4 * np.pi) * deviations / step, 1)).sum()))
