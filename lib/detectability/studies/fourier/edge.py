"""The task transfer function, from the circular edge of a rod."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ...errors import InputError, finite, positive
from ...grid import Grid, Position
from . import jackknife
from .rods import contrast_and_noise, find_rod

BINS_A_PIXEL = 10
SURROUND = 2.6
"""In radii from the rough centre: no pixel further out is read."""

_FREQUENCIES = np.linspace(0, 0.75, 151)  # Cycles a pixel: past the corner of the NPS's square.
_LEAST_RADIUS = 3


@dataclass(frozen=True, eq=False)
class TransferFunction:
    """A task transfer function (TTF).

    Attributes:
        rho: Frequencies in cycles/mm, from 0 to 1.5 times the Nyquist frequency.
        response: The TTF at each, which starts from 1.
        contrast: The rod's value less its surround's.
        f50: The frequency at which the TTF first falls to a half, in cycles/mm; NaN if none.
        f10: The same for a tenth.
        at: The rod's centre (row, col) in pixels, half-way through the slices.
        diameter: The diameter that was fitted, in mm.
        reach: How far each way from the edge the profile was taken, in mm.
        noise: The standard deviation of the mean image's noise, beside the edge.
        replicates: The TTF without each block of slices, [block, frequency], for the jackknife.
    """

    rho: Array = field(repr=False)
    response: Array = field(repr=False)
    contrast: float
    f50: float
    f10: float
    at: tuple[float, float]
    diameter: float
    reach: float
    noise: float
    replicates: Array = field(repr=False)


def transfer_function(
    images: ArrayLike,
    at: Position,
    diameter: float,
    pixel: float,
    refine: bool = True,
    reach: float | None = None,
) -> TransferFunction:
    r"""The task transfer function, from a rod's circular edge.

    The pixels are gathered by their distance $r$ from the rod's axis, in tenths of a pixel, into an
    edge-spread function. Its slope is the line-spread function, and

    $$\mathrm{TTF}(\rho) \propto \left|\int \mathrm{ESF}'(r)\,e^{-2\pi i\rho r}\,dr\right| ,$$

    under a window that is flat over the inner half of the reach, and then falls as a cosine.
    A rod is refused if it is not found, if another edge is within reach, if it is missing from some
    slices, or if its contrast is less than 15 times the noise of the mean image.

    Args:
        images: Slices through the rod in their order, [slice, row, col], or one image.
        at: The rod's centre (row, col) in pixels, to within half its radius.
        diameter: The rod's, in mm, to within a fifth.
        pixel: A pixel's width, in mm.
        refine: Whether to fit the centre, and its drift through the slices. If false, `at` holds.
        reach: How far each way from the edge to go, in mm. By default, the larger of 5 mm and 8
            standard deviations of the blur. It is cut to 0.8 of the radius, and to the image.
    """
    stack = finite("images", images)
    if stack.ndim not in (2, 3) or not stack.size:
        raise InputError(f"`images` must be [slice, row, col], but has shape {stack.shape}")
    grid = Grid((stack.shape[-2], stack.shape[-1]), pixel)
    rough, radius = np.array(grid.position(at)), positive("diameter", diameter) / 2 / grid.pixel
    if not _LEAST_RADIUS <= radius <= min(grid.shape) / 2:
        raise InputError(
            f"a rod {diameter:g} mm across spans {2 * radius:.3g} pixels; it must span "
            f"{2 * _LEAST_RADIUS} or more, and fit in the image"
        )
    corner, box = around(rough, SURROUND * radius)
    stack = stack.reshape(-1, *grid.shape)[:, box[0], box[1]]
    rod = find_rod(stack, rough - corner, radius, refine)

    room = min(*rod.centre, *(stack.shape[1:] - rod.centre - 1)) - rod.radius
    wanted = (
        max(5 / grid.pixel, 8 * rod.blur) if reach is None else positive("reach", reach) / pixel
    )
    span = min(wanted, 0.8 * rod.radius, room)
    if span < (needed := max(4 * rod.blur, 2)):
        raise InputError(
            f"the edge needs {needed * pixel:.2g} mm on each side to level off, and has "
            f"{max(span, 0) * pixel:.2g}: "
            + ("the rod is too near the image's border" if span == room else "")
            + ("raise `reach`" if span == wanted else "")
            + ("the rod is too narrow for this blur" if span not in (room, wanted) else "")
        )
    places = np.indices(stack.shape[1:])
    beyond = np.hypot(*(places - rod.centre[:, None, None])) - rod.radius
    ring = (beyond > span / 2) & (beyond < span)
    block = jackknife.blocks(stack[:, ring])
    contrast, noise = contrast_and_noise(stack, beyond < -span / 2, ring, block)

    near = np.abs(beyond) < span
    axis = rod.centre + np.outer(np.arange(len(stack)) - (len(stack) - 1) / 2, rod.drift)
    distance = np.hypot(*(places[:, None, near] - axis.T[:, :, None])) - rod.radius
    totals = _binned(distance, stack[:, near], block)
    response = _response(totals.sum(axis=0), span)
    replicates = np.array([_response(rest, span) for rest in jackknife.without_each(totals)])
    rho = _FREQUENCIES / grid.pixel
    row, col = (corner + rod.centre).tolist()
    return TransferFunction(
        rho=rho,
        response=response,
        contrast=contrast,
        f50=_falls_to(0.5, rho, response),
        f10=_falls_to(0.1, rho, response),
        at=(row, col),
        diameter=float(2 * rod.radius * pixel),
        reach=float(span * pixel),
        noise=noise,
        replicates=replicates,
    )


def around(at: Any, half: float) -> tuple[Any, tuple[slice, ...]]:
    """The first pixel, and the slices, of the square that reaches `half` pixels from `at`."""
    corner = np.maximum(np.floor(np.subtract(at, half + 2)), 0).astype(int)
    return corner, tuple(slice(c, int(x + half + 3)) for c, x in zip(corner, at, strict=True))


def _binned(distance: Array, values: Array, block: Any) -> Array:
    """[block, 3, bin]: the pixels' number, summed `distance` from the edge, and summed `values`."""
    bins = np.floor(BINS_A_PIXEL * distance).astype(int)
    bins -= bins.min()
    shape = (block.max() + 1, bins.max() + 1)
    cells = np.ravel_multi_index((block[:, None], bins), shape).ravel()
    summed = (None, distance.ravel(), values.ravel())
    totals = [np.bincount(cells, one, minlength=np.prod(shape)).reshape(shape) for one in summed]
    return np.stack(totals, axis=1)


def _response(totals: Array, span: float) -> Array:
    """The TTF, from the `totals` [3, bin] that `_binned` gives. Lengths are in pixels."""
    count, distances, values = totals[:, totals[0] > 0]
    r = distances / count
    esf = values / count
    middle = (r[1:] + r[:-1]) / 2
    window = np.cos(np.pi / 2 * np.clip(2 * np.abs(middle) / span - 1, 0, 1)) ** 2
    transform = np.exp(-2j * np.pi * np.outer(_FREQUENCIES, middle)) @ (window * np.diff(esf))
    return np.abs(transform / transform[0])


def _falls_to(level: float, rho: Array, response: Array) -> float:
    first = np.argmax(response < level)
    pair = [first, first - 1]
    return float(np.interp(level, response[pair], rho[pair])) if first else float("nan")
