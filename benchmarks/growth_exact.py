"""The exact route on ever finer grids over one field of view."""

from collections.abc import Iterator
from functools import partial

from detectability import tomography

from .report import Row, growth, verdict
from .spect import BANDS, POINT, with_operator
from .timing import timed

MOST_BYTES = 4e9


def at_one_beta(given: tuple[tomography.Scan, float]) -> float:
    scan, curvature = given
    return tomography.exact_snr(scan, POINT, BANDS, curvature)


def rows() -> Iterator[Row]:
    for side in (64, 128, 256):
        timing = timed(at_one_beta, partial(with_operator, side=side), repeats=0)
        work = verdict("Exact SNR at β = F_jj, within 4 GB", timing.memory_with_setup <= MOST_BYTES)
        yield growth(work, f"{side} × {side}", timing)
