"""The NPS, TTFs and d′ of a phantom's series, against reading it."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
from scipy import special

from detectability import Grid, files

from .report import Row, agreed, comparison, percent
from .timing import Timing, timed

GRID, SLICES, BLUR = Grid((512, 512), 0.77), 50, 0.57
RODS = {(293, 304): 870, (254, 200): 260, (224, 307): 70, (200, 243): -980, (311, 238): 120}
LAYOUT = (
    "name,kind,slices,row,col,diameter_mm\n"
    "uniform,noise,7 to 22,256,174,49\nbeside,noise,28 to 42,140,308,49\n"
) + "".join(f"{value},rod,28 to 42,{row},{col},25\n" for (row, col), value in RODS.items())


def save_series(folder: Path) -> None:
    """A series of the size of a Mercury phantom's, with the header of pydicom's example."""
    rng, header = np.random.default_rng(0), pydicom.examples.ct
    rods = sum(value * special.ndtr((12.5 - GRID.radius(at)) / BLUR) for at, value in RODS.items())
    header.PixelSpacing = [GRID.pixel] * 2
    for depth in range(SLICES):
        image = rng.normal(1100, 10, GRID.shape) + rods * (depth > 25)
        header.set_pixel_data(image.round().astype("u2"), "MONOCHROME2", 12)
        header.ImagePositionPatient = [0, 0, depth]
        header.save_as(folder / f"{depth}.dcm")


def rows() -> list[Row]:
    work = f"NPS, {len(RODS)} TTFs and their d′, from {SLICES} DICOM slices of 512 × 512"
    with tempfile.TemporaryDirectory() as folder:
        series, layout = Path(folder, "series"), Path(folder, "layout.csv")
        series.mkdir()
        save_series(series)
        layout.write_text(LAYOUT)
        ours = timed(lambda _: files.measure_phantom(series, layout), int, 3).without_setup()
        reading = timed(lambda _: files.read_images(series), int, 3)
    f50 = np.sqrt(np.log(2) / 2) / (np.pi * BLUR)
    gap = agreed(work, abs(ours.answer.rods[0].edge.f50 / f50 - 1), 0.03)
    against_reading = comparison(
        work, ours, "reading them", reading, 1 / 10, f"{percent(gap)} in TTF50"
    )
    return [against_reading, growth()]


def growth() -> Row:
    """The time of a phantom with ten times the slices, every one of which is used."""
    work = f"A phantom of {10 * SLICES} slices of 160 × 160"
    grid, rng = Grid((160, 160), GRID.pixel), np.random.default_rng(0)
    rod = 300 * special.ndtr((12.5 - grid.radius((120, 120))) / BLUR)
    with tempfile.TemporaryDirectory() as folder:
        layout = Path(folder, "layout.csv")
        layout.write_text(
            "name,kind,slices,row,col,diameter_mm\nwater,noise,all,45,45,49\nrod,rod,all,120,120,25"
        )

        def measure(count: int) -> Timing:
            series = Path(folder, f"{count}.npy")
            np.save(series, (rod + rng.normal(0, 10, (count, *grid.shape))).astype("f4"))
            return timed(lambda _: files.measure_phantom(series, layout, pixel=grid.pixel), int, 3)

        short, long = measure(SLICES), measure(10 * SLICES)
    gap = agreed(work, abs(long.answer.uniforms[0].noise.sd / 10 - 1), 0.01)
    baseline = f"one of {SLICES}"
    return comparison(work, long.without_setup(), baseline, short, 1 / 15, f"{percent(gap)} in sd")
