"""The options that `measure`, `compare` and `dose` share: where to look, and through what."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from .options import OBSERVER, Channels, Count, Scale, option

_PLACES, _IMAGES = "Regions (in pixels, or with mm after the number)", "Images"
_AT = "A lesion's centre, from 0: 94.5,160.5. Repeat it for several. Default: the middle."
_SIZE = "The region's side. Once, or once for each --at. Default: the whole image."
_ABSENT_AT = "Take the signal-absent regions here instead. Repeat it for more places."
_WIDTH = (
    "Laguerre-Gauss channels need their width, about the lesion's diameter: 5 or 3mm. Once, or "
    "once for each --at."
)
_NAME = "Your name for the lesion or insert. Once for each --at."
_SLICES = (
    "The images to use, or the slices of each volume, from 0 and with the end excluded: 28:43 or "
    "0:10,20:30. Default: all."
)
_CASES = (
    "What the observer sees at a time: images, or volumes. Default: volumes for an array of four "
    "axes or a folder of folders."
)
_ABSENT_SLICES = "The same for the signal-absent images. Default: those of --slices."
_EVERY = "Use only every Kth image. Correlated slices do not need it: they are grouped."
_GROUPS = (
    "A CSV table that says which images belong together, such as by patient: columns file, group "
    "and perhaps image. Default: the patients in DICOM files, or else groups are sought."
)
_ALLOW = (
    "Go on in spite of this finding: repeats, outlier, no-lesion, drift, misaligned, "
    "unstated-groups or learned-channel. Repeat it for several."
)
_PIXEL = "The pixel size, 0.5 or 0.5,0.7, in place of what the files record."
_AXIS = "The axis that counts the images. Default: 2 in .mat files, else 0, or 1 of four axes."


def _shared(
    *,
    at: Annotated[list[str] | None, option(_PLACES, _AT, "ROW,COL")] = None,
    lesion_names: Annotated[list[str] | None, option(_PLACES, _NAME, "TEXT", "--name")] = None,
    size: Annotated[list[str] | None, option(_PLACES, _SIZE, "LENGTH")] = None,
    absent_at: Annotated[list[str] | None, option(_PLACES, _ABSENT_AT, "ROW,COL")] = None,
    remove_mean: Annotated[
        bool, option(_PLACES, "Take each region's own mean from it.", "", "--remove-mean")
    ] = False,
    channels: Channels = "laguerre-gauss",
    count: Count = None,
    width: Annotated[list[str] | None, option(OBSERVER, _WIDTH, "LENGTH")] = None,
    scale: Scale = None,
    internal_noise: Annotated[
        float, option(OBSERVER, "As a multiple of each channel's variance.", "X")
    ] = 0.0,
    groups: Annotated[str | None, option(_IMAGES, _GROUPS, "FILE")] = None,
    allow: Annotated[list[str] | None, option(_IMAGES, _ALLOW, "NAME")] = None,
    cases: Annotated[str | None, option(_IMAGES, _CASES, "KIND")] = None,
    slices: Annotated[list[str] | None, option(_IMAGES, _SLICES, "A:B")] = None,
    absent_slices: Annotated[list[str] | None, option(_IMAGES, _ABSENT_SLICES, "A:B")] = None,
    every: Annotated[int, option(_IMAGES, _EVERY, "K")] = 1,
    pixel: Annotated[str | None, option(_IMAGES, _PIXEL, "MM")] = None,
    image_axis: Annotated[int | None, option(_IMAGES, _AXIS, "AXIS")] = None,
) -> None:
    """The signature that typer reads."""


def with_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` these options in place of its argument `setup`, a `files.Setup` of them."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "setup"]
    shared = inspect.signature(_shared).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        from ..files import Setup

        command(setup=Setup(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | _shared.__annotations__
    return run
