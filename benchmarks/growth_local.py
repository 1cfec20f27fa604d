"""The local route on ever finer grids over one field of view."""

from functools import partial

from detectability import tomography

from .report import Row, growth
from .spect import POINT, new_scan
from .sweep import by_route
from .timing import timed


def rows() -> list[Row]:
    call = partial(by_route, tomography.local_snr, POINT)
    return [
        growth(
            "Local SNR at 50 values of β",
            f"{side} × {side}",
            timed(call, partial(new_scan, side=side), repeats=1 if side > 128 else 3),
        )
        for side in (64, 128, 256, 512)
    ]
