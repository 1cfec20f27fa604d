"""Phantoms whose answers are known: rods under a Gaussian blur, in noise of a given spectrum."""

import functools

import numpy as np
from scipy import fft, special, stats

PIXEL, BLUR = 0.75, 0.6


def ramp(rho):
    """FBP's noise under a Gaussian window, in HU² mm²."""
    return 2500 * rho * np.exp(-((rho / 0.3) ** 2))


def white(rho):
    return np.full(np.shape(rho), 56.25)


def blotchy(rho):
    """Noise that is strongest at the lowest frequencies, as iterative reconstructions leave it."""
    return 1500 * np.exp(-((rho / 0.35) ** 2)) / (1 + (rho / 0.1) ** 2)


def noise(rng, count, side, spectrum=ramp, thickness=1):
    """Slices cut from a wider field. Each is the mean of `thickness` thin ones, a step apart."""
    wide = fft.next_fast_len(side + 32, real=True)
    rho = np.hypot(fft.fftfreq(wide, PIXEL)[:, None], fft.rfftfreq(wide, PIXEL))
    thin = rng.standard_normal((count + thickness - 1, wide, wide), dtype="f4")
    thick = sum(thin[k : k + count] for k in range(thickness)) / thickness**0.5
    shaped = fft.irfft2(fft.rfft2(thick) * np.sqrt(spectrum(rho), dtype="f4"), (wide, wide))
    return shaped[:, :side, :side].astype(float) / PIXEL


def rod(side, at, diameter, contrast, blur=BLUR):
    """A blurred disk is the chance that a Gaussian step from the pixel ends inside it."""
    rows, cols = np.indices((side, side))
    distance = PIXEL * np.hypot(rows - at[0], cols - at[1])
    near, image = distance < diameter / 2 + 8 * blur, np.zeros((side, side))
    image[near] = stats.ncx2.cdf((diameter / 2 / blur) ** 2, 2, (distance[near] / blur) ** 2)
    return contrast * image


def f50(blur=BLUR):
    return np.sqrt(np.log(2) / 2) / (np.pi * blur)


@functools.cache
def true_snr(diameter, contrast, spectrum=ramp, eye=lambda rho: 1.0, blur=BLUR, exponent=0):
    """By the midpoint rule on one quadrant, from the true blur and spectrum."""
    step = 1 / (2 * PIXEL) / 400
    rho = step * np.hypot(*np.ogrid[0.5:400, 0.5:400])
    x, order = np.pi * diameter * rho, exponent + 1
    sonine = 2**order * special.gamma(order) * special.jv(order, x) / x**order
    lesion = contrast * np.pi * diameter**2 / 4 * sonine
    power = (lesion * np.exp(-2 * (np.pi * blur * rho) ** 2) * eye(rho)) ** 2
    return 2 * step * power.sum() / np.sqrt(np.sum(power * eye(rho) ** 2 * spectrum(rho)))
