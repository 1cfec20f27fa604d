"""Pixels in bare data files, which a header of text names and describes."""

import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ...errors import InputError
from ..reading import damaged, header_text, naming_damage
from .stack import Reader


def data_file(header: Path, name: str) -> Path:
    """The file that `header` names. A path from another computer leads to the file beside it."""
    for path in (header.parent / name, header.parent / PureWindowsPath(name).name):
        if path.is_file():
            return path
    beside = PureWindowsPath(name).name.casefold()  # On Windows, its letter case did not matter.
    # A file's name may be in Latin-1 as well, so it is decoded in the same way as the header.
    names = {path: header_text(os.fsencode(path.name)) for path in header.parent.iterdir()}
    if len(alike := [path for path in names if names[path].casefold() == beside]) == 1:
        return alike[0]
    raise InputError(f"{header.parent / name} is missing, and {header.name} needs it")


def data_files(header: Path, entry: str, below: Sequence[str], sides: Sequence[int]) -> list[Path]:
    """The files of an `entry` of MetaImage or NRRD, whose `sides` are given slowest first.

    It is one name, or LIST for the lines `below`, or a pattern with its first, last and step.
    """
    if re.fullmatch(r"LIST(\s+\dD?)?", entry):
        names = [line.strip() for line in below if line.strip()]
    elif re.search(r"%\d*[di]", entry) and not (header.parent / entry).is_file():
        pattern, *numbers = re.split(r"\s+(?=-?\d+(?:\s+-?\d+)*$)", entry)
        first = int(numbers[0]) if numbers else 1
        last = int(numbers[1]) if len(numbers) > 1 else first + sides[0] - 1
        step = int(numbers[2]) if len(numbers) > 2 else 1
        names = [pattern % n for n in range(first, last + np.sign(step), step)[: sides[0]]]
    else:
        return [data_file(header, entry)]
    if len(names) < sides[0]:
        raise damaged(header, f"it names {len(names)} file(s) for {sides[0]} image(s)")
    counts = [n for n in itertools.accumulate(sides, np.multiply) if n <= len(names)]
    return [data_file(header, name) for name in names[: max(counts)]]


def raw_reader(parts: Sequence[tuple[Path, int]], dtype: Any, shape: Sequence[int]) -> Reader:
    """Images of `shape` [image, ...], shared equally among `parts`: each a file and an offset.

    An offset of −1 means that the pixels end the file.
    """
    each, size = shape[0] // len(parts), math.prod(shape[1:])
    length = size * np.dtype(dtype).itemsize
    starts = []
    for path, offset in parts:
        held, wanted = path.stat().st_size, max(offset, 0) + each * length
        if held < wanted:
            raise damaged(path, f"{held:,} bytes, not {wanted:,}")
        starts.append(held - wanted if offset < 0 else offset)

    def read(indices: Sequence[int]) -> Iterator[Any]:
        for part, place in (divmod(index, each) for index in indices):
            path, start = parts[part][0], starts[part] + place * length
            with naming_damage(path):
                image = np.fromfile(path, dtype, size, offset=start).reshape(shape[1:])
            yield image

    return read
