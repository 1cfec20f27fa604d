"""The last step from a path to its images: reading the pixels, and keeping some regions of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...parallel import Progress
from ..reading import enough_memory
from .stack import Stack, within_limit


@dataclass(frozen=True)
class Region:
    """A rectangle of `shape` pixels around `centre`, which is (row, col) in the whole image."""

    centre: tuple[float, float]
    start: tuple[int, int]
    shape: tuple[int, int]

    @classmethod
    def around(cls, centre: tuple[float, float], shape: tuple[int, int]) -> "Region":
        """The region that starts at ceil(centre − shape/2)."""
        row, col = (math.ceil(c - n / 2) for c, n in zip(centre, shape, strict=True))
        return cls(centre, (row, col), shape)

    @property
    def at(self) -> tuple[float, float]:
        """The centre, counted from the region's first pixel."""
        return self.centre[0] - self.start[0], self.centre[1] - self.start[1]

    @property
    def slices(self) -> tuple[slice, ...]:
        """The region as an index into one image."""
        return tuple(slice(a, a + n) for a, n in zip(self.start, self.shape, strict=True))

    @property
    def label(self) -> str:
        """The centre as it is typed: row,col."""
        return f"{self.centre[0]:g},{self.centre[1]:g}"

    @property
    def extent(self) -> str:
        """The pixels covered, in words."""
        rows, cols = self.slices
        return f"rows {rows.start} to {rows.stop - 1}, columns {cols.start} to {cols.stop - 1}"

    def lies_within(self, image: tuple[int, int]) -> bool:
        """Whether all of it is inside an image of these rows and columns."""
        pairs = zip(self.slices, image, strict=True)
        return all(part.start >= 0 and part.stop <= side for part, side in pairs)

    def overlaps(self, other: "Region") -> bool:
        """Whether the two share a pixel."""
        pairs = zip(self.slices, other.slices, strict=True)
        return all(a.start < b.stop and b.start < a.stop for a, b in pairs)


class Request(NamedTuple):
    """A `region` that is wanted from the images with these `numbers`."""

    region: Region
    numbers: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class MeanImage:
    """The mean of some whole images, and the variance of its `noise`, averaged over the pixels."""

    pixels: Array = field(repr=False)
    noise: float


@dataclass(frozen=True, eq=False)
class Cut:
    """Each request's `pixels` [image, row, col], and the mean image of each set of numbers."""

    pixels: dict[Request, Any] = field(repr=False)
    means: dict[tuple[int, ...], MeanImage] = field(repr=False)


@enough_memory("hold the regions")
def cut_regions(stack: Stack, requests: Sequence[Request], progress: Progress = None) -> Cut:
    """Read each image that is wanted once, and hold only one whole image at a time."""
    size = sum(len(numbers) * math.prod(region.shape) for region, numbers in requests)
    within_limit(f"the stack of regions of {stack.source}", (size,))
    collectors = {request.numbers: _Collector(request.numbers, stack) for request in requests}
    for region, numbers in requests:
        collectors[numbers].want(region)
    wanted = sorted({number for numbers in collectors for number in numbers})
    with np.errstate(invalid="ignore", over="ignore"):  # Only the regions need be finite.
        for done, (place, stored) in enumerate(stack.taking(wanted).images(), 1):
            image = np.asarray(stored, dtype=float)
            for collector in collectors.values():
                collector.add(wanted[place], image)
            if progress:
                progress(done / len(wanted))
        means = {numbers: collector.mean() for numbers, collector in collectors.items()}
    return Cut({one: collectors[one.numbers].pixels[one.region] for one in requests}, means)


class _Collector:
    """Gathers the regions, and the mean, of the images with some `numbers`."""

    def __init__(self, numbers: Sequence[int], stack: Stack) -> None:
        self.places = {number: place for place, number in enumerate(numbers)}
        self.pixels: dict[Region, Any] = {}
        self.total = np.zeros(stack.image_shape)
        self.squares = 0.0

    def want(self, region: Region) -> None:
        self.pixels[region] = np.zeros((len(self.places), *region.shape), np.float32)

    def add(self, number: int, image: Array) -> None:
        if number not in self.places:
            return
        self.total += image
        self.squares += np.einsum("ij,ij", image, image)
        for region, held in self.pixels.items():
            values = image[region.slices]
            # Single precision takes half the memory, and serves for as long as it loses nothing.
            if held.dtype != float and np.any(values.astype(held.dtype) != values):
                self.pixels[region] = held.astype(float)
            self.pixels[region][self.places[number]] = values

    def mean(self) -> MeanImage:
        count = len(self.places)
        mean = self.total / count
        variance = abs(self.squares / self.total.size / count - np.mean(mean**2))
        return MeanImage(mean, variance / max(count - 1, 1))
