"""The channelized Hotelling SNR of an x-ray camera, by the formula of Chen and Barrett (2005)."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, shaped
from ..channels import Channels, DogChannels
from ..errors import InputError, finite, number, positives
from ..grid import Grid
from ..objects import Task
from ..observers import Moments, hotelling
from .camera import Camera, checked_camera
from .integrals.light_spread import spread_of
from .integrals.signal_terms import Local, responses
from .integrals.stationary_noise import Stationary
from .scene import mean_level, signal_patch
from .validity import Pupil, refuse_unknown_depth

TERMS = ("light", "xray", "background", "read")


class _Sweep(NamedTuple):
    """The fluences, and the heights and offsets [..., 2] in the shape of the whole sweep."""

    fluences: Array
    heights: Array
    offsets: Array


@dataclass(frozen=True, eq=False)
class CascadeSnr:
    """The observer's SNR, and what it is made of. A sweep adds leading axes to every number.

    Attributes:
        snr: The channelized Hotelling observer's SNR.
        auc: The area under its ROC curve.
        shares: The fraction of the variance of its score that comes from each source of noise:
            "light", "xray", "background", "read" and, if there is any, "internal".
        electrons: A pixel's mean count without the signal.
        delta: The mean difference of the channel outputs, in electrons, [channel].
        terms: The four physical sources' parts of their covariance, each [channel, channel].
    """

    snr: Any
    auc: Any
    shares: dict[str, Any]
    electrons: Any
    delta: Array = field(repr=False)
    terms: dict[str, Array] = field(repr=False)

    @property
    def covariance(self) -> Array:
        """The covariance of the channel outputs, averaged over the two hypotheses."""
        return np.sum(list(self.terms.values()), axis=0)


def cascade_snr(
    camera: Camera,
    task: Task,
    channels: Channels,
    fluence: ArrayLike = 5.98e5,
    height: ArrayLike = 0.0,
    offset: ArrayLike = (0, 0),
    internal_noise: float = 0.0,
    *,
    checked: bool = True,
) -> CascadeSnr:
    """The channelized Hotelling observer's SNR, from the moments of `cascade_moments`.

    `fluence`, `height` and `offset` broadcast, and a sweep shares its work.

    The lens is traced with rays. The call is refused, with an `InputError`, if at any point of the
    sweep the SNR could be 15% out: because diffraction would lower it, or because a clear screen
    that states no `index` is deeper than the lens's depth of field.

    Args:
        camera: The screen, the lens and the sensor.
        task: The signal and the background, in mm on the screen. Its levels are scaled so that
            the background's mean (1 if there is none) stands for the fluence. A signal that is an
            array or an impulse lies on `camera.grid`.
        channels: A channel set, centred on the signal's image, or an array [channel, row, col];
            see `Sensor.profiles`.
        fluence: Incident x-rays per mm². The default is Chen and Barrett's dose.
        height: The signal's distance from the axis, in mm on the screen.
        offset: How far the signal's image lies from the middle of the sensor, in pixels down and
            across, [..., 2].
        internal_noise: The variance that the observer adds to each channel, as a multiple of that
            channel's own. By default it adds none.
        checked: Whether to refuse such an SNR. False gives what rays alone predict.

    >>> from detectability import Task, channels, objects, optics
    >>> camera = optics.Camera(optics.Screen(), optics.relay(), optics.Sensor())
    >>> task = Task(objects.Gaussian(sigma=1.0, amplitude=0.01))
    >>> cascade_snr(camera, task, channels.dense_dog(), height=[0, 190]).snr.round(1)
    array([8.8, 8.5])
    """
    sweep = _sweep(fluence, height, offset)
    electrons, delta, terms, pupils = _cascade(camera, task, channels, sweep)
    covariance = np.sum(list(terms.values()), axis=0)
    observer = hotelling(delta, covariance, internal_noise)
    if checked:
        _refuse_diffraction(camera, task, channels, sweep, pupils, observer.snr, internal_noise)
        refuse_unknown_depth(
            camera, "the SNR", lambda each: _snr(each, task, channels, sweep, internal_noise)
        )
    sources = dict(terms)
    if internal_noise:
        sources["internal"] = internal_noise * covariance * np.eye(delta.shape[-1])
    w, square = observer.template, np.maximum(observer.snr**2, np.finfo(float).tiny)
    shares = {
        name: shaped(np.einsum("...i,...ij,...j", w, term, w) / square)
        for name, term in sources.items()
    }
    return CascadeSnr(observer.snr, observer.auc, shares, shaped(electrons), delta, terms)


def cascade_moments(
    camera: Camera,
    task: Task,
    channels: Channels,
    fluence: ArrayLike = 5.98e5,
    height: ArrayLike = 0.0,
    offset: ArrayLike = (0, 0),
    *,
    checked: bool = True,
) -> Moments:
    r"""The mean difference and the covariance of the channel outputs, in electrons.

    Let $p_i(\mathbf R, \zeta)$ be the mean count in pixel $i$ from an x-ray absorbed at
    $\mathbf R$ and the depth $\zeta$. A bar is the average over depth, and $\eta_{\rm a}$ the
    fraction of the x-rays that is absorbed. The signal $s$ changes the mean image by

    $$\Delta \bar g_i = \eta_{\rm a} \int s \, \bar p_i \, d\mathbf R.$$

    With $f$ the fluence with half the signal added, $Q$ the screen's `pair_factor`, $k_b$ the
    background's autocovariance and $\sigma_{\rm r}$ the read noise, the covariance has four terms:

    $$K^{\rm light}_{ij} = \delta_{ij} \, \eta_{\rm a} \int f \, \bar p_i \, d\mathbf R,$$

    $$K^{\rm xray}_{ij} = Q \, \eta_{\rm a} \int f \, \overline{p_i p_j} \, d\mathbf R,$$

    $$K^{\rm background}_{ij} = \eta_{\rm a}^2 \iint \bar p_i(\mathbf R)
    \, k_b(\mathbf R - \mathbf R') \, \bar p_j(\mathbf R') \, d\mathbf R \, d\mathbf R',$$

    $$K^{\rm read}_{ij} = \delta_{ij} \, \sigma_{\rm r}^2.$$

    Both moments are then taken through the channels. The spot and the light collected at `height`
    are taken to hold over the whole sensor, at the paraxial magnification. In a clear screen,
    each depth has a spot of its own.

    Args:
        camera: The screen, the lens and the sensor.
        task: The signal and the background, in mm on the screen. Its levels are scaled so that
            the background's mean (1 if there is none) stands for the fluence. A signal that is an
            array or an impulse lies on `camera.grid`.
        channels: A channel set, centred on the signal's image, or an array [channel, row, col];
            see `Sensor.profiles`.
        fluence: Incident x-rays per mm². The default is Chen and Barrett's dose.
        height: The signal's distance from the axis, in mm on the screen.
        offset: How far the signal's image lies from the middle of the sensor, in pixels down and
            across, [..., 2].
        checked: Whether to refuse moments whose SNR `cascade_snr` would refuse.
    """
    found = cascade_snr(camera, task, channels, fluence, height, offset, checked=checked)
    return Moments(found.delta, found.covariance)


def channel_responses(
    camera: Camera,
    channels: Channels,
    height: float = 0.0,
    offset: ArrayLike = (0, 0),
    *,
    checked: bool = True,
) -> tuple[Array, Grid]:
    r"""Each channel's mean output, in electrons, for one x-ray that falls on the screen at R.

    $$u_c(\mathbf R) = \eta_{\rm a} \sum_i T_{ic} \, \bar p_i(\mathbf R)$$

    X-rays of several energies see the same tissue. So their mean differences and their quantum
    terms add, but for the background term their responses add first, and the sum is squared.

    Args:
        camera: The screen, the lens and the sensor.
        channels: A channel set, or an array [channel, row, col]; see `Sensor.profiles`.
        height: The signal's distance from the axis, in mm on the screen.
        offset: How far the channels' centre lies from the middle of the sensor, in pixels.
        checked: Whether to refuse responses that could be 15% out, as in `cascade_snr`.

    Returns:
        The responses [channel, row, col], and their grid on the screen. It has two cells to a
        pixel's width, the sensor's middle, and a margin for the light's spread. The screen's
        absorption and gain do not change it.
    """
    spread, screen = spread_of(checked_camera(camera), number("height", height)), camera.screen
    profiles = camera.sensor.profiles(channels, offset)
    if checked:
        _refuse_responses(camera, profiles, height)
    per_xray = screen.absorbed * screen.gain * spread.detected
    deepest = screen.spread * screen.thickness / camera.grid.pixel
    margin = math.ceil(
        max(max(spot.shape) for spot in spread.spots) / (2 * spread.cells)
        + 5 * math.hypot(deepest, camera.blur / camera.sensor.pixel)
        + 1
    )
    found = per_xray * responses(spread, profiles, margin)
    return found, Grid(found.shape[1:], camera.grid.pixel / 2)


def _refuse_responses(camera: Camera, profiles: Array, height: float) -> None:
    """Refuse channels whose responses to x-rays could be 15% out in their norm."""

    def norms(each: Camera, weights: Array = profiles) -> Array:
        return np.linalg.norm(responses(spread_of(each, height), weights, 0), axis=(1, 2))

    pupil, quantity = Pupil(camera, height, camera.spot(height).collected), "a channel's response"
    if not pupil.harmless:
        pupil.refuse_overstated(quantity, norms(camera), norms(camera, pupil.blurred(profiles)))
    refuse_unknown_depth(camera, quantity, norms)


def _refuse_diffraction(
    camera: Camera,
    task: Task,
    channels: Channels,
    sweep: _Sweep,
    pupils: dict[float, Pupil],
    snr: ArrayLike,
    internal_noise: float,
) -> None:
    """Refuse the rays' `snr` if it is far above that with each height's pupil multiplied in."""
    if all(pupil.harmless for pupil in pupils.values()):
        return
    diffracted = _snr(camera, task, channels, sweep, internal_noise, diffracted=True)
    for height, pupil in pupils.items():
        here = sweep.heights == height
        pupil.refuse_overstated("the SNR", np.asarray(snr)[here], diffracted[here])


def _snr(
    camera: Camera,
    task: Task,
    channels: Channels,
    sweep: _Sweep,
    internal_noise: float,
    diffracted: bool = False,
) -> Array:
    """The SNR alone, with no check of the model's limits."""
    _, delta, terms, _ = _cascade(camera, task, channels, sweep, diffracted)
    return np.asarray(hotelling(delta, np.sum(list(terms.values()), axis=0), internal_noise).snr)


def _cascade(
    camera: Camera, task: Task, channels: Channels, sweep: _Sweep, diffracted: bool = False
) -> tuple[Array, Array, dict[str, Array], dict[float, Pupil]]:
    """A pixel's mean count, the channels' mean difference, their covariance's terms, and pupils.

    There is a pupil for each height. If `diffracted`, its MTF is multiplied in after the pixels
    have sampled the image, which is near enough to judge the rays by, but is never reported.
    """
    grid, screen, level = checked_camera(camera).grid, camera.screen, mean_level(task)
    fluences, heights, offsets = sweep
    stationary = Stationary(grid, task.background, level)
    pupils: dict[float, Pupil] = {}

    @cache
    def at_height(value: float) -> tuple[float, Local, list[Array]]:
        spread = spread_of(camera, value)
        pupils[value] = Pupil(camera, value, spread.collected)
        spectra = stationary.eigenvalues(spread)
        if diffracted:
            spectra = [each * pupils[value].mtf_on(stationary.padded) ** 2 for each in spectra]
        return spread.detected, Local(spread), spectra

    found: dict[Any, Any] = {}
    for shift in dict.fromkeys(map(tuple, offsets.reshape(-1, 2))):
        at = camera.sensor.position(shift)
        patch, profiles = signal_patch(task, grid, at), camera.sensor.profiles(channels, shift)
        flat = profiles.reshape(len(profiles), -1)
        white = flat @ flat.T
        values = np.unique(heights[np.all(offsets == shift, axis=-1)])
        spectra = [each for value in values for each in at_height(value)[2]]
        if isinstance(channels, DogChannels):
            products = stationary.factored_products(
                *channels.factors(Grid(grid.shape), at), spectra
            )
        else:
            products = stationary.products(profiles, spectra)
        for value, uniform, background in zip(values, products[::2], products[1::2], strict=True):
            chance, local, _ = at_height(value)
            # A channel on a blurred image gives what the blurred channel gives on a sharp one.
            seen = pupils[value].blurred(profiles) if diffracted else profiles
            delta, light, xray = local.terms(seen, patch)
            parts = np.array([white + light / 2, uniform + xray / 2, background, white])
            found[value, shift] = chance, delta, parts

    chosen = [found[heights[i], tuple(offsets[i])] for i in np.ndindex(heights.shape)]
    detected, delta, parts = (
        np.reshape(values, heights.shape + np.shape(values[0]))
        for values in zip(*chosen, strict=True)
    )
    per_xray = screen.gain * detected
    electrons = fluences * grid.pixel**2 * screen.absorbed * per_xray
    if not np.all((electrons > 1e-100) & (electrons < 1e100)):
        raise InputError(f"fluence and camera give a pixel {electrons.max():g} electrons")
    scales = (
        electrons,
        electrons * per_xray * screen.pair_factor,
        electrons**2,
        np.full_like(electrons, camera.sensor.read_noise**2),
    )
    terms = {
        name: scale[..., None, None] * part
        for name, scale, part in zip(TERMS, scales, np.moveaxis(parts, -3, 0), strict=True)
    }
    return electrons, electrons[..., None] * delta, terms, pupils


def _sweep(fluence: ArrayLike, height: ArrayLike, offset: ArrayLike) -> _Sweep:
    """The three arguments, checked and broadcast against each other."""
    fluences, heights = positives("fluence", fluence), finite("height", height)
    offsets = finite("offset", offset)
    if offsets.shape[-1:] != (2,):
        raise InputError(f"offset must be (rows, cols) or [..., 2], but has shape {offsets.shape}")
    shapes = fluences.shape, heights.shape, offsets.shape[:-1]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError as error:
        raise InputError(f"fluence, height and offset sweep the unlike shapes {shapes}") from error
    if 0 in shape:
        raise InputError(f"fluence, height and offset must not be empty, but sweep {shapes}")
    return _Sweep(fluences, np.broadcast_to(heights, shape), np.broadcast_to(offsets, (*shape, 2)))
