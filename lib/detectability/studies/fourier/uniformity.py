"""Whether a region holds noise alone."""

from typing import Any

import numpy as np
from scipy import ndimage

from ...arrays import Array
from ...errors import InputError

_CELL = 4  # Pixels. Averaging over cells brings out an edge, which is low in frequency.

# A fixed pattern is subtracted from the noise. But if it holds more than this fraction of the
# cells' variance, it is more likely a misplaced region than an artefact, and the user should know.
_FIXED_FRACTION = 0.4

_ONE_SLICE = 8.0  # Standard deviations of a cell. Gaussian noise never strays this far.

# A smoothing in pixels, and a limit in standard deviations. In 2,000 sound regions, simulated and
# from the Mercury and Catphan phantoms, the highest peak between the two ends was 5.4.
_SMOOTHING = 3.0
_BETWEEN_ENDS = 6.5


def robust_sd(values: Any) -> float:
    """The standard deviation of Gaussian values, heedless of a minority that are not."""
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def require_uniform(noise: Array) -> None:
    """Refuse `noise` [slice, region, row, col] that holds an edge or an object."""
    count, regions, rows, cols = noise.shape
    down, across = rows // _CELL, cols // _CELL
    cut = noise[..., : down * _CELL, : across * _CELL]
    cells = cut.reshape(count, regions, down, _CELL, across, _CELL).mean(axis=(3, 5))
    sd, third = robust_sd(cells), max(count // 3, 1)
    # Slices far apart share no noise, so what they have in common is the phantom.
    fixed = np.mean(cells[:third].mean(axis=0) * cells[-third:].mean(axis=0))
    chance = 4 / (third * np.sqrt(cells[0].size))
    wide = count > 1 and fixed > min(_FIXED_FRACTION + chance, 0.95) * np.mean(cells**2)
    if wide or np.abs(cells.mean(axis=0)).max() > (1.5 + 5 / np.sqrt(count)) * sd:
        raise InputError(
            "the region crosses an edge or holds an object, which would count as noise; "
            "move it to where the phantom is uniform"
        )
    peaks = np.abs(cells).max(axis=(1, 2, 3))
    if (odd := peaks > _ONE_SLICE * sd).any():
        raise InputError(
            f"the region crosses an edge or holds an object in {which(odd)}; "
            "keep to slices in which the phantom is uniform"
        )
    if count >= 3 and _peak_between_ends(noise) > _BETWEEN_ENDS:
        raise InputError(
            "the region holds an object that is in only some of its slices, and would count as "
            "noise; keep to slices in which the phantom is uniform"
        )


def _peak_between_ends(noise: Array) -> float:
    """The largest smoothed difference of the first and last thirds, in standard deviations."""
    third = len(noise) // 3
    sigma = (0, 0, _SMOOTHING, _SMOOTHING)
    smooth = ndimage.gaussian_filter(noise - noise.mean(axis=0), sigma, mode="constant")
    difference = smooth[:third].mean(axis=0) - smooth[-third:].mean(axis=0)
    # A small region holds few independent patches, so the single slices give a second estimate.
    sd = max(robust_sd(difference), robust_sd(smooth) * np.sqrt(2 / third))
    return float(np.abs(difference).max() / sd) if sd else 0.0


def which(odd: Any) -> str:
    """Some of a region's slices, in words that need no numbering."""
    some = int(odd.sum())
    where = "the first " if odd[:some].all() else "the last " if odd[-some:].all() else ""
    return f"{where}{some} of its {len(odd)} slices"
