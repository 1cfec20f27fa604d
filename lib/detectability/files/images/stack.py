"""A stack of images on disk: its geometry, and the means of reading its pixels when asked."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ...arrays import Array
from ...errors import InputError, whole
from ...grid import MAX_PIXELS
from .archives import Archive, naming_zips

Spacing = tuple[float, float] | None
"""Millimetres from one row to the next and from one column to the next; None if not recorded."""

Reader = Callable[[Sequence[int]], Iterator[Any]]
"""Yields the images of one file that have the given indices, which ascend."""

_MAX_IMAGES = 2**24
MILLIMETRES = {
    **{"nm": 1e-6, "mm": 1.0, "cm": 10.0, "m": 1e3, "meter": 1e3, "inch": 25.4},
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns"], 1e-3),
}
"""The units of length that headers name."""


class Turn(NamedTuple):
    """A transposition, and then the reversal of the rows and of the columns, each if true."""

    transpose: bool = False
    rows: bool = False
    cols: bool = False

    def of(self, image: Any) -> Any:
        """The image, turned."""
        return (image.T if self.transpose else image)[:: 1 - 2 * self.rows, :: 1 - 2 * self.cols]


@dataclass(frozen=True, slots=True, eq=False)
class Slice:
    """One image: its `index` among the `count` in its file, and its first pixel's `position`.

    `array` is the name by which the user chose it from a .mat or .npz file, `volume` the number
    of its volume in an array of four axes, and `patient` whom a DICOM header names. If the file
    came out of a zip, holding that `archive` keeps it on disk.
    """

    path: Path
    index: int
    count: int
    read: Reader
    position: Array | None = None
    turns: tuple[Turn, ...] = ()
    array: str | None = None
    volume: int | None = None
    patient: str | None = None
    archive: Archive | None = None

    @property
    def location(self) -> Path:
        """Its file's path as the user knows it, which leads through the zip if there is one."""
        return self.archive.location_of(self.path) if self.archive else self.path

    @property
    def file_name(self) -> str:
        """Its file, as the user would write it."""
        return f"{self.location}::{self.array}" if self.array else str(self.location)

    @property
    def name(self) -> str:
        """Where it is stored."""
        return f"{self.file_name}[{self.index}]" if self.count > 1 else self.file_name

    @property
    def volume_name(self) -> str:
        """Where its volume is stored, if the cases are volumes."""
        return self.file_name if self.volume is None else f"{self.file_name}[{self.volume}]"


@dataclass(frozen=True, eq=False)
class Stack:
    """Images of `image_shape`, of which only the headers have been read.

    `orientation` has the unit vectors down a column and along a row. They and the positions are
    in DICOM's patient coordinates: mm towards the left, the back and the head. Positions in one
    `frame_of_reference` share their origin. `units` are the values'. Each is None if not recorded.
    `ignored` files lie beside the stack's own. If the headers give several pixel sizes, `spacing`
    is None and `spacing_doubt` says why, in words that follow the stack's name.
    """

    source: str
    slices: list[Slice] = field(repr=False)
    image_shape: tuple[int, int]
    spacing: Spacing = None
    orientation: Array | None = None
    units: str | None = None
    frame_of_reference: str | None = None
    ignored: Sequence[str] = ()
    spacing_doubt: str | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        """[image, row, col]."""
        return len(self.slices), *self.image_shape

    @property
    def holds_volumes(self) -> bool:
        """Whether the images come from an array of four axes."""
        return any(one.volume is not None for one in self.slices)

    @property
    def paths(self) -> list[Path]:
        """The files, with links followed. Those from a zip last only as long as the stack."""
        return [path.resolve() for path in dict.fromkeys(one.path for one in self.slices)]

    @property
    def inputs(self) -> list[Path]:
        """The user's own files: `paths`, with each zip in place of what was unpacked from it."""
        files = (one.archive.path if one.archive else one.path for one in self.slices)
        return [path.resolve() for path in dict.fromkeys(files)]

    @property
    def positions(self) -> Array | None:
        """Each image's first pixel, as [image, 3]."""
        known = [one.position for one in self.slices if one.position is not None]
        return np.array(known) if len(known) == len(self.slices) else None

    def taking(self, numbers: Sequence[int]) -> Self:
        """The stack of the images with these numbers, in this order."""
        return replace(self, slices=[self.slices[number] for number in numbers])

    def images(self) -> Iterator[tuple[int, Any]]:
        """Each image with its number, one at a time, in the order that is quickest to read."""
        for read, run in itertools.groupby(enumerate(self.slices), lambda pair: pair[1].read):
            wanted = sorted(run, key=lambda pair: pair[1].index)
            with naming_zips():
                images = read([one.index for _, one in wanted])
                for (number, one), image in zip(wanted, images, strict=True):
                    for turn in one.turns:
                        image = turn.of(image)
                    yield number, image

    def pixels(self) -> Array:
        """All the images, as [image, row, col] in floating point."""
        within_limit(self.source, self.shape)
        pixels = np.empty(self.shape)
        for number, image in self.images():
            pixels[number] = image
        return pixels

    def turned(self, turn: Turn) -> Self:
        """The same images turned, with the geometry that they then have."""
        if not any(turn):
            return self
        order = slice(None, None, -1 if turn.transpose else 1)
        shape: Any = self.image_shape[order]
        spacing: Any = self.spacing and self.spacing[order]
        orientation, corner = None, np.zeros(3)
        if self.orientation is not None:
            flipped = np.array([turn.rows, turn.cols])
            corner = flipped * np.subtract(shape, 1) * (spacing or 1) @ self.orientation[order]
            orientation = self.orientation[order] * (1 - 2 * flipped[:, None])
        slices = [
            replace(
                one,
                position=None if one.position is None else one.position + corner,
                turns=(*one.turns, turn),
            )
            for one in self.slices
        ]
        return replace(
            self, slices=slices, image_shape=shape, spacing=spacing, orientation=orientation
        )


class Axis(NamedTuple):
    """An axis of a file's array: its `size`, and if recorded its `step` in mm and `direction`."""

    size: int
    step: float | None = None
    direction: Any = None


def volume(
    path: Path,
    axes: Sequence[Axis],
    read: Reader,
    image_axis: int | None,
    origin: Any = None,
    units: str | None = None,
    states_unit: bool = True,
) -> Stack:
    """The stack in one file, whose `axes` are given slowest first.

    `read` gives images along the first axis of `stack_shape`. Unless the file `states_unit`, a
    pixel size of 1 is the placeholder that programs write when they know none.
    """
    stored = stack_shape(path, [axis.size for axis in axes])
    kept = [Axis(1), *(axis for axis in axes if axis.size != 1)][-3:]
    if image_axis and stored[0] > 1:
        kept.insert(0, kept.pop(image_axis))
        read = _along(path, stored, read, image_axis)
    (count, depth, onward), down, across = kept
    spacing = recorded(down.step, across.step)
    if spacing == (1, 1) and not states_unit:
        spacing = None
    orientation = unit_vectors(down.direction, across.direction)
    positions: Any = [None] * count
    normal = unit_vectors(onward) if count > 1 else np.zeros((1, 3))
    if orientation is not None and origin is not None and normal is not None:
        positions = origin + np.arange(count)[:, None] * abs(depth or 1) * normal
    slices = [Slice(path, index, count, read, positions[index]) for index in range(count)]
    return Stack(str(path), slices, (down.size, across.size), spacing, orientation, units)


def axis_of_three(image_axis: int | None) -> int | None:
    """The user's `image_axis` as 0, 1 or 2, for an array of three axes."""
    return None if image_axis is None else whole("image_axis", image_axis, -3, 2) % 3


def read_whole(path: Path, shape: Sequence[int], load: Callable[[], Any]) -> Reader:
    """The reader of a format that gives all its images at once."""
    within_limit(path, shape)

    def read(indices: Sequence[int]) -> Iterator[Any]:
        images = load().reshape(shape)
        return (images[index] for index in indices)

    return read


def recorded(down: float | None, across: float | None) -> Spacing:
    """A pixel size, to the seven digits that all formats keep; None unless both are lengths."""
    if not (down and across and math.isfinite(down * across)):
        return None
    return float(f"{abs(down):.7g}"), float(f"{abs(across):.7g}")


def unit_vectors(*vectors: Any) -> Array | None:
    """The vectors, in three dimensions and of unit length; None unless all have a direction."""
    if any(vector is None for vector in vectors):
        return None
    rows = np.array([[*vector, 0, 0][:3] for vector in vectors], dtype=float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / lengths if np.all((lengths > 0) & (lengths < np.inf)) else None


def stack_shape(path: Path, shape: Sequence[int]) -> tuple[int, ...]:
    """`shape` as [image, row, col], without its axes of length 1."""
    kept = tuple(int(side) for side in shape if side != 1)
    if len(kept) not in (2, 3) or min(kept) < 1:
        raise InputError(
            f"{path} has shape {tuple(map(int, shape))}, but must be one image or a stack of "
            "them, with two or three axes"
        )
    within_limit(path, kept[-2:])
    if len(kept) == 3 and kept[0] > _MAX_IMAGES:
        raise InputError(f"{path} claims {kept[0]:,} images, over the limit of 2²⁴ in one file")
    return (1, *kept)[-3:]


def within_limit(name: object, shape: Sequence[int]) -> None:
    """Refuse to hold an array of `shape` in memory if it is too large."""
    if math.prod(shape) > MAX_PIXELS:
        raise InputError(
            f"{name} has shape {shape}, over the limit of 2³¹ pixels in memory; "
            "split it into several files, or cut out smaller regions"
        )


def grey(path: Path, samples: Any) -> Any:
    """One value a pixel from [..., sample]. Grey is often saved as three colours and an opacity."""
    count = samples.shape[-1]
    if count > 1 and (count not in (3, 4) or np.any(samples[..., 1:3] != samples[..., :1])):
        raise not_grey(path)
    return samples[..., 0]


def not_grey(path: Path) -> InputError:
    """The error for a file with several values a pixel."""
    return InputError(
        f"{path} holds colours, vectors or complex values; save one real grey value a pixel"
    )


def _along(path: Path, shape: tuple[int, ...], read: Reader, axis: int) -> Reader:
    moved = (shape[axis], *shape[:axis], *shape[axis + 1 :])
    return read_whole(path, moved, lambda: np.moveaxis(np.stack([*read(range(shape[0]))]), axis, 0))
