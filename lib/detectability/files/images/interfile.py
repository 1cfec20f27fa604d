"""Interfile, as SPECT and PET programs write it: version 3.3, and the dialects derived from it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..reading import MAX_TEXT_BYTES, damaged, first_bytes, header_text, naming_damage
from .raw import data_file, raw_reader
from .stack import Axis, Stack, stack_shape, volume

_KINDS = {
    **dict.fromkeys(["float", "shortfloat", "longfloat", "double"], "f"),
    **{"signedinteger": "i", "unsignedinteger": "u"},
}
_COUNTS = (
    *("matrix size [3]", "total number of images", "number of slices"),
    *("number of images/energy window", "number of projections"),
)
# The keys that count images of unlike kinds, and what to call those.
_UNLIKE = {
    "number of energy windows": "energy windows",
    "number of time windows": "gating windows",
    "number of images in time window": "gates",
    "number of frame groups": "groups of time frames, each with its own duration",
}
_SLOPES = "NUD/rescale slope", "data rescale slope", "image slope"
_INTERCEPTS = "NUD/rescale intercept", "data rescale offset", "image intercept"
_SIEMENS_PIXEL_SIZE = "scale factor (mm/pixel) [{}]"
_PRINTED_PRECISION = 1e-4  # Headers print their numbers to five digits or more.
_BLOCK_BYTES = 2048
_BYTE_ORDER = "imagedata byte order"


def is_interfile(start: bytes) -> bool:
    """Whether a file's first bytes are those of an Interfile header."""
    return bool(re.match(rb"(\xef\xbb\xbf)?(\s*;.*\n)*\s*!?\s*interfile", start, re.IGNORECASE))


def open_interfile(path: Path, image_axis: int | None) -> Stack:
    """Matrix axes 1, 2 and 3 are the columns, the rows and the images."""
    header = _Header.of(path)
    with naming_damage(path):
        for key in ("data compression", "data encode"):
            if header.text(key).lower() not in ("", "none"):
                raise InputError(f"{path} has {key} {header.text(key)}; export it without")
        for key, things in _UNLIKE.items():
            if header.number(key, default=1) > 1:
                raise InputError(f"{path} holds several {things}; export each on its own")
        frames = int(header.number("matrix size [4]", "number of time frames", default=1))
        count = header.number(*_COUNTS, default=1)
        if not header.text("matrix size [3]") and count > 1:  # Version 3.3 counts every image.
            frames = 1
        sides = [header.number(f"matrix size [{axis}]") for axis in (1, 2)] + [count, frames]
        names = "scaling factor (mm/pixel) [{}]", _SIEMENS_PIXEL_SIZE
        axes = [
            Axis(int(side), header.number(*(name.format(axis) for name in names), default=0))
            for axis, side in enumerate(sides, 1)
        ][::-1]
        shape = stack_shape(path, [axis.size for axis in axes])
        dtype = _number_type(header)
        data = data_file(path, header.text("name of data file", required=True))
        offsets = _offsets(header, frames)
        stored = raw_reader([(data, at) for at in offsets], dtype, shape)
        image_bytes = shape[1] * shape[2] * dtype.itemsize
        end = max(offsets) + shape[0] // len(offsets) * image_bytes
        if (held := data.stat().st_size) - end >= max(image_bytes, _BLOCK_BYTES):
            raise InputError(
                f"{data} holds {held:,} bytes, but {path.name} describes only {end:,}; correct its "
                "number format, bytes per pixel, data offset or number of images"
            )
        if not header.text(_BYTE_ORDER) and _looks_swapped(next(stored([shape[0] // 2]))):
            raise InputError(
                f"{path} gives no byte order, and its values make no sense in the standard's; "
                f"add the line '{_BYTE_ORDER} := LITTLEENDIAN'"
            )
        slopes, intercept, units = _scaling(header, frames)
        slopes = np.broadcast_to(slopes, shape[0])

    def read(indices: Sequence[int]) -> Iterator[Any]:
        for index, image in zip(indices, stored(indices), strict=True):
            yield image.astype(float) * slopes[index] + intercept

    return volume(path, axes, read, image_axis, units=units)


@dataclass(frozen=True)
class _Header:
    """Keys match whatever their case, spaces and marks. Static studies repeat some by the image."""

    path: Path
    values: dict[str, set[str]]

    @classmethod
    def of(cls, path: Path) -> "_Header":
        values: dict[str, set[str]] = {}
        for line in first_bytes(path, MAX_TEXT_BYTES).splitlines():
            key, _, value = header_text(line).partition(";")[0].partition(":=")
            if _plain(key) == "endofinterfile":
                return cls(path, values)
            if value.strip():
                values.setdefault(_plain(key), set()).add(value.strip())
        if _plain(_SIEMENS_PIXEL_SIZE.format(1)) in values:  # Siemens never writes that line.
            return cls(path, values)
        raise InputError(
            f"{path} seems truncated, and may have lost a scale factor; if it is whole, end it "
            "with the line '!END OF INTERFILE :='"
        )

    def text(self, *keys: str, required: bool = False) -> str:
        """The value of the first of `keys` that has one."""
        for key in keys:
            first, *others = sorted(self.values.get(_plain(key), [""]))
            if others:
                raise InputError(
                    f"{self.path} gives {key} as both {first} and {others[0]}; export images "
                    "of one kind"
                )
            if first:
                return first
        if required:
            raise damaged(self.path, f"its header gives no {keys[0]}")
        return ""

    def numbers(self, *keys: str, default: float | None = None) -> list[float]:
        """One number, or a list in braces."""
        text = self.text(*keys, required=default is None) or str(default)
        return [float(word) for word in text.strip("{ }").split(",")]

    def number(self, *keys: str, default: float | None = None) -> float:
        found = self.numbers(*keys, default=default)
        if len(found) > 1:
            raise InputError(f"{self.path} has a list for {keys[0]}, as sinograms do, not images")
        return found[0]


def _plain(words: str) -> str:
    return re.sub(r"[\s!%_]", "", words.lower())


def _number_type(header: _Header) -> Any:
    """The standard's defaults are unsigned integers, with the high byte first."""
    name = header.text("number format") or "unsigned integer"
    if _plain(name) not in _KINDS:
        raise InputError(f"{header.path} has the number format {name}; export integers or floats")
    stated = header.text(_BYTE_ORDER) or "BIGENDIAN"
    order = {"little": "<", "big": ">"}.get(re.sub("-?endian", "", _plain(stated)))
    if not order:
        raise InputError(
            f"{header.path} has the byte order {stated}, not LITTLEENDIAN or BIGENDIAN"
        )
    usual = {"shortfloat": 4, "longfloat": 8}.get(_plain(name))
    width = int(header.number("number of bytes per pixel", default=usual))
    return np.dtype(f"{order}{_KINDS[_plain(name)]}{width}")


def _looks_swapped(image: Any) -> bool:
    """Floats read from the wrong end take absurd sizes."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs([image, image.byteswap()], dtype=float)
    stated, other = np.mean((sizes != 0) & ~((sizes > 1e-30) & (sizes < 1e30)), axis=(1, 2))
    return bool(stated > 10 * other)


def _offsets(header: _Header, frames: int) -> list[int]:
    """Where each time frame starts, if each is given; otherwise where they all do."""
    key = "data offset in bytes"
    if frames > 1 and header.text(f"{key} [2]"):
        return [int(header.number(f"{key} [{i + 1}]", default=0)) for i in range(frames)]
    block = _BLOCK_BYTES * header.number("data starting block", default=0)
    return [int(header.number(key, f"{key} [1]", default=block))]


def _scaling(header: _Header, frames: int) -> tuple[Any, Any, str | None]:
    """The slopes, the intercept and the units."""
    units = header.text("quantification units")
    keys = list(_SLOPES)
    if re.fullmatch(r"[-+.\d]+([eE][-+]?\d+)?", units):  # Some programs write a slope here.
        keys.append("quantification units")
        units = ""
    by_frame = [
        header.numbers(f"image scaling factor [{i + 1}]", "image scaling factor", default=1)
        for i in range(frames)
    ]
    slopes = {"image scaling factor": np.ravel(by_frame)}
    slopes |= {key: np.array(header.numbers(key, default=1)) for key in keys}
    intercepts = {key: np.array(header.number(key, default=0)) for key in _INTERCEPTS}
    return _agreed(header, slopes, 1.0), _agreed(header, intercepts, 0.0), units or None


def _agreed(header: _Header, stated: dict[str, Any], neutral: float) -> Any:
    """The one value that several keys state. Programs repeat it, or leave the others `neutral`."""
    used = [key for key, value in stated.items() if np.any(value != neutral)]
    for key in used[1:]:
        if not np.allclose(stated[key], stated[used[0]], rtol=_PRINTED_PRECISION, atol=0):
            raise InputError(
                f"{header.path} gives one scale as its {used[0]} and another as its {key}; "
                "remove the line that does not apply"
            )
    return stated[used[0]] if used else neutral
