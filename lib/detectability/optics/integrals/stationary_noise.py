"""The parts of the covariance that are the same all over the sensor, computed in frequency.

Lengths are in pixels. Padded to twice the sensor's size, no pair of pixels wraps round, and a
stationary covariance is a list of eigenvalues, one for each coefficient of the DFT.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from ...arrays import Array
from ...errors import non_negatives
from ...grid import Grid
from ...objects import Background
from .light_spread import Spread

_FOLDS, _FOLD_NODES = 3, 17
_LOW_PANELS = np.array([0, 4**-5, 4**-4, 4**-3, 4**-2, 1 / 4, 1, 2.25, 3.5, 5, 6.5])
_BLOCK, _PAIRS = 12, 64


class _Axis(NamedTuple):
    """Quadrature nodes in frequency, and what each adds to each DFT bin, [bin, node]."""

    nodes: Array
    to_bins: Array


class Stationary:
    """The x-ray and background terms on one `grid`, for any spread and any channels."""

    def __init__(self, grid: Grid, background: Background | None, level: float) -> None:
        rows, cols = (2 * fft.next_fast_len(max(side, 16), real=True) for side in grid.shape)
        self._shape, self.padded = grid.shape, Grid((rows, cols))
        self._bands: list[tuple[_Axis, _Axis, Array]] = []
        if background is None:
            return

        def spectrum(down: Array, across: Array) -> Array:
            (ys, y), (xs, x) = (np.unique(np.abs(f), return_inverse=True) for f in (down, across))
            power = background.spectrum(np.hypot(ys[:, None], xs) / grid.pixel)
            return non_negatives("the background's spectrum", power)[y][:, x] / scale

        # The DFT's bins cannot resolve the lowest frequencies, where tissue has most of its
        # power, nor reach those above Nyquist's, which fold back. Each gets nodes of its own.
        scale = (grid.pixel * level) ** 2
        down, across = (f.ravel() for f in self.padded.frequencies(half=True))
        low = np.outer(_low_pass(down, rows), _low_pass(across, cols))
        self._middle = spectrum(down, across) * (1 - low)
        for axis in (_low_axis, _folded_axis):
            y, x = axis(rows, False), axis(cols, True)
            power = spectrum(y.nodes, x.nodes)
            if axis is _folded_axis:
                unfolded = slice(_FOLDS * _FOLD_NODES, (_FOLDS + 1) * _FOLD_NODES)
                power[unfolded, unfolded] = 0
            self._bands.append((y, x, power))

    def eigenvalues(self, spread: Spread) -> list[Array]:
        """Those of ∫ ⟨pᵢ pⱼ⟩ dR and of the background term, for p of unit sum and a mean of 1."""
        down, across = (min(2 * spread.reach, side - 1) for side in self._shape)
        lags = np.zeros(self.padded.shape)
        lags[np.ogrid[-down : down + 1, -across : across + 1]] = spread.pairs(down, across)
        xray = fft.rfft2(lags).real
        if not self._bands:
            return [xray, np.zeros_like(xray)]
        bins = (f.ravel() for f in self.padded.frequencies(half=True))
        background = self._middle * spread.transfer(*bins)
        for y, x, power in self._bands:
            background += y.to_bins @ (power * spread.transfer(y.nodes, x.nodes)) @ x.to_bins.T
        return [xray, background]

    def products(self, profiles: Array, eigenvalues: list[Array]) -> Array:
        """CᵀKC for each K, [K, channel, channel], by Parseval's theorem."""
        (rows, cols), count = self.padded.shape, len(profiles)
        halves = fft.rfft(profiles, cols).transpose(0, 2, 1)
        shares = self.padded.multiplicity() / self.padded.size
        totals = np.zeros((len(eigenvalues), count, count))
        # A few columns of the DFT at a time stay in the processor's cache.
        for start in range(0, cols // 2 + 1, _BLOCK):
            block = slice(start, start + _BLOCK)
            parts = fft.fft(halves[:, block], rows).reshape(count, -1).view(float)
            for total, values in zip(totals, eigenvalues, strict=True):
                weights = np.repeat((values[:, block] * shares[:, block]).T, 2)
                total += (parts * weights) @ parts.T
        return (totals + totals.transpose(0, 2, 1)) / 2

    def factored_products(self, down: Array, across: Array, eigenvalues: list[Array]) -> Array:
        """`products` for the profiles `down.mT @ across`, which need no two-dimensional DFT."""
        (rows, cols), (count, terms) = self.padded.shape, down.shape[:2]
        y = fft.rfft(down, rows).reshape(count * terms, -1)
        y *= np.sqrt(Grid((1, rows)).multiplicity() / 2)
        x = fft.rfft(across, cols).reshape(count * terms, -1)
        x *= np.sqrt(self.padded.multiplicity() / self.padded.size)
        # Opposite frequencies down the image have conjugate factors, so half of them will do.
        values = np.array(eigenvalues)
        plus, minus = values[:, : rows // 2 + 1], values[:, -np.arange(rows // 2 + 1)]
        even, odd = plus + minus, plus - minus
        totals = np.empty((len(values), len(y), len(y)))
        pairs = np.array(np.triu_indices(len(y)))
        for i, j in np.array_split(pairs, 1 + pairs.shape[1] // _PAIRS, axis=1):
            left, right = y[i] * y[j].conj(), x[i] * x[j].conj()
            # The copies are contiguous, as BLAS needs.
            real, imaginary = left.real.copy() @ even, left.imag.copy() @ odd
            sums = np.vecdot(real, right.real) - np.vecdot(imaginary, right.imag)
            totals[:, i, j] = totals[:, j, i] = sums
        return totals.reshape(-1, count, terms, count, terms).sum(axis=(2, 4))


def _low_pass(frequency: Array, period: int) -> Array:
    """A step so smooth that what it takes out leaves no correlation half a period long."""
    return special.ndtr(4 - np.abs(frequency) * period / 1.4) / special.ndtr(4)


@lru_cache(maxsize=8)
def _low_axis(period: int, half: bool) -> _Axis:
    """Gauss nodes that crowd towards zero. A node's wave, cut off, spreads over every bin."""
    points, weights = np.polynomial.legendre.leggauss(6)
    edges = 2 * _LOW_PANELS[:, None] / period
    widths = np.diff(edges, axis=0) / 2
    nodes, weights = (edges[:-1] + widths * (points + 1)).ravel(), (widths * weights).ravel()
    nodes, weights = np.r_[-nodes, nodes], np.tile(weights * _low_pass(nodes, period), 2)
    apart = _bins(period, half)[:, None] - nodes
    return _Axis(nodes, weights * (period - 1) * np.sinc((period - 1) * apart) / np.sinc(apart))


@lru_cache(maxsize=8)
def _folded_axis(period: int, half: bool) -> _Axis:
    """Evenly spaced nodes in each fold, which reach the bins by linear interpolation."""
    within = np.linspace(-0.5, 0.5, _FOLD_NODES)
    hats = np.maximum(1 - np.abs(_bins(period, half)[:, None] - within) * (_FOLD_NODES - 1), 0)
    folds = np.arange(-_FOLDS, _FOLDS + 1)
    return _Axis(np.add.outer(folds, within).ravel(), np.tile(hats, len(folds)))


def _bins(period: int, half: bool) -> Array:
    return (fft.rfftfreq if half else fft.fftfreq)(period)
