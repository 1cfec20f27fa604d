"""The options that `measure`, `compare` and `dose` share: where to look, and through what."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Level = Annotated[float, typer.Option(help="The confidence with which all intervals hold.")]

HELP = {
    "at": "A lesion's centre, counted from 0: 94.5,160.5 or 61,103mm. Repeat it for several. "
    "Default: the image's centre.",
    "size": "The region's side: 32 or 20mm. Once, or once for each --at. Default: the whole image.",
    "absent_at": "Take the signal-absent regions here instead. Repeat it for more places.",
    "remove_mean": "Take each region's own mean from it.",
    "channels": "laguerre-gauss, dense-dog, sparse-dog, gabor, dyadic or all-pass.",
    "count": "How many Laguerre-Gauss channels (by default 5) or dyadic bands (6).",
    "width": "The Laguerre-Gauss width, about the lesion's diameter: 5 or 3mm. Once, or once for "
    "each --at. Default: a quarter of the region.",
    "scale": "Stretch any other set, so that one of its pixels becomes 2 pixels, or 0.5mm.",
    "every": "Use every Kth image, where neighbouring slices share their noise.",
    "pixel": "The pixel size, 0.5 or 0.5,0.7, in place of what the files record.",
    "image_axis": "The axis that counts the images. Default: 2 in .mat files, otherwise 0.",
}


def _option(name: str, metavar: str | None = None) -> Any:
    flag, panel = "--" + name.replace("_", "-"), "Regions, channels and images"
    return typer.Option(flag, help=HELP[name], metavar=metavar, rich_help_panel=panel)


def _shared(
    *,
    at: Annotated[list[str] | None, _option("at", "ROW,COL")] = None,
    size: Annotated[list[str] | None, _option("size", "LENGTH")] = None,
    absent_at: Annotated[list[str] | None, _option("absent_at", "ROW,COL")] = None,
    remove_mean: Annotated[bool, _option("remove_mean")] = False,
    channels: Annotated[str, _option("channels", "NAME")] = "laguerre-gauss",
    count: Annotated[int | None, _option("count", "N")] = None,
    width: Annotated[list[str] | None, _option("width", "LENGTH")] = None,
    scale: Annotated[str | None, _option("scale", "LENGTH")] = None,
    every: Annotated[int, _option("every", "K")] = 1,
    pixel: Annotated[str | None, _option("pixel", "MM")] = None,
    image_axis: Annotated[int | None, _option("image_axis", "AXIS")] = None,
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
