"""Making one stack comparable with another, or saying why it is not."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from ...arrays import Array
from ...errors import InputError
from .stack import Spacing, Stack, Turn

_MAX_DEGREES = 5.0
_TURNS = [Turn(*choices) for choices in itertools.product((False, True), repeat=3)]


def oriented(stack: Stack, model: Stack) -> tuple[Stack, str]:
    """`stack` with its axes and its slices running as those of `model`; and the change in words."""
    turn = _turn_to(stack, model)
    stack = stack.turned(turn)
    changes = [in_words(turn)] if any(turn) else []
    if _travel(stack) @ _travel(model) < -0.5:
        stack = replace(stack, slices=stack.slices[::-1])
        changes.append("taken in reverse order")
    return stack, " and ".join(changes)


def require_alike(first: Stack, other: Stack) -> None:
    """Refuse stacks of unlike shape, or of unlike pixel size or units where both record them."""
    if first.image_shape != other.image_shape:
        raise InputError(
            f"{first.source} has images of shape {first.image_shape}, but {other.source} of shape "
            f"{other.image_shape}; use images of one shape"
        )
    if not same_spacing(first.spacing, other.spacing):
        raise _unlike_spacing(first, other)
    if first.units and other.units and _plain(first.units) != _plain(other.units):
        raise InputError(
            f"{first.source} has values in units of {first.units}, but {other.source} of "
            f"{other.units}; export both in one unit"
        )


def joined(source: str, parts: Sequence[Stack]) -> Stack:
    """One stack of all the parts' images, each turned to match the first that is oriented."""
    model = next((part for part in parts if part.orientation is not None), parts[0])
    model = replace(model, units=next((part.units for part in parts if part.units), None))
    slices = []
    for part in parts:
        part = oriented(part, model)[0]
        require_alike(model, part)
        if _records_spacing(part) != _records_spacing(model):
            raise _unlike_spacing(model, part)
        slices += part.slices
    doubt = next((part.spacing_doubt for part in parts if part.spacing_doubt), None)
    spacing = None if doubt else model.spacing
    return replace(model, source=source, slices=slices, spacing=spacing, spacing_doubt=doubt)


def same_spacing(first: Spacing, second: Spacing) -> bool:
    """Whether two pixel sizes agree to the digits that headers keep, or one is not recorded."""
    if first == second or not first or not second:
        return True
    return np.allclose(first, second, rtol=1e-3, atol=0)


def offset(first: Stack, other: Stack, at: Any = (0, 0), other_at: Any = (0, 0)) -> Array | None:
    """The mm down and across from a pixel of `first` to one of `other`, if both record it."""
    places = []
    for stack, pixel in ((first, at), (other, other_at)):
        corner = stack.slices[0].position
        if corner is None or stack.orientation is None or stack.spacing is None:
            return None
        places.append(corner + np.multiply(pixel, stack.spacing) @ stack.orientation)
    apart, travel = places[1] - places[0], _travel(first)
    axes: Any = first.orientation
    normal = np.cross(*axes)
    # A tilted gantry's slices move sideways as they advance, and that is no offset.
    onward = travel if abs(travel @ normal) > 0.5 else normal
    return np.linalg.lstsq(np.array([*axes, onward]).T, apart)[0][:2]


def moved_forms(image: Array, stack: Stack, model: Stack) -> dict[str, Array]:
    """An `image` of `stack` as it would be if it were misplaced, under the words for each move.

    The moves are every turn, and any shift from `model` that the headers record. A shift leaves
    NaN where there is no pixel.
    """
    turned = {in_words(turn): turn.of(image) for turn in _TURNS if any(turn)}
    forms = {words: form for words, form in turned.items() if form.shape == image.shape}
    apart = offset(model, stack)
    if apart is not None and np.any(steps := np.rint(apart / np.array(model.spacing))):
        down, across = np.round(apart, 2) + 0
        words = f"moved by {down:g} mm down and {across:g} mm across, as its header says"
        forms[words] = ndimage.shift(image, steps, order=0, cval=np.nan)
    return forms


def in_words(turn: Turn) -> str:
    """What a turn does to an image."""
    names = "transposed", "flipped top to bottom", "flipped left to right"
    return " and ".join(itertools.compress(names, turn))


def _turn_to(stack: Stack, model: Stack) -> Turn:
    ours, wanted = stack.orientation, model.orientation
    if ours is None or wanted is None or ours is wanted:
        return Turn()
    cosines = wanted @ ours.T
    transpose = abs(cosines[0, 1]) > abs(cosines[0, 0])
    down, across = np.diag(cosines[:, ::-1] if transpose else cosines)
    degrees = np.degrees(np.arccos(min(abs(down), abs(across), 1.0)))
    if degrees > _MAX_DEGREES:
        raise InputError(
            f"{model.source} and {stack.source} have unlike orientations, {degrees:.0f}° apart, "
            "which no flip mends; reconstruct both in one plane, with the same axes"
        )
    return Turn(bool(transpose), bool(down < 0), bool(across < 0))


def _travel(stack: Stack) -> Array:
    """The unit vector along which the slices advance; zero if they do not do so steadily."""
    positions = stack.positions if len(stack.slices) > 1 else None
    if positions is not None:
        whole = positions[-1] - positions[0]
        if np.all(np.diff(positions @ whole) > 0):
            return whole / np.linalg.norm(whole)
    return np.zeros(3)


def _records_spacing(stack: Stack) -> bool:
    return bool(stack.spacing or stack.spacing_doubt)


def _plain(units: str) -> str:
    """DICOM's BQML and CNTS are another program's Bq/cc and counts."""
    return re.sub(r"\W", "", units.casefold()).replace("cc", "ml").replace("counts", "cnts")


def _unlike_spacing(first: Stack, other: Stack) -> InputError:
    sizes = ["{:g} × {:g} mm".format(*x.spacing) if x.spacing else "none" for x in (first, other)]
    return InputError(
        f"{first.source} records a pixel spacing of {sizes[0]}, but {other.source} of {sizes[1]}; "
        "use images reconstructed on one grid"
    )
