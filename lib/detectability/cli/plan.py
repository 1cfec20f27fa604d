"""`detectability plan`: how many images a study needs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import typer

from .image_reports import confidence
from .options import Json, Level, Plot, option
from .output import print_json, save_plot

app = typer.Typer()

Number = float | None
_STUDY, _ONE, _TWO = "The study", "Aim: one condition's precision", "Or: a comparison"
_COUNTS = (
    "This counts independent groups. If your images come in groups, such as many from each "
    "patient, take it as the number of groups: more images in each may lower it, but by how much "
    "only a pilot study can say."
)
_PLOTTED_SHARES = (0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.4, 1.7, 2)


@app.command()
def plan(
    snr: Annotated[float, option(_STUDY, "The SNR that you expect; in a comparison, A's.", "X")],
    count: Annotated[int, option(_STUDY, "The number of channels.", "N")] = 5,
    lesions: Annotated[int, option(_STUDY, "How many intervals must hold together.", "N")] = 1,
    half_width: Annotated[Number, option(_ONE, "The wanted ± of the interval.", "SNR")] = None,
    difference: Annotated[Number, option(_TWO, "The true SNR of B less A's.", "SNR")] = None,
    margin: Annotated[Number, option(_TWO, "Show that B loses less than this.", "SNR")] = None,
    power: Annotated[Number, option(_TWO, "The chance of deciding. Default: 0.8.", "X")] = None,
    correlation: Annotated[
        Number, option(_TWO, "For paired images, what compare --paired found in a pilot.", "X")
    ] = None,
    level: Level = 0.95,
    json: Json = False,
    plot: Plot = None,
) -> None:
    """Find how many images a wanted precision needs, or a wanted difference or margin.

    Example: detectability plan --snr 1.5 --count 5 --half-width 0.3
    """
    from .. import studies
    from ..errors import InputError, whole

    if (half_width is None) == (difference is None and margin is None):
        raise InputError("give one aim: --half-width, or else --difference, --margin or both")
    each = studies.joint_level(level, whole("--lesions", lesions))
    given: dict[str, Any] = {"snr": snr, "channels": whole("--count", count), "level": each}
    if half_width is not None:
        if power is not None or correlation is not None:
            raise InputError("--power and --correlation go with --difference or --margin")
        images_for: Callable[..., int] = studies.images_for_precision
        aim, given = "half_width", given | {"half_width": half_width}
        words = f"give an interval of ± {half_width:g}, or narrower, in about half of such studies"
    else:
        images_for = studies.images_for_difference
        aim = "difference" if margin is None else "margin"
        given |= {"difference": difference or 0.0, "margin": margin}
        given |= {"power": 0.8 if power is None else power, "correlation": correlation or 0.0}
        task = "decide" if margin is None else f"show B not inferior within {margin:g}, given"
        words = (
            f"in each condition {task} a true difference of {given['difference']:g}, "
            f"with a power of {100 * given['power']:.4g}%"
        )
    needed = images_for(**given)
    save_plot(plot, lambda: _figure(images_for, given, aim))
    if json:
        print_json({"images_per_class": needed, "counts": _COUNTS} | given)
        return
    print(f"{needed:,} signal-present and {needed:,} signal-absent images {words}.")
    pairing = f", a correlation of {correlation:g} between A and B" if correlation else ""
    print(
        f"This assumes an SNR of {snr:g}, {count} channels{pairing} and a confidence of "
        f"{confidence(each, lesions)}."
    )
    print(_COUNTS)


def _figure(images_for: Callable[..., int], given: dict[str, Any], aim: str) -> Any:
    from .. import plots
    from ..errors import InputError

    needs = {}
    for value in (share * given[aim] for share in _PLOTTED_SHARES):
        with suppress(InputError):  # A nearby aim that no number of images meets has no point.
            needs[value] = images_for(**given | {aim: value})
    return plots.plan_figure(f"{aim.replace('_', '-')}, in units of SNR", needs, given[aim])
