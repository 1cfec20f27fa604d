"""The jackknife over blocks of neighbouring slices, which may share their noise."""

from typing import Any

import numpy as np
from scipy import special

from ...arrays import Array

_LEAST_LENGTH = 2

# With this many blocks Student's t is within 7% of its limit, so more would only cost time.
_MOST_BLOCKS = 20


def blocks(noise: Array) -> Any:
    """Each slice's block, from `noise` [slice, ...]: two slices, or more if they overlap.

    A slice that has the correlation r with its neighbour shares noise with about 1/(1 − r) slices.
    Differences between slices give 1 − r, whatever pattern the slices have in common.
    """
    count = len(noise)
    third = max(count // 3, 1)
    far_apart = np.mean((noise[:third] - noise[-third:]) ** 2)
    unshared = np.mean(np.diff(noise, axis=0) ** 2) / far_apart if far_apart else 1.0
    length = max(_LEAST_LENGTH, round(2 / unshared - 1))
    number = min(count, max(2, count // length), _MOST_BLOCKS)
    return np.arange(count) * number // count


def totals(values: Array, block: Any) -> Array:
    """[block, ...]: the sum of `values` [slice, ...] over each block."""
    starts = np.flatnonzero(np.diff(block, prepend=-1))
    return np.add.reduceat(values, starts)


def without_each(totals: Any) -> Array:
    """[block, ...]: the sum of all the blocks' `totals` but one. A single block leaves no rows."""
    others = totals.sum(axis=0) - totals
    return others if len(totals) > 1 else others[:0]


def half_width(replicates: Array, level: float) -> float:
    """Student's half-width for a statistic, from its values without each block. None gives 0."""
    freedom = len(replicates) - 1
    if freedom < 1:
        return 0.0
    return float(special.stdtrit(freedom, (1 + level) / 2) * np.sqrt(freedom * np.var(replicates)))
