"""An SNR with its interval and its search for groups, against the bare product with channels."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from detectability import Grid, channels, objects, studies
from detectability.arrays import Array

from .report import Row, agreed, comparison, verdict
from .timing import timed

GRID = Grid((64, 64))
SETS = {
    "5 Laguerre-Gauss": channels.laguerre_gauss(5, width=8.0),
    "10 DOG": channels.dense_dog(),
    "40 Gabor": channels.gabor(),
}


def new_stacks(trial: int, count: int = 200) -> Array:
    """[class, image, row, col]: white noise, with a faint spot in the first class."""
    stacks = np.random.default_rng(trial).standard_normal((2, count, *GRID.shape))
    stacks[0] += objects.Gaussian(sigma=3.0, amplitude=0.3).image(GRID)
    return stacks


def estimate(channel_set: channels.ChannelSet, stacks: Array) -> studies.Estimate:
    return studies.estimate(stacks[0], stacks[1], channel_set)


def product(profiles: Array, stacks: Array) -> Array:
    return stacks.reshape(-1, GRID.size) @ profiles.reshape(-1, GRID.size).T


def plug_in(outputs: Array) -> float:
    present, absent = np.split(outputs, 2)
    delta, covariance = present.mean(0) - absent.mean(0), (np.cov(present.T) + np.cov(absent.T)) / 2
    return float(np.sqrt(delta @ np.linalg.solve(covariance, delta)))


def rows() -> Iterator[Row]:
    for name, channel_set in SETS.items():
        work = f"An SNR and its interval from 200 + 200 regions of 64 × 64, {name} channels"
        ours = timed(partial(estimate, channel_set), new_stacks, 25).without_setup()
        bare = timed(partial(product, channel_set.profiles(GRID)), new_stacks, 25)
        gap = agreed(work, abs(ours.answer.plug_in / plug_in(bare.answer) - 1), 1e-8)
        yield comparison(work, ours, "the bare product", bare, 1 / 30, f"{gap:.0e} of it")

    call = partial(estimate, channels.dense_dog())
    work = "The same from 10,000 + 10,000 regions, 10 DOG channels"
    many = timed(call, partial(new_stacks, count=10_000), 3).without_setup()
    few = timed(call, new_stacks, 25)
    exact = plug_in(product(channels.dense_dog().profiles(GRID), new_stacks(0, 10_000)))
    gap = agreed(work, abs(many.answer.plug_in / exact - 1), 1e-8)
    row = comparison(work, many, "200 + 200", few, 1 / 100, f"{gap:.0e} of the bare product's")
    yield row | {"Target": f"{row['Target']}; {verdict('1 GB', many.memory <= 1e9)}"}
