"""MetaImage: a .mha file, or a .mhd header with one data file, a list or a pattern of them.

Its own library, in ITK, fills a short file with whatever memory held, and prints past Python.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..reading import damaged, header_text, naming_damage
from .raw import data_files, raw_reader
from .stack import MILLIMETRES, Axis, Stack, grey, read_whole, stack_shape, volume

_TYPES = {
    **{"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8", "FLOAT": "f4"},
    **{"UCHAR": "u1", "USHORT": "u2", "UINT": "u4", "ULONG": "u4", "ULONG_LONG": "u8"},
    "DOUBLE": "f8",
}


def open_metaimage(path: Path, image_axis: int | None) -> Stack:
    """The header's last axis counts the images."""
    with naming_damage(path):
        fields, below, end = _header(path)

        def numbers(*keys: str) -> Any:
            found = next((fields[key] for key in keys if key in fields), None)
            return found and np.array(found.split(), dtype=float)

        def flag(*keys: str, default: str = "False") -> bool:
            return next((fields[key] for key in keys if key in fields), default)[0] in "Tt1"

        sides = [int(side) for side in numbers("DimSize")[: int(fields["NDims"])]]
        shape = (*stack_shape(path, sides[::-1]), int(fields.get("ElementNumberOfChannels", 1)))
        order = ">" if flag("BinaryDataByteOrderMSB", "ElementByteOrderMSB") else "<"
        dtype = order + _TYPES[fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")]
        entry, skip = fields["ElementDataFile"], int(fields.get("HeaderSize", 0))
        parts = [(path, skip or end)]
        if entry.upper() != "LOCAL":
            parts = [(file, skip) for file in data_files(path, entry, below, sides[::-1])]
        text = not flag("BinaryData", default="True")
        if text or flag("CompressedData"):
            stored = read_whole(path, shape, lambda: _unpacked(parts, dtype, shape, text))
        else:
            stored = raw_reader(parts, dtype, shape)
        unit = MILLIMETRES.get(fields.get("DistanceUnits", "").lower())
        steps = numbers("ElementSpacing", "ElementSize")
        if steps is not None:
            steps *= unit or 1
        matrix = numbers("TransformMatrix", "Orientation", "Rotation")
        rows = None if matrix is None else matrix.reshape(len(sides), -1)
        axes = [
            Axis(side, None if steps is None else steps[i], None if rows is None else rows[i])
            for i, side in enumerate(sides)
        ]
        origin = numbers("Offset", "Position", "Origin")

    def read(indices: Sequence[int]) -> Iterator[Any]:
        return (grey(path, image) for image in stored(indices))

    origin = np.zeros(3) if origin is None else np.r_[origin, 0, 0][:3] * (unit or 1)
    return volume(path, axes[::-1], read, image_axis, origin, states_unit=bool(unit))


def _header(path: Path) -> tuple[dict[str, str], list[str], int]:
    """The fields, the lines of any list of files, and the byte at which the header ends."""
    fields = {}
    with path.open("rb") as stream:
        for line in stream:
            key, _, value = map(str.strip, header_text(line).lstrip("\ufeff").partition("="))
            fields[key] = value
            if key == "ElementDataFile":
                end = stream.tell()
                return fields, [*map(header_text, stream)] if value[:4] == "LIST" else [], end
    raise damaged(path, "its header names no ElementDataFile")


def _unpacked(parts: list[tuple[Path, int]], dtype: str, shape: Sequence[int], text: bool) -> Any:
    size, pieces = math.prod(shape) // len(parts), []
    for path, offset in parts:
        with naming_damage(path):
            data = path.read_bytes()[max(offset, 0) :]
            if text:
                pieces.append(np.array(data.split()[:size], dtype=float).reshape(size))
            else:
                unpack = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
                data = unpack(data, size * np.dtype(dtype).itemsize + 1)
                pieces.append(np.frombuffer(data, dtype, size))
    return np.concatenate(pieces)
