"""From stacks of regions to a few numbers an image, in one pass over the pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array
from ..errors import InputError
from ..grid import Grid
from .thumbnails import averaging

Names = tuple[Sequence[str], Sequence[str]] | None
"""What to call each signal-present and each signal-absent image in a message."""

# A mixture of unit-length channels that is shorter than this is rounding, not a channel.
_DEPENDENT = 1e-10
_BLOCK_PIXELS = 2**17
_LISTED = 5


@dataclass(frozen=True, eq=False)
class Regions:
    """Both classes, as they were given. Images are counted through `present`, then `absent`.

    An image is [row, col], or a volume [slice, row, col].
    """

    present: NDArray
    absent: NDArray
    names: Names = None

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.present.shape[-2:])

    @property
    def volumes(self) -> bool:
        return self.present.ndim == 4

    @property
    def depth(self) -> int:
        """The number of slices in each image."""
        return self.present.shape[1] if self.volumes else 1

    def slices_of(self, side: int) -> "Regions":
        """One class's volumes as a class of single slices, with no other."""
        stack = (self.present, self.absent)[side]
        names = [
            f"slice {k} of those used from {self.name(side * len(self.present) + index)}"
            for index, k in np.ndindex(stack.shape[:2])
        ]
        return Regions(stack.reshape(-1, *self.grid.shape), stack[:0, 0], (names, []))

    def image(self, index: int) -> Array:
        split = len(self.present)
        image = self.present[index] if index < split else self.absent[index - split]
        return image + np.float64(0)  # The sum turns −0 into 0, so equal images have equal bytes.

    def name(self, index: int) -> str:
        side, place = (0, index) if index < len(self.present) else (1, index - len(self.present))
        return self.names[side][place] if self.names else f"{('present', 'absent')[side]}[{place}]"

    def listed(self, indices: NDArray) -> str:
        """The names of some images, with each run of neighbours given by its first and last."""
        ordered = np.sort(indices)
        breaks = (np.diff(ordered) > 1) | (ordered[1:] == len(self.present))
        runs = [run.tolist() for run in np.split(ordered, np.flatnonzero(breaks) + 1)]
        words = [" to ".join(map(self.name, sorted({run[0], run[-1]}))) for run in runs[:_LISTED]]
        if len(runs) > _LISTED:
            words.append(f"{sum(map(len, runs[_LISTED:]))} more")
        return " and ".join(words) if len(words) == 2 else ", ".join(words)

    def project(self, weights: Array, places: NDArray) -> tuple[Array, Array, Array]:
        """Each image's products with `weights`, its values at the flat `places`, and its thumbnail.

        `weights` is [row, pixel]. The results are [image, slice, row], [image, value] and
        [image, row, col].
        """
        # Blocks keep the copy in floating point small, whatever the stack's type and layout, and
        # are still in the processor's cache when they are sampled.
        size, total = weights.shape[1], len(self.present) + len(self.absent)
        step = -(-max(_BLOCK_PIXELS // size, 8) // self.depth)
        down, across = (averaging(side, total) for side in self.grid.shape)
        products, values = (np.empty((total * self.depth, len(x))) for x in (weights, places))
        small = np.empty((total, len(down), len(across)))
        done = 0
        with np.errstate(invalid="ignore", over="ignore"):
            for stack in (self.present, self.absent):
                for start in range(0, len(stack), step):
                    block = np.asarray(stack[start : start + step], float).reshape(-1, size)
                    own = slice(done, done + len(block))
                    products[own] = block @ weights.T
                    values[own] = block.take(places, axis=1)
                    reduced = down @ block.reshape(-1, self.depth, *self.grid.shape) @ across.T
                    small[own.start // self.depth : own.stop // self.depth] = reduced.mean(axis=1)
                    done = own.stop
        outputs = products.reshape(total, self.depth, -1)
        # One bad pixel spoils its image's outputs, which are far fewer to search.
        for index in np.flatnonzero(~np.all(np.abs(outputs) < 1e100, axis=(1, 2))).tolist():
            image = self.image(index)
            place = np.unravel_index(np.argmax(np.abs(image)), image.shape)
            where = ("slice {}, " * self.volumes + "row {}, column {}").format(*place)
            raise InputError(
                f"the region must be finite and of ordinary size, but that of {self.name(index)} "
                f"holds {image[place]:g} at its {where}. Leave that image out, "
                "or move or shrink the region (`at`, `size`)"
            )
        return outputs, values.reshape(total, -1), small

    def refuse_constant(self, fingerprints: Array) -> None:
        """Stop if a class's region is the same in every image."""
        classes = {"present": self.present, "absent": self.absent}
        marks = np.split(fingerprints, [len(self.present)])
        for (name, stack), mark in zip(classes.items(), marks, strict=True):
            alike = np.ptp(mark, axis=0).max() <= 1e-9 * np.abs(mark).max()
            if alike and all(np.array_equal(stack[0], image) for image in stack):
                raise InputError(
                    f"the region is the same in every signal-{name} image, so there is no noise to "
                    "measure. Give independent noisy images, and see that the region lies inside "
                    "the object (`at`)"
                )


def checked_regions(present: ArrayLike, absent: ArrayLike, names: Names) -> Regions:
    """Two stacks of like shape, neither copied nor converted."""
    stacks = _stack("present", present), _stack("absent", absent)
    if stacks[0].shape[1:] != stacks[1].shape[1:]:
        raise InputError(
            f"the classes have unlike shapes: present has regions of {stacks[0].shape[1:]} and "
            f"absent of {stacks[1].shape[1:]}. Cut both to one shape"
        )
    if names is not None and [len(side) for side in names] != [len(stack) for stack in stacks]:
        raise InputError("`names` must be two lists, with one name for each image of each class")
    regions = Regions(*stacks, names)
    regions.grid.stack_shape(max(map(len, stacks)) * regions.depth)
    return regions


def unit_channels(profiles: Array, remove_mean: bool) -> Array:
    """The channels as rows [channel, pixel] of a length up to 1, less the empty ones.

    Taking the mean from every channel takes it from every image.
    """
    rows = profiles.reshape(len(profiles), -1)
    peaks = np.abs(rows).max(axis=1)
    rows = rows[peaks > 0] / peaks[peaks > 0, None]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    if remove_mean:
        rows -= rows.mean(axis=1, keepdims=True)
        rows = rows[np.linalg.norm(rows, axis=1) > _DEPENDENT]
    if not len(rows):
        raise InputError(
            f"every channel is empty on a region of {profiles.shape[1:]}"
            f"{' once its mean is removed' * remove_mean}. Use a larger region (`size`) or other "
            "`channels`"
        )
    return rows


def orthonormal(rows: Array) -> Array:
    """Orthonormal rows that span `rows`, less dependent ones.

    Without internal noise the Hotelling observer is the same for any basis, and this one loses
    no digits to channels that nearly coincide.
    """
    _, lengths, mixtures = np.linalg.svd(np.linalg.qr(rows.T, mode="r"), full_matrices=False)
    kept = lengths > _DEPENDENT
    return (mixtures[kept] / lengths[kept, None]) @ rows


def _stack(name: str, value: ArrayLike) -> NDArray:
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked pixels; fill them, or cut a region that has none")
    try:
        stack = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} holds images of unlike shapes; cut them all to one") from error
    if stack.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not values of type {stack.dtype}")
    if stack.ndim not in (3, 4) or not all(stack.shape[1:]):
        raise InputError(
            f"{name} must be a stack [image, row, col] or [case, slice, row, col], but has shape "
            f"{stack.shape}"
        )
    if len(stack) < 2:
        raise InputError(f"too few images: {name} has {len(stack)}, and a class needs two or more")
    return stack
