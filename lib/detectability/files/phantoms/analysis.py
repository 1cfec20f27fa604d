"""From a series and its layout to the NPS, the TTFs and d′."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError, finite, positive
from ...objects import Disk
from ...studies import NoiseSpectrum, fourier_snr, noise_spectrum, transfer_function
from ...studies.fourier.inserts import insert_contrast
from ...typed import one_line
from ..images.matching import oriented, require_alike
from ..images.opening import open_stack
from ..images.regions import cut_regions
from ..images.stack import Stack
from ..reading import naming
from . import wording
from .headers import protocol
from .layout import read_layout
from .placing import Place, placed
from .results import Insert, PhantomStudy, Range, Rod, Uniform
from .task import PhantomTask

_AIR = -900.0  # HU
_REPEAT_ERROR = 0.1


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
        series: A folder or a file of slices.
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
    flat, round_, faint = (
        [place for place in places if place.row.kind == kind] for kind in ("noise", "rod", "insert")
    )
    pixels, means = _cut(stack, places)
    second = None if repeat is None else _repeat(stack, open_stack(repeat, image_axis))
    scan = _Scan(stack, size, task, pixels, _cut(second, flat)[0] if second else None, flat)
    uniforms = [scan.uniform(place) for place in flat]
    rods = [scan.rod(place) for place in round_]
    inserts = [
        scan.insert(place, min(rods, key=lambda rod: abs(rod.edge.contrast))) for place in faint
    ]

    used = stack.taking(sorted({number for place in places for number in place.slices}))
    settings = wording.files_read(stack, size, layout, unread, second) | protocol(used.paths)
    settings |= wording.methods(uniforms, rods, inserts, task, second is not None)
    notes = [] if second else wording.fit_warning(rods, inserts)
    paths = [*stack.paths, *(second.paths if second else []), Path(layout)]
    aims = float(task.diameter), task.threshold, task.level
    units = one_line(stack.units or "")
    return PhantomStudy(uniforms, rods, inserts, *aims, size, units, settings, notes, means, paths)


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


@dataclass(frozen=True)
class _Scan:
    """Each place's `pixels`, and for the `flat` places perhaps those of a repeat."""

    stack: Stack
    pixel: float
    task: PhantomTask
    pixels: dict[Place, Array]
    repeats: dict[Place, Array] | None
    flat: list[Place]

    def where(self, place: Place) -> str:
        return f"{place.row.where}, in {self.stack.source}"

    def spectrum(self, places: Sequence[Place]) -> NoiseSpectrum:
        repeats = (
            np.stack([self.repeats[place] for place in places], axis=1) if self.repeats else None
        )
        regions = np.stack([self.pixels[place] for place in places], axis=1)
        return noise_spectrum(regions, self.pixel, repeats)

    def uniform(self, place: Place) -> Uniform:
        with naming(self.where(place)):
            if self.pixels[place].mean() < _AIR and self.stack.units in ("HU", None):
                raise InputError("the region lies in air; move it into the phantom")
            # A difference of two scans would hide an edge, so the series is also taken alone.
            alone = noise_spectrum(self.pixels[place], self.pixel)
            found = self.spectrum([place]) if self.repeats else alone
            if abs(found.sd / alone.sd - 1) > _REPEAT_ERROR:
                raise InputError(
                    f"the noise is {alone.sd:.3g} in the series, but {found.sd:.3g} by its "
                    "difference from `repeat`, which must be a new scan with the same settings"
                )
        return Uniform(place, found)

    def noise_near(self, place: Place) -> tuple[NoiseSpectrum, list[str]]:
        """That of the region nearest along the phantom, pooled with any of its slices and size."""
        best = min(self.flat, key=lambda one: abs(np.mean(one.slices) - np.mean(place.slices)))
        alike = [one for one in self.flat if (one.slices, one.side) == (best.slices, best.side)]
        names = [one.row.name for one in alike]
        with naming(f"{self.where(best)}, pooled with {', '.join(names[1:])}"):
            return self.spectrum(alike), names

    def rod(self, place: Place) -> Rod:
        task = self.task
        noise, names = self.noise_near(place)
        with naming(self.where(place)):
            edge = transfer_function(
                self.pixels[place],
                place.region.at,
                place.row.diameter,
                self.pixel,
                not place.row.fixed,
                place.row.reach,
            )
        contrast, eye = task.contrast or edge.contrast, task.eye_filter()[0]
        snrs = {d: fourier_snr(Disk(d, contrast), edge, noise, eye, task.level) for d in task.sizes}
        row, col = (edge.at + np.array(place.region.start)).tolist()
        return Rod(place, (row, col), edge, noise, names, contrast, snrs)

    def insert(self, place: Place, rod: Rod) -> Insert:
        diameter, level = place.row.diameter, self.task.level
        noise, names = self.noise_near(place)
        with naming(self.where(place)):
            at = np.array(place.region.at)
            contrast, width = insert_contrast(
                self.pixels[place], at, diameter, self.pixel, rod.edge, level
            )
            lesion, eye = Disk(diameter, contrast), self.task.eye_filter()[0]
            found = fourier_snr(lesion, rod.edge, noise, eye, level)
        snr, by_contrast = found.snr, found.snr * width / abs(contrast)
        below, above = np.hypot([snr - found.low, found.high - snr], by_contrast).tolist()
        measured = Range(contrast, contrast - width, contrast + width)
        limits = Range(snr, max(snr - below, 0.0), snr + above)
        return Insert(place, measured, limits, rod.place.row.name, names)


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
        raise InputError(f"{stack.source} records no pixel size; give it in mm, as `pixel=0.5`")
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
