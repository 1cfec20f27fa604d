"""A reader study with its intervals, against sorting each reader's scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectability import studies

from .report import Row, agreed, comparison
from .timing import timed

READERS, CASES = 20, 5000


class Readings(NamedTuple):
    reader: NDArray
    modality: NDArray
    case: NDArray
    truth: NDArray
    score: NDArray


def new_readings(trial: int) -> Readings:
    reader, modality, case = np.indices((READERS, 2, CASES)).reshape(3, -1)
    truth = case % 2
    score = np.random.default_rng(trial).normal(truth * (1 + 0.2 * modality))
    return Readings(reader, modality, case, truth, score)


def difference(readings: Readings) -> float:
    return studies.reader_study(*readings).difference(0, 1).value


def sort_each(readings: Readings) -> list[NDArray]:
    """The order of each reader's scores, in one modality and then in the other."""
    return [
        np.argsort(readings.score[(readings.reader == reader) & (readings.modality == modality)])
        for modality, reader in np.ndindex(2, READERS)
    ]


def from_ranks(orders: list[NDArray]) -> float:
    """The difference of the mean AUCs, from the ranks of the diseased cases, which are the odd."""
    mean_ranks = [np.flatnonzero(order % 2).mean() for order in orders]
    first, second = np.reshape(mean_ranks, (2, READERS)).mean(axis=1)
    return float(second - first) / (CASES / 2)


def rows() -> list[Row]:
    work = f"A reader study of {READERS} readers, {CASES:,} cases and two modalities"
    ours = timed(difference, new_readings, 9).without_setup()
    sorting = timed(sort_each, new_readings, 9)
    gap = agreed(work, abs(ours.answer - from_ranks(sorting.answer)), 1e-10)
    return [comparison(work, ours, "sorting", sorting, 1 / 20, f"{gap:.0e} in AUC")]
