"""What was measured in a phantom."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array
from ...errors import InputError
from ...studies import FourierSnr, NoiseSpectrum, TransferFunction
from .placing import Place


class Range(NamedTuple):
    """An estimate, and the limits of its interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Uniform:
    """A noise region, and its own spectrum."""

    place: Place
    noise: NoiseSpectrum


@dataclass(frozen=True, eq=False)
class Rod:
    """A rod's `edge`, and the `snrs` of lesions of each diameter with the `lesion_contrast`.

    `at` is its centre in the whole image, and `noise` is that of the regions `noise_names`. A
    diameter for which the noise is not known is missing from `snrs`, and the study's notes say why.
    """

    place: Place
    at: tuple[float, float]
    edge: TransferFunction
    noise: NoiseSpectrum | None
    noise_names: list[str]
    lesion_contrast: float
    snrs: dict[float, FourierSnr]

    def least_contrast(self, diameter: float, threshold: float) -> Range:
        """A point of the contrast-detail curve: the contrast at which d′ is the `threshold`."""
        if diameter not in self.snrs:
            raise InputError(f"there is no d′ for a lesion {diameter:g} mm across; see the notes")
        found = self.snrs[diameter]
        scale = threshold * abs(self.lesion_contrast)
        return Range(scale / found.snr, scale / found.high, scale / found.low)


@dataclass(frozen=True, eq=False)
class Insert:
    """A low-contrast insert's measured `contrast`, and its `snr` with the blur of a `rod`.

    `at` is its centre in the whole image, and `diameter` is in mm. `snr` is None if the noise is
    not known. If the layout called it a rod, `reason` says why it has no TTF.
    """

    place: Place
    at: tuple[float, float]
    diameter: float
    contrast: Range
    snr: Range | None
    rod: str
    noise_names: list[str]
    reason: str | None


@dataclass(frozen=True, eq=False)
class PhantomStudy:
    """The result of `measure_phantom`. `paths` were read, and `means` are keyed by their slices."""

    uniforms: list[Uniform]
    rods: list[Rod]
    inserts: list[Insert]
    diameter: float
    threshold: float
    level: float
    pixel: float
    units: str
    settings: dict[str, str]
    notes: list[str]
    means: dict[tuple[int, ...], Array] = field(repr=False)
    paths: list[Path] = field(repr=False)

    @property
    def faintest(self) -> Rod:
        """The rod whose blur is most like that of a faint lesion."""
        return min(self.rods, key=lambda rod: abs(rod.edge.contrast))

    @property
    def proportion_correct(self) -> float:
        """In pairs of images, at the threshold."""
        return float(special.ndtr(self.threshold / np.sqrt(2)))

    def ratios_to(self, first: "PhantomStudy") -> dict[str, dict[float, Range]]:
        """This d′ over that of the `first`, for each rod and diameter that has one in both."""
        firsts = {rod.place.row.name: rod.snrs for rod in first.rods}
        ratios = {}
        for rod in self.rods:
            below = firsts.get(rod.place.row.name, {})
            if sizes := [size for size in rod.snrs if size in below]:
                ratios[rod.place.row.name] = {d: _ratio(rod.snrs[d], below[d]) for d in sizes}
        return ratios


def _ratio(above: FourierSnr, below: FourierSnr) -> Range:
    """Of independent estimates, whose half-widths on a log scale add as squares."""
    ratio = above.snr / below.snr
    factor = np.exp(np.hypot(np.log(above.high / above.snr), np.log(below.high / below.snr)))
    return Range(ratio, float(ratio / factor), float(ratio * factor))
