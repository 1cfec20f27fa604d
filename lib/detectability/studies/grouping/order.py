"""Groups that show in the order of the images, as the loops of a simulation or a scan leave them.

Each pattern is judged by twice the logarithm of its likelihood ratio against independent images.
For independent images that statistic is about the square of a standard normal variable, or zero.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse, special

from ...arrays import Array
from .groups import FEWEST_GROUPS

# A false find only widens an interval a little, so it may be commoner than a false finding.
_FALSE_FINDS = 2e-3
# With blocks this many times as long as the correlation reaches, their means' scatter misses only
# about a tenth of the variance.
_BLOCK_IN_REACHES = 8
_SAMPLE = 128  # Images that are enough to count the independent features.


class Pattern(NamedTuple):
    """Either "runs" of `step` images, a "cycle" of `step` groups, or "neighbours" in blocks."""

    kind: str
    step: int

    def labels(self, count: int) -> NDArray:
        """The group of each of `count` images."""
        places = np.arange(count)
        if self.kind == "neighbours":
            blocks = min(max(count // self.step, FEWEST_GROUPS), count)
            return places * blocks // count
        return places // self.step if self.kind == "runs" else places % self.step

    @property
    def words(self) -> str:
        """What makes a group."""
        return {
            "runs": f"runs of {self.step} in a row",
            "cycle": f"a cycle that repeats after {self.step}",
            "neighbours": "blocks of correlated neighbours",
        }[self.kind]


class Series:
    """Features [image, feature] of one class, in the order of its images."""

    def __init__(self, features: Array) -> None:
        self.values = tamed(features)
        self.count = len(features)
        self.energy = float(np.vdot(self.values, self.values))

    @cached_property
    def dimensions(self) -> float:
        """The number of independent features that would make two images as alike by chance."""
        sample = self.values[:: math.ceil(self.count / _SAMPLE)]
        products = sample @ sample.T
        between = products[~np.eye(len(sample), dtype=bool)]
        lengths = np.mean(np.diag(products))
        return min(lengths**2 / max(between.var(), 1e-300), self.values.shape[1]) or 1.0

    @cached_property
    def correlations(self) -> Array:
        """The correlation of images that are 0, 1, 2, … places apart, over all the features."""
        length = fft.next_fast_len(2 * self.count, real=True)
        spectrum = fft.rfft(self.values.astype(np.float32), length, axis=0)
        power = np.sum(spectrum.real**2 + spectrum.imag**2, axis=1)
        return fft.irfft(power, length)[: self.count] / self.energy

    @property
    def reach(self) -> float:
        """The mean distance over which images are correlated; 1 if only neighbours are."""
        beyond = self.correlations[1:]
        noise = 2 / math.sqrt(self.count * self.dimensions)
        plain = np.cumprod(beyond > noise) * beyond
        return float(np.average(np.arange(1, self.count), weights=plain)) if plain.any() else 1.0

    @property
    def evidence_of_neighbours(self) -> float:
        """From the correlation of each image with the next."""
        # Taking out the mean has lowered it by about 1/count, and that is put back.
        correlation = (self.correlations[1] * self.count + 1) / (self.count - 1)
        unexplained = max(1 - max(correlation, 0) ** 2, 1e-12)
        return -(self.count - 2) * self.dimensions * math.log(unexplained)

    def evidence_of_groups(self, partitions: "Partitions") -> Array:
        """For each partition, from a one-way analysis of variance."""
        sums = partitions.members @ self.values
        squares = np.einsum("ij,ij->i", sums, sums) / partitions.sizes
        between = np.add.reduceat(squares, partitions.starts) / self.energy
        by_chance = np.clip((partitions.counts - 1) / (self.count - 1), 1e-12, 1 - 1e-12)
        between = np.clip(between, by_chance, 1 - 1e-12)
        divergence = special.rel_entr(by_chance, between)
        divergence += special.rel_entr(1 - by_chance, 1 - between)
        return (self.count - 1) * self.dimensions * divergence


class Partitions:
    """The groups into which several patterns divide `count` images, one pattern's after another's.

    Each pattern has `counts` groups, from the row `starts` on, in the matrix `members`
    [group, image]. `sizes` are the groups' numbers of images.
    """

    def __init__(self, patterns: Sequence[Pattern], count: int) -> None:
        labels = np.array([pattern.labels(count) for pattern in patterns])
        self.counts = labels.max(axis=1) + 1
        self.starts = np.cumsum(self.counts) - self.counts
        rows = (labels + self.starts[:, None]).T.ravel()
        columns = np.arange(count + 1) * len(patterns)
        self.members = sparse.csc_array((np.ones(len(rows)), rows, columns))
        self.sizes = np.bincount(rows)


def find_patterns(views: Sequence[Sequence[Array]], counts: Sequence[int]) -> list[Pattern | None]:
    """Each class's pattern, or None, from several `views` [image, feature] of its images.

    Both classes are usually made by the same loops, so they are given the same pattern unless one
    of them plainly has another.
    """
    classes = [[Series(view) for view in own if len(view) >= 4] for own in views]
    classes = [[series for series in own if series.energy > 0] for own in classes]
    every = [series for own in classes for series in own]
    if not every:
        return [None, None]
    patterns = _candidates(every)
    evidence = np.zeros((2, len(patterns)))
    numbers = np.full(evidence.shape, FEWEST_GROUPS)  # Of groups. Blocks are never fewer.
    for side, own in enumerate(classes):
        partitions = Partitions(patterns[1:], counts[side])
        numbers[side, 1:] = partitions.counts
        for series in own:
            found = np.r_[series.evidence_of_neighbours, series.evidence_of_groups(partitions)]
            evidence[side] = np.maximum(evidence[side], found)
    # The cycle with the highest correlation was picked from all, so all count as tried.
    tries = (len(patterns) + max(counts) / 2) * len(every)
    threshold = special.ndtri(_FALSE_FINDS / tries) ** 2
    # A find of very few groups stops the run, so it must plainly beat every other pattern too.
    few = numbers < FEWEST_GROUPS
    rival = np.max(evidence * ~few, axis=1, keepdims=True, initial=threshold)
    evidence[few & (evidence < rival + threshold)] = 0
    common = int(evidence.sum(axis=0).argmax())
    if evidence[:, common].sum() < threshold:
        return [None, None]
    chosen: list[Pattern | None] = []
    for row, too_few, count in zip(evidence, few, counts, strict=True):
        best = int(row.argmax()) if row.max() - row[common] > threshold else common
        if too_few[best] and not row[best]:
            chosen.append(None)
        elif patterns[best].kind == "runs" and count % patterns[best].step:
            chosen.append(patterns[0])  # The runs are unequal, and their ends are not known.
        else:
            chosen.append(patterns[best])
    return chosen


def are_paired(present: Array, absent: Array) -> bool:
    """Whether row i of one class resembles row i of the other, by a t test of their correlation."""
    count = min(len(present), len(absent))
    first, second = tamed(present[:count]), tamed(absent[:count])
    if first.shape[1] < count:
        overlap = np.sum((first.T @ first) * (second.T @ second))
    else:
        overlap = np.sum((first @ second.T) ** 2)
    energies = np.vdot(first, first) * np.vdot(second, second)
    if overlap <= 0 or count < FEWEST_GROUPS:
        return False
    # If the rows were shuffled, their correlation would have the variance 1/(freedom + 1).
    freedom = (count - 1) * energies / overlap - 1
    correlation = np.vdot(first, second) / math.sqrt(energies)
    t = correlation * math.sqrt(freedom / max(1 - correlation**2, 1e-15))
    return bool(special.stdtr(freedom, -t) < _FALSE_FINDS / 2)


def tamed(features: Array) -> Array:
    """`features` [image, feature] less their mean, and with no image longer than the usual ones.

    A few wild images would otherwise decide every test.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
    usual = np.median(lengths) or lengths.max() or 1.0
    shortened = features / np.maximum(lengths, usual)[:, None]
    return shortened - shortened.mean(axis=0)


def _candidates(every: Sequence[Series]) -> list[Pattern]:
    """Neighbours first, and then runs and cycles whose length divides a class evenly.

    Runs of 2, 4, 8, … stand for unequal ones. The likeliest cycle may have been cut short.
    """
    steps = {k for one in every for k in range(2, one.count // 2 + 1) if one.count % k == 0}
    runs = {2**k for one in every for k in range(1, (one.count // FEWEST_GROUPS).bit_length())}
    cycles = {2 + int(one.correlations[2 : one.count // 2 + 1].argmax()) for one in every}
    block = round(_BLOCK_IN_REACHES * max(one.reach for one in every))
    return [
        Pattern("neighbours", block),
        *(Pattern("runs", step) for step in sorted(steps | runs)),
        *(Pattern("cycle", step) for step in sorted(steps | cycles)),
    ]
