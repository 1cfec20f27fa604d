"""What the signal adds to the mean and to the noise, computed on the pixels that it reaches."""

from typing import Any

import numpy as np
from scipy import fft, ndimage

from ...arrays import Array
from ..scene import Patch
from .light_spread import Spread


class Local:
    """The signal's terms for one `spread`, for any signal and any channels.

    The pattern of light from an x-ray varies with its depth and its place within a pixel. Six
    patterns span nearly all of that variation. One step of subspace iteration finds them,
    starting from the low powers of depth and place.
    """

    def __init__(self, spread: Spread) -> None:
        chances = spread.landing()
        depth, y, x = np.indices(chances.shape[:3]).reshape(3, -1) + 0.5
        root = np.repeat(np.sqrt(spread.weights), spread.cells**2)[:, None] / spread.cells
        rows = root * chances.reshape(len(root), -1)
        powers = np.linalg.qr(root * np.stack([y**0, y, x, y * y, x * x, depth], axis=1))[0]
        basis = np.linalg.qr(rows @ np.linalg.qr(rows.T @ powers)[0])[0]
        self._patterns = (basis.T @ rows).reshape(-1, *chances.shape[3:])
        self._mean = np.tensordot(spread.weights.ravel(), chances, 1)
        amounts = spread.cells * basis.reshape(*chances.shape[:3], -1)
        self._moments = amounts.transpose(1, 2, 3, 0) @ amounts.transpose(1, 2, 0, 3)

    def terms(self, profiles: Array, patch: Patch) -> tuple[Array, Array, Array]:
        """The signal's part of the channels' mean, of their light term and of their x-ray term."""
        cells, _, rows, cols = patch.sharpened.shape
        width, cells = self._mean.shape[-1], min(cells, len(self._mean))
        size = rows + width - 1, cols + width - 1
        shape = [fft.next_fast_len(side, real=True) for side in size]
        signal = _merged(patch.sharpened, cells)
        product = fft.rfft2(signal, shape) * fft.rfft2(_merged(self._mean, cells), shape)
        image = fft.irfft2(product.mean(axis=(0, 1)), shape)[: size[0], : size[1]].ravel()

        window = _window(profiles, np.subtract(patch.corner, width // 2), size)
        patterns = fft.rfft2(self._patterns, shape).conj()
        seen = np.empty((rows, cols, len(patterns), len(window)))
        for channel, transform in enumerate(fft.rfft2(window, shape)):
            seen[..., channel] = fft.irfft2(transform * patterns, shape)[
                :, :rows, :cols
            ].T.swapaxes(0, 1)
        moments = np.tensordot(signal, _merged(self._moments, cells), ((0, 1), (0, 1))) / cells**2
        xray = np.tensordot(seen, moments @ seen, ((0, 1, 2), (0, 1, 2)))
        flat = window.reshape(len(window), -1)
        return flat @ image, (flat * image) @ flat.T, (xray + xray.T) / 2


def responses(spread: Spread, profiles: Array, margin: int) -> Array:
    """Each channel's mean weight for a photon whose x-ray fell in each cell, two to a pixel.

    [channel, row, col], over the sensor and `margin` pixels round it.
    """
    from scipy.signal import fftconvolve  # Slow to import, and needed only here.

    chances = _merged(np.tensordot(spread.weights.ravel(), spread.landing(), 1), 2)
    padded = np.pad(profiles, [(0, 0), *2 * [(margin, margin)]])
    found = np.empty((len(padded), 2 * padded.shape[1], 2 * padded.shape[2]))
    for down, across in np.ndindex(2, 2):
        kernel = chances[None, down, across, ::-1, ::-1]
        found[:, down::2, across::2] = fftconvolve(padded, kernel, "same", axes=(1, 2))
    # Averaging over a cell added 1/12 cell² of variance. A step of diffusion backwards removes it.
    return found - np.array([ndimage.laplace(each) for each in found]) / 24


def _merged(values: Array, cells: int) -> Array:
    """[down, across, ...] with neighbouring cells averaged, so that `cells` are left each way."""
    if len(values) == cells:
        return values
    return values.reshape(*2 * (cells, len(values) // cells), *values.shape[2:]).mean(axis=(1, 3))


def _window(profiles: Array, corner: Any, size: tuple[int, int]) -> Array:
    """The block of `size` from `corner` on, with zeros beyond the sensor's edge."""
    rows, cols = (first + np.arange(side) for first, side in zip(corner, size, strict=True))
    inside = np.outer(
        *((i >= 0) & (i < n) for i, n in zip((rows, cols), profiles.shape[1:], strict=True))
    )
    return profiles.take(rows, 1, mode="clip").take(cols, 2, mode="clip") * inside
