"""TIFF, with ImageJ's and OME's descriptions, through tifffile."""

import logging
import math
import operator
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...errors import InputError
from ..reading import damaged, naming_damage, needed_for
from .matching import joined
from .stack import MILLIMETRES, Axis, Stack, Turn, grey, not_grey, stack_shape, volume, within_limit

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # What matters, we raise.

_PLACEHOLDER_DPI = (1, 72, 96)  # What programs write when they know no pixel size.
_MAX_CHANNELS = 4
_ORIENTATIONS = {
    **{2: Turn(cols=True), 3: Turn(rows=True, cols=True), 4: Turn(rows=True), 5: Turn(True)},
    **{6: Turn(True, cols=True), 7: Turn(True, True, True), 8: Turn(True, rows=True)},
}


def open_tiff(path: Path, image_axis: int | None) -> Stack:
    """One page or many, turned as the orientation tag says that they are to be shown."""
    with naming_damage(path), _opened(path) as file:
        _require_whole(path, file)
        full = [n for n, series in enumerate(file.series) if not series.keyframe.is_reduced]
        return joined(str(path), [_series(path, file, n, image_axis) for n in full or [0]])


def holds_channels(path: Path) -> bool:
    """Whether a file's few images are a microscope's channels.

    Many are not: tifffile calls any stack's first axis that, unless it is told otherwise.
    """
    with _opened(path) as file:
        series = file.series[0]
        sizes = dict(zip(series.axes, series.shape, strict=True))
        return 1 < sizes.get("C", 1) <= _MAX_CHANNELS


def _opened(path: Path) -> Any:
    # Each file of an OME set is read as itself, and the folder joins them.
    return needed_for(path, "tifffile").TiffFile(path, _multifile=False)


def _require_whole(path: Path, file: Any) -> None:
    """Of a file that is cut short, tifffile gives the pages before the cut, or pads with zeros."""
    count, width = len(file.pages), file.tiff.offsetsize
    file.filehandle.seek(file.pages.next_page_offset)
    if not count or file.filehandle.read(width) != bytes(width):
        raise damaged(path, f"it breaks off after {count} page(s)")
    claimed = (file.imagej_metadata or {}).get("images", 1)
    if claimed > count and file.series[0].kind != "imagej":
        raise damaged(path, f"it has {count} of its {claimed} images")
    for series in file.series:
        ends = [_end_of(page) for page in series if page is not None]
        if series.is_truncated and series.dataoffset:  # One page stands for all of the images.
            ends.append(series.dataoffset + series.nbytes)
        if max(ends, default=0) > file.filehandle.size:
            raise damaged(path, f"{file.filehandle.size:,} bytes, not {max(ends):,}")


def _end_of(page: Any) -> int:
    """The byte after the last of a page's strips or tiles."""
    return max(map(operator.add, page.dataoffsets, page.databytecounts), default=0)


def _series(path: Path, file: Any, number: int, image_axis: int | None) -> Stack:
    series = file.series[number]
    page = series.keyframe
    if page.dtype is None or page.dtype.kind == "c":
        raise not_grey(path)
    leading = [(a, n) for a, n in zip(series.axes, series.shape, strict=True) if a not in "YXS"]
    leading = [(a, n) for a, n in leading if n > 1]
    names = {a for a, _ in leading}
    if len(leading) > 1 and "C" in names:
        raise InputError(f"{path} holds {dict(leading)['C']} channels; save each on its own")
    if len(leading) > 1 and names != {"Z", "T"}:
        stack_shape(path, series.shape)
    # tifffile saves a stack of three or four images as the planes of one coloured image.
    planes = series.axes == "SYX" and file.is_shaped and not _is_grey(page.asarray())
    count = series.shape[0] if planes else math.prod(n for _, n in leading)
    # Of OME's planes, those in other files have no page here.
    paged = not series.is_truncated and not planes
    held = [i for i, one in enumerate(series) if one is not None] if paged else []
    count = len(held) * page.imagedepth if held else count
    if len(held) != count:
        within_limit(path, series.shape)

    def read(indices: Sequence[int]) -> Iterator[Any]:
        with naming_damage(path), _opened(path) as file:
            series = file.series[number]
            if planes:
                yield from series.asarray()[list(indices)]
                return
            whole = None if len(held) == count else series.asarray()
            for index in indices:
                if whole is None:
                    yield _grey(path, series.keyframe, series[held[index]].asarray())
                else:
                    yield _grey(path, series.keyframe, whole.reshape(count, -1)[index])

    across, down = _steps(file, page)
    axes = [Axis(count), Axis(page.imagelength, down), Axis(page.imagewidth, across)]
    stack = volume(path, axes, read, image_axis)
    return stack.turned(_ORIENTATIONS.get(page.tags.valueof("Orientation"), Turn()))


def _is_grey(planes: Any) -> bool:
    return len(planes) > 2 and bool(np.all(planes[1:3] == planes[0]))


def _grey(path: Path, page: Any, values: Any) -> Any:
    planes, _, rows, cols, _ = page.shaped
    samples = np.moveaxis(values.reshape(planes, rows, cols, -1), 0, -1).reshape(rows, cols, -1)
    if page.photometric == 3 and not page.parent.is_imagej:  # ImageJ's palette is for display.
        samples = page.colormap.T[samples[..., 0]]
    with_opacity = samples.shape[-1] == 2 and page.extrasamples[0] > 0
    return samples[..., 0] if with_opacity else grey(path, samples)


def _steps(file: Any, page: Any) -> list[float]:
    """The pixel's width and height in mm; 0 if not recorded."""
    if file.is_ome:
        pixels: Any = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        if pixels is not None and pixels.get("PhysicalSizeX"):
            return [
                float(pixels.get(key, 0)) * MILLIMETRES.get(pixels.get(f"{key}Unit", "µm"), 0)
                for key in ("PhysicalSizeX", "PhysicalSizeY")
            ]
    unit = {2: 25.4, 3: 10.0, 4: 1.0, 5: 1e-3}.get(page.resolutionunit, 0)
    named = str((file.imagej_metadata or {}).get("unit")).lower()
    unit = MILLIMETRES.get(named, unit)
    if "XResolution" not in page.tags or not all(page.resolution):
        return [0, 0]
    placeholder = any(
        math.isclose(page.resolution[0] * 25.4, unit * n, rel_tol=1e-3) for n in _PLACEHOLDER_DPI
    )
    return [0, 0] if placeholder else [unit / dots for dots in page.resolution]
