"""Images made photon by photon. No count comes from the cascade formula, which they check."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array
from ..errors import InputError, finite, number, positive, whole
from ..grid import Grid
from ..objects import Task
from ..parallel import Progress, Rng, generator, in_batches, sweep
from .camera import Camera, Screen, checked_camera
from .cascade import cascade_snr
from .lenses.spots import require
from .scene import Patch, mean_level, signal_patch
from .validity import Pupil

Whole = NDArray[np.int64]

MAX_PHOTONS = 1e11
MAX_PHOTONS_AN_XRAY = 1e6
_AT_ONCE = 2**17
_BACKGROUND_CELLS = 4
_GRAZING = 0.99  # Too little light leaves at a greater sine than this to widen the margin for it.


def simulate_images(
    camera: Camera,
    task: Task,
    count: int = 1,
    fluence: float = 5.98e5,
    height: float = 0.0,
    offset: ArrayLike = (0, 0),
    *,
    present: bool = True,
    shift_invariant: bool = False,
    tissue: tuple[ArrayLike, Grid] | None = None,
    rng: Rng = None,
    progress: Progress = None,
    checked: bool = True,
) -> Array:
    """Images in electrons, [image, row, col], with the signal or, if not `present`, without.

    Each image draws a background and Poisson x-rays; each absorbed x-ray a depth and a gain;
    each light photon an exit point, a colour and a direction, along which it is traced. The time
    grows with the number of photons: keep the fluence low or the sensor small.

    Args:
        camera: The screen, the lens and the sensor.
        task: The signal and the background, as in `cascade_snr`.
        count: How many images.
        fluence: Incident x-rays per mm².
        height: The signal's distance from the axis, in mm on the screen.
        offset: How far its image lies from the middle of the sensor, in pixels down and across.
        present: Whether the signal is there.
        shift_invariant: Give every photon a path through the lens from the signal's place, moved
            by the paraxial magnification, as the formula assumes. By default each is traced from
            where it starts.
        tissue: Backgrounds to use in place of new ones, so that x-rays of several energies can
            see the same: a pair of a stack [image, row, col], in the task's levels, and its
            `Grid` on the screen. It is centred on the sensor, and its edge values carry on.
        rng: A seed or a Generator. By default the images differ each time.
        progress: A function that is given the fraction done.
        checked: Whether to refuse images for which `cascade_snr` would refuse the SNR of the
            signal's matched filter, since the photons follow rays too.

    >>> from detectability import Task, objects, optics
    >>> camera = optics.Camera(optics.Screen(), optics.relay(), optics.Sensor(shape=(8, 8)))
    >>> simulate_images(camera, Task(objects.Gaussian(1.0)), 3, fluence=100, rng=0).shape
    (3, 8, 8)
    """
    shape = checked_camera(camera).grid.stack_shape(count)
    at, height = camera.sensor.position(offset), number("height", height)
    patch = signal_patch(task, camera.grid, at)
    if checked:
        _refuse_beyond_rays(camera, task, fluence, height, offset)
    patch = patch if present else replace(patch, image=0 * patch.image)
    optics = _Optics.of(camera, height, at, shift_invariant)
    per_pixel = positive("fluence", fluence) * camera.grid.pixel**2
    exposure = _Exposure(camera, task, patch, per_pixel, optics)
    if (followed := camera.screen.gain * exposure.chance) > MAX_PHOTONS_AN_XRAY:
        raise InputError(
            f"the screen's gain sends {followed:.2g} photons of each x-ray towards the lens, "
            f"and a simulation's limit is {MAX_PHOTONS_AN_XRAY:.0e}"
        )
    cells = math.prod(side + 2 * optics.margin for side in camera.sensor.shape)
    each = (cells + np.maximum(patch.image, 0).sum() / patch.cells**2) * per_pixel
    each *= exposure.work_per_xray
    if each * shape[0] > MAX_PHOTONS:
        raise InputError(
            f"{shape[0]:,} image(s) at this fluence need {each * shape[0]:.2g} photons, and the "
            f"limit is {MAX_PHOTONS:.0e}; lower the fluence, the count or the sensor's shape"
        )
    batch = max(1, int(8 * _AT_ONCE / max(each, cells * _BACKGROUND_CELLS**2)))
    if tissue is None:
        return np.concatenate(in_batches(exposure.images, shape[0], batch, rng, progress))
    stack, grid = _checked_tissue(tissue, shape[0])
    parts = np.array_split(stack, -(-len(stack) // batch))
    jobs = list(zip(parts, generator(rng).spawn(len(parts)), strict=True))
    found = sweep(lambda job: exposure.images(len(job[0]), job[1], (job[0], grid)), jobs, progress)
    return np.concatenate(found)


def _refuse_beyond_rays(
    camera: Camera, task: Task, fluence: float, height: float, offset: ArrayLike
) -> None:
    """Let the formula refuse the camera, if diffraction or the depth of field could matter."""
    if camera.screen.clear or not Pupil(camera, height, camera.spot(height).collected).harmless:
        matched = task.signal_image(camera.grid, camera.sensor.position(offset))
        cascade_snr(camera, task, matched[None], positive("fluence", fluence), height, offset)


def _checked_tissue(tissue: Any, count: int) -> tuple[Array, Grid]:
    if not (isinstance(tissue, tuple | list) and len(tissue) == 2 and isinstance(tissue[1], Grid)):
        raise InputError("`tissue` must be a pair: a stack of backgrounds, and its Grid")
    return finite("tissue", tissue[0], (count, *tissue[1].shape)), tissue[1]


def draw_gains(screen: Screen, count: int, rng: Rng = None) -> Whole:
    """Whole numbers of light photons for absorbed x-rays, with the screen's gain and Swank factor.

    They are negative binomial. A gain steadier than Poisson's is a mixture of Poisson's and a
    fixed one, which is rounded up or down at random if it is not whole.

    Args:
        screen: The phosphor.
        count: How many x-rays.
        rng: A seed or a Generator. By default the gains differ each time.
    """
    count, rng = whole("count", count, least=0), generator(rng)
    gain, excess = screen.gain, screen.pair_factor - 1
    if excess > 1e-12:
        return rng.poisson(rng.gamma(1 / excess, gain * excess, count))
    rounding = gain % 1 * (1 - gain % 1)
    poisson = rng.random(count) < (gain + excess * gain**2 - rounding) / (gain - rounding)
    return np.where(poisson, rng.poisson(gain, count), (gain + rng.random(count)).astype(int))


@dataclass(frozen=True, eq=False)
class _Optics:
    """Carries light from the screen to the sensor. Places on both are (row, col) in pixels.

    Only a photon within `cone` of the direction `aims`, tabulated at `radii`, can pass the lens,
    so only those are traced. X-rays up to `margin` pixels beyond the sensor can light it.
    """

    camera: Camera
    height: float
    at: tuple[float, float]
    shift_invariant: bool
    centroid: Array
    radii: Array
    aims: Array
    cone: float
    margin: int

    @classmethod
    def of(cls, camera: Camera, height: float, at: tuple[float, float], fixed: bool) -> "_Optics":
        require(camera.lens, "trace", "simulating photons")
        grid, screen = camera.grid, camera.screen
        centroid, spots = camera.spot(height).centroid, {}
        if not len(camera.spot(height).cosines):
            raise InputError("simulating photons needs a lens whose spots have their cosines")
        span = 0 if fixed else grid.pixel * (math.hypot(*grid.shape) + 4)
        for radius in np.unique(np.maximum(abs(height) + span * np.linspace(-1, 1, 9), 0)):
            with suppress(InputError):  # No light leaves that part of the screen.
                spots[radius] = camera.spot(radius)
        radii, found = np.array(list(spots)), list(spots.values())
        aims = np.array([(s.cosines[:, 1].max() + s.cosines[:, 1].min()) / 2 for s in found])
        cone = 1.08 * max(
            max(np.hypot(*(s.cosines - (0, aim)).T).max(), math.sqrt(s.collected))
            for s, aim in zip(found, aims, strict=True)
        )
        if cone + np.abs(aims).max() > 1:
            aims, cone = 0 * aims, 1.0
        reach = max(np.abs(s.points - s.centroid).max() for s in found) + 4 * camera.blur
        reach = reach / camera.sensor.pixel + 4 * screen.spread * screen.thickness / grid.pixel
        if screen.clear:
            # The image is centred on the light from the mean depth, and the rest lies round it.
            spot = camera.spot(height)
            depths, weights = screen.depths()
            drift = camera.magnification * spot.weights @ screen.slopes(spot.cosines)
            centroid = centroid + (weights @ depths) * drift
            steepest = screen.slopes(np.array([[0, min(cone + np.abs(aims).max(), _GRAZING)]]))
            reach += depths.max() * steepest.max() / grid.pixel
        # Where distortion shrinks the image, the sensor sees more of the screen.
        scales = np.diff([s.centroid[1] for s in found]) / np.diff(radii) / camera.magnification
        wider = 1 / np.clip(scales.min(initial=1.0), 0.25, 1) - 1
        margin = math.ceil(reach + wider * (max(grid.shape) + reach))
        return cls(camera, height, at, fixed, centroid, radii, aims, cone, margin)

    def land(self, exits: Array, depths: Array, rng: np.random.Generator) -> Array:
        """Where photons from `exits` [photon, 2] and `depths` [photon, 1] land; NaN if stopped."""
        camera, pixel = self.camera, self.camera.sensor.pixel
        moved = (exits - self.at)[:, ::-1] * pixel
        points = (0, self.height) + moved * (
            0 if self.shift_invariant else 1 / camera.magnification
        )
        radius = np.maximum(np.sqrt(points[:, 0] ** 2 + points[:, 1] ** 2), 1e-12)
        aims = points * (np.interp(radius, self.radii, self.aims) / radius)[:, None]
        # Lambertian light is uniform in the direction cosines.
        sine, turn = self.cone * np.sqrt(rng.random(len(exits))), 2 * np.pi * rng.random(len(exits))
        cosines = aims + (sine * np.array([np.cos(turn), np.sin(turn)])).T
        if camera.screen.clear:  # The photon moves sideways on its way to the screen's face.
            points += depths * camera.screen.slopes(cosines)
        lenses, shares = zip(*camera.colours, strict=True)
        if len(lenses) == 1:
            landed = lenses[0].trace(points, cosines)
        else:
            landed, colours = np.empty_like(points), rng.choice(len(lenses), len(exits), p=shares)
            for colour, lens in enumerate(lenses):
                chosen = colours == colour
                landed[chosen] = lens.trace(points[chosen], cosines[chosen])
        if self.shift_invariant:
            landed += moved
        if camera.blur:
            landed += rng.normal(0, camera.blur, landed.shape)
        return (landed - self.centroid)[:, ::-1] / pixel + self.at


@dataclass(frozen=True, eq=False)
class _Exposure:
    """`per_pixel` x-rays, on average, fall on the patch of screen that one pixel sees."""

    camera: Camera
    task: Task
    signal: Patch
    per_pixel: float
    optics: _Optics

    @property
    def chance(self) -> float:
        """That a light photon heads into the cone, and would free an electron on arriving."""
        return self.optics.cone**2 * self.camera.sensor.efficiency

    @property
    def work_per_xray(self) -> float:
        """The photons to follow for each incident x-ray, itself among them if it is absorbed."""
        return self.camera.screen.absorbed * (1 + self.camera.screen.gain * self.chance)

    def images(self, count: int, rng: np.random.Generator, tissue: Any = None) -> Array:
        sensor = self.camera.sensor
        counts = np.zeros((count, *sensor.shape))
        backgrounds = self._backgrounds(count, rng, tissue)
        for image, places in chain(self._xrays(backgrounds, rng), self._extra_xrays(count, rng)):
            parents, landed = self._light(places, rng)
            seen = np.all((landed >= -0.5) & (landed < np.subtract(sensor.shape, 0.5)), axis=1)
            np.add.at(counts, (image[parents[seen]], *(landed[seen] + 0.5).astype(int).T), 1)
        return counts + rng.normal(0, sensor.read_noise, counts.shape)

    def _absorbed(self, area: float, count: int, rng: np.random.Generator) -> Iterator[Whole]:
        """The image of each x-ray that `area` pixels absorb at the mean fluence, some at a time."""
        absorbed = self.camera.screen.absorbed
        total = rng.poisson(self.per_pixel * absorbed * area * count)
        step = max(1, int(_AT_ONCE * absorbed / self.work_per_xray))
        for start in range(0, total, step):
            yield rng.integers(count, size=min(step, total - start))

    def _xrays(self, backgrounds: Array, rng: np.random.Generator) -> Iterator[tuple[Whole, Array]]:
        """Those of the background, less what a dark signal takes: their images and places."""
        count, sides = len(backgrounds), np.array(backgrounds.shape[1:]) // _BACKGROUND_CELLS
        # Draw them at the highest rate, then thin them to the rate at each place.
        top = max(backgrounds.max(), 1.0)
        for image in self._absorbed(top * sides.prod(), count, rng):
            places = rng.random((len(image), 2)) * sides
            row, col = (places * _BACKGROUND_CELLS).astype(int).T
            places -= self.optics.margin + 0.5
            rate = backgrounds[image, row, col] - self._darkness_at(places)
            if rate.min() < -1e-9:
                raise InputError(
                    f"the task's fluence falls to {rate.min():.2g} times its mean, and photons "
                    "cannot be drawn at a negative rate; raise the background's mean"
                )
            kept = top * rng.random(len(image)) < rate
            yield image[kept], places[kept]

    def _extra_xrays(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Whole, Array]]:
        """Those that a bright signal adds."""
        bright, cells = np.maximum(self.signal.image, 0), self.signal.cells
        for image in self._absorbed(bright.sum() / cells**2, count, rng):
            chosen = rng.choice(bright.size, len(image), p=bright.ravel() / bright.sum())
            places = np.transpose(np.divmod(chosen, bright.shape[1])) + rng.random((len(image), 2))
            yield image, places / cells + self.signal.corner - 0.5

    def _light(self, xrays: Array, rng: np.random.Generator) -> tuple[Whole, Array]:
        """For each light photon of the absorbed `xrays`: its x-ray's index, and where it lands."""
        screen = self.camera.screen
        depths = -np.log1p(-screen.absorbed * rng.random(len(xrays))) / screen.absorption
        heading_in = rng.binomial(draw_gains(screen, len(xrays), rng), self.chance)
        parents = np.repeat(np.arange(len(xrays)), heading_in)
        sigmas = screen.spread * depths[parents, None] / self.camera.grid.pixel
        exits = xrays[parents] + sigmas * rng.standard_normal((len(parents), 2))
        return parents, self.optics.land(exits, depths[parents, None], rng)

    def _backgrounds(self, count: int, rng: np.random.Generator, tissue: Any) -> Array:
        """The fluence over its mean, on the sensor and its margin."""
        sides = np.add(self.camera.sensor.shape, 2 * self.optics.margin)
        grid = Grid(tuple(sides * _BACKGROUND_CELLS), self.camera.grid.pixel / _BACKGROUND_CELLS)
        if tissue is not None:
            stack, given = tissue
            rows, cols = (
                np.clip((np.arange(n) + 0.5 - n / 2) * grid.pixel / given.pixel + m / 2, 0, m - 1)
                for n, m in zip(grid.shape, given.shape, strict=True)
            )
            return stack[:, rows.astype(int)[:, None], cols.astype(int)] / mean_level(self.task)
        if self.task.background is None:
            return np.broadcast_to(1.0, (count, *grid.shape))
        return self.task.background.sample(grid, count, rng) / mean_level(self.task)

    def _darkness_at(self, places: Array) -> Array:
        darkness = np.pad(np.maximum(-self.signal.image, 0), 1)
        index = np.floor((places - self.signal.corner + 0.5) * self.signal.cells).astype(int) + 1
        return darkness[tuple(np.clip(index, 0, np.subtract(darkness.shape, 1)).T)]
