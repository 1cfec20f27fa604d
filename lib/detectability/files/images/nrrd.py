"""NRRD, through pynrrd."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..reading import damaged, header_text, naming_damage, needed_for
from .raw import data_files
from .stack import MILLIMETRES, Axis, Stack, grey, read_whole, stack_shape, volume

_DOMAIN = ("domain", "space", "time", "list", "???", "none")
_TO_PATIENT = {
    **dict.fromkeys(["ras", "rast", "right-anterior-superior"], (-1, -1, 1)),
    **dict.fromkeys(["las", "last", "left-anterior-superior"], (1, -1, 1)),
}


def open_nrrd(path: Path, image_axis: int | None) -> Stack:
    """The images lie along an axis of the kind `list`, or else along the header's last."""
    nrrd = needed_for(path, "nrrd")
    with naming_damage(path):
        lines, entry, below, end = _header_lines(path)
        header = nrrd.read_header(lines)
        if header["encoding"] == "hex":
            raise InputError(f"{path} is encoded as hex, which is not read; save it raw or gzip")
        sizes = [int(size) for size in header["sizes"]]
        kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
        samples = [i for i, kind in enumerate(kinds) if kind not in _DOMAIN]
        order = [i for i in reversed(range(len(sizes))) if i not in samples]
        order.sort(key=lambda i: kinds[i] != "list")
        shape = stack_shape(path, [sizes[i] for i in order])
        files = data_files(path, entry, below, sizes[::-1]) if entry else [path]
        axes, origin, states_unit = _geometry(header)

    def load() -> Any:
        part = header | {"dimension": 1, "sizes": np.array([np.prod(sizes) // len(files)])}
        pieces = []
        for file in files:
            with naming_damage(file), file.open("rb") as stream:
                stream.seek(0 if entry else end)
                pieces.append(nrrd.read_data(part, stream))
        stored = (np.concatenate(pieces) if pieces[1:] else pieces[0]).reshape(sizes, order="F")
        return grey(path, stored.transpose(*order, *samples).reshape(*shape, -1))

    read, units = read_whole(path, shape, load), header.get("sample units", "").strip('"') or None
    return volume(path, [axes[i] for i in order], read, image_axis, origin, units, states_unit)


def _header_lines(path: Path) -> tuple[list[str], str | None, list[str], int]:
    """The lines for pynrrd; the entry for data files and the lines below it; the header's length.

    pynrrd knows no lists of files, stumbles on spaces in a vector, and from bytes reads µm as m.
    """
    lines, entry, below = [], None, []
    with path.open("rb") as stream:
        for raw in stream:
            if not (line := header_text(raw).strip()):
                break
            if entry and entry.startswith("LIST"):
                below.append(line)
            elif named := re.match(r"data ?file: *(.*)", line):
                entry = named[1]
            elif ":=" not in line:  # Those are the writer's own notes.
                lines.append(re.sub(r"(?<=[(,]) +| +(?=[,)])", "", line))
        if not lines:
            raise damaged(path, "it has no header")
        return lines, entry, below, stream.tell()


def _geometry(header: dict[str, Any]) -> tuple[list[Axis], Any, bool]:
    """The axes, fastest first; the origin; and whether any unit of length is stated."""
    count = len(header["sizes"])
    signs = np.array(_TO_PATIENT.get(header.get("space", "").lower().removesuffix("-time"), 1))
    if "space directions" not in header:
        units = [MILLIMETRES.get(unit) for unit in header.get("units", [""] * count)]
        steps = zip(header["sizes"], header.get("spacings", [0] * count), units, strict=True)
        return [Axis(int(n), step * (unit or 1)) for n, step, unit in steps], None, any(units)
    units = [MILLIMETRES.get(unit) for unit in header.get("space units", [])[:3]]
    scale = signs * np.array([unit or 1 for unit in [*units, None, None, None][:3]])

    def in_patient(vector: Any) -> Any:
        return np.r_[np.nan if vector is None else vector, 0, 0][:3] * scale

    vectors = map(in_patient, header["space directions"])
    pairs = zip(header["sizes"], vectors, strict=True)
    axes = [Axis(int(n), float(np.linalg.norm(vector)), vector) for n, vector in pairs]
    return axes, in_patient(header.get("space origin", 0)), any(units)
