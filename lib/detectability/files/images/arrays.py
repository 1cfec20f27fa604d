"""Stacks of images in NumPy and MATLAB files."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import InputError
from ..arrays import dense_shapes, read_arrays
from ..reading import naming_damage
from .stack import Axis, Stack, axis_of_three, stack_shape, volume

_BLOCK_PIXELS = 2**22
# Among four axes, that of the slices settles which counts the cases.
_CASE_AXES = {1: 0, 2: 3, 3: 0}
_MOST_COLOURS = 4


def open_array(path: Path, name: str | None, image_axis: int | None) -> Stack:
    """The array called `name`, or the only one. MATLAB counts images last, and NumPy first.

    An array of four axes holds volumes, and gives their slices one volume after another.
    """
    load, shape = _loader(path, name)
    sides = tuple(side for side in shape if side != 1)
    if len(sides) == 4:
        axis = _slice_axis(path, sides, image_axis)
        stack = _stack(path, load, sides, [_CASE_AXES[axis], axis])
        slices = [replace(one, volume=one.index // sides[axis]) for one in stack.slices]
    else:
        sides, given = stack_shape(path, shape), axis_of_three(image_axis)
        axis = 0 if sides[0] == 1 else _image_axis(path, sides, given)
        stack = _stack(path, load, sides, [axis])
        slices = stack.slices
    return replace(stack, slices=[replace(one, array=name) for one in slices])


def _loader(path: Path, name: str | None) -> tuple[Callable[[], Any], tuple[int, ...]]:
    """A function that loads the chosen array, and its shape."""
    mapped = path.suffix.lower() == ".npy"
    if mapped:
        dense_shapes(path)  # Refuses a pickle by name.
    key = "" if mapped else _chosen(path, name)

    def load() -> Any:
        with naming_damage(path):
            return np.load(path, mmap_mode="r") if mapped else read_arrays(path)[key]

    stored = load()
    if stored.dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {stored.dtype}; images must be real numbers")
    return load, stored.shape


def _stack(path: Path, load: Callable[[], Any], sides: Sequence[int], axes: list[int]) -> Stack:
    """The images of an array of these `sides`, counted along its `axes`, the slowest first."""
    counts = [sides[axis] for axis in axes]
    rows, cols = (side for axis, side in enumerate(sides) if axis not in axes)

    def read(indices: Sequence[int]) -> Iterator[Any]:
        # A .npy file is mapped anew for each block, so that what has been read leaves memory.
        mapped = path.suffix.lower() == ".npy"
        step = max(1, _BLOCK_PIXELS // (rows * cols)) if mapped else len(indices)
        for start in range(0, len(indices), step):
            images = np.moveaxis(load().reshape(sides), axes, range(len(axes)))
            places = np.unravel_index(indices[start : start + step], counts)
            yield from (images[place] for place in zip(*places, strict=True))

    return volume(path, [Axis(side) for side in (math.prod(counts), rows, cols)], read, 0)


def _chosen(path: Path, name: str | None) -> str:
    stacks = {
        key: array.shape
        for key, array in read_arrays(path).items()
        if not sparse.issparse(array) and np.squeeze(array).ndim >= 2
    }
    if name in stacks or (name is None and len(stacks) == 1):
        return name or next(iter(stacks))
    if not stacks:
        raise InputError(f"{path} holds no image: it has no dense array with two or more axes")
    listed = ", ".join(f"{key} {shape}" for key, shape in sorted(stacks.items()))
    trouble = "several arrays" if name is None else f"no images called {name!r}, only"
    raise InputError(f"{path} holds {trouble}: {listed}; choose one, as in {path}::{min(stacks)}")


def _slice_axis(path: Path, sides: tuple[int, ...], given: int | None) -> int:
    if given in (1, 2, 3, -1, -2, -3):
        return int(given) % 4
    usual = 2 if path.suffix.lower() == ".mat" else 1
    images = {axis: np.delete(sides, [axis, case]) for axis, case in _CASE_AXES.items()}
    square = [axis for axis, (rows, cols) in images.items() if rows == cols]
    if given is None and (usual in square or (not square and min(images[usual]) > _MOST_COLOURS)):
        return usual
    raise InputError(
        f"{path} has shape {sides}, with four axes. If it holds volumes, say which axis counts the "
        "slices: `image_axis=1` for [case, slice, row, col], 2 for [row, col, slice, case], or 3 "
        "for [case, row, col, slice]. If it holds colours, save one grey value a pixel"
    )


def _image_axis(path: Path, sides: tuple[int, ...], given: int | None) -> int:
    if given is not None:
        return given
    usual, other = (2, 0) if path.suffix.lower() == ".mat" else (0, 2)
    # NumPy stacks seldom count images last, so 40 images of 40 × 48 are believed.
    oblong = max(sides) / min(sides) > (1 if usual else 1.5)
    if sides[usual] == sides[1] and oblong:
        raise InputError(
            f"{path} has shape {sides}. Such files usually count images along axis {usual}, but "
            f"axis {other} would give square images; say which with `image_axis={other}` or {usual}"
        )
    return usual
