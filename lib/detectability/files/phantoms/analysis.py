"""From a series and its layout to the NPS, the TTFs and d′."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError, finite, positive
from ...typed import one_line
from ..images.matching import oriented, require_alike
from ..images.opening import open_stack
from ..images.regions import cut_regions
from ..images.stack import Stack
from . import settings
from .headers import protocol
from .layout import read_layout
from .measuring import Measurer
from .placing import Place, placed
from .results import PhantomStudy
from .task import PhantomTask


def measure_phantom(
    series: str | Path,
    layout: str | Path,
    task: PhantomTask | None = None,
    repeat: str | Path | None = None,
    pixel: float | None = None,
    image_axis: int | None = None,
) -> PhantomStudy:
    """Measure a phantom as `detectability phantom` does. A region that is unsound is an error.

    Args:
        series: A folder, a zip or a file of slices.
        layout: The table of the phantom's regions.
        task: The lesions and the observer. By default, `PhantomTask()`.
        repeat: A second scan with the same settings, for the noise from differences.
        pixel: A pixel's width in mm, in place of what the files record.
        image_axis: The axis that counts the slices, as in `read_images`.

    Returns:
        The `uniforms`, each with its `noise`; the `rods`, each with its `edge` and its `snrs` by
        diameter; the `inserts`; and the `settings` and `notes`, in words.
    """
    stack = open_stack(series, image_axis)
    return _measure(stack, layout, task or PhantomTask(), repeat, pixel, image_axis)


def _measure(
    stack: Stack,
    layout: str | Path,
    task: PhantomTask,
    repeat: str | Path | None,
    pixel: float | None,
    image_axis: int | None,
) -> PhantomStudy:
    rows, unread = read_layout(layout)
    size = _pixel(stack, pixel)
    places = [placed(row, stack, size) for row in rows]
    squares, rod_places, insert_places = (
        [place for place in places if place.row.kind == kind] for kind in ("noise", "rod", "insert")
    )
    pixels, means = _cut(stack, places)
    second = None if repeat is None else _repeat(stack, open_stack(repeat, image_axis))
    repeats = _cut(second, squares)[0] if second else None
    measurer = Measurer(stack, size, task, pixels, repeats, squares)
    uniforms = [measurer.uniform(place) for place in squares]
    rods, inserts = measurer.rods_and_inserts(rod_places, insert_places)

    used = stack.taking(sorted({number for place in places for number in place.slices}))
    chosen = settings.files_read(stack, size, layout, unread, second) | protocol(used.paths)
    chosen |= settings.methods(uniforms, rods, inserts, task, second is not None)
    return PhantomStudy(
        uniforms=uniforms,
        rods=rods,
        inserts=inserts,
        diameter=float(task.diameter),
        threshold=task.threshold,
        level=task.level,
        pixel=size,
        units=one_line(stack.units or ""),
        settings=chosen,
        notes=list(dict.fromkeys(measurer.notes)),
        means=means,
        paths=[*stack.inputs, *(second.inputs if second else []), Path(layout)],
    )


def measure_series(
    first: tuple[Any, Any, Any],
    second: tuple[Any, Any, Any],
    task: PhantomTask,
    pixel: float | None,
    image_axis: int | None,
) -> list[PhantomStudy]:
    """Measure one or two series, each given as its path, its layout and its repeat, or None."""
    (series, layout, repeat), (series_b, layout_b, repeat_b) = first, second
    if series_b is None and (layout_b or repeat_b):
        raise InputError("`layout_b` and `repeat_b` need a second series, `series_b`")
    if series_b is not None and (repeat is None) != (repeat_b is None):
        raise InputError("give both `repeat` and `repeat_b` or neither, so that like meets like")
    stack = open_stack(series, image_axis)
    found = [_measure(stack, layout, task, repeat, pixel, image_axis)]
    if series_b is not None:
        other, change = open_stack(series_b, image_axis), ""
        if not layout_b:  # In a mirror image, one rod may well lie in another's place.
            other, change = oriented(other, stack)
        found.append(_measure(other, layout_b or layout, task, repeat_b, pixel, image_axis))
        if change:
            found[1].settings["images"] += f"; {change}, to match the first series"
        if all(units := [one.units for one in found]) and len(set(units)) > 1:
            raise InputError(f"the two series have unlike units, {' and '.join(units)}")
    return found


def _cut(stack: Stack, places: Sequence[Place]) -> tuple[dict[Place, Array], dict[Any, Array]]:
    """Each place's pixels [slice, row, col], and the whole mean image of each set of slices."""
    cut = cut_regions(stack, [place.request for place in places])
    pixels = {
        place: finite(f"{place.row.where}: the pixels of {stack.source}", cut.pixels[place.request])
        for place in places
    }
    return pixels, {numbers: mean.pixels for numbers, mean in cut.means.items()}


def _pixel(stack: Stack, given: float | None) -> float:
    if given is not None:
        return positive("pixel", given)
    if stack.spacing is None:
        trouble = stack.spacing_doubt or "records no pixel size"
        raise InputError(f"{stack.source} {trouble}; give it in mm, as `pixel=0.5`")
    down, across = stack.spacing
    if not np.isclose(down, across, rtol=1e-3):
        raise InputError(
            f"{stack.source} has pixels of {down:g} by {across:g} mm; they must be square"
        )
    return down


def _repeat(stack: Stack, second: Stack) -> Stack:
    second = oriented(second, stack)[0]
    require_alike(stack, second)
    if len(second.slices) != len(stack.slices):
        raise InputError(
            f"{stack.source} has {len(stack.slices)} slices, but its repeat {second.source} has "
            f"{len(second.slices)}"
        )
    return second
