"""An SNR with its interval from ever more regions."""

from functools import partial

from detectability import channels

from .interval import estimate, new_stacks
from .report import Row, growth
from .timing import timed


def rows() -> list[Row]:
    call = partial(estimate, channels.dense_dog())
    return [
        growth(
            "An SNR and its interval, regions of 64 × 64",
            f"{count:,} + {count:,}",
            timed(call, partial(new_stacks, count=count), repeats=3).without_setup(),
        )
        for count in (200, 1000, 10_000)
    ]
