"""The figure of `detectability phantom`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from ..errors import one_of
from .style import COLOURS, LINES, MARKERS, page, show_image

if TYPE_CHECKING:  # Drawing a figure must not load the readers.
    from ..files.phantoms.placing import Place
    from ..files.phantoms.results import PhantomStudy, Rod

_PARTS = "detectability", "spectra", "regions"
_LONGEST_NAME = 28
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def phantom_figure(studies: Mapping[str, "PhantomStudy"], parts: Sequence[str] = _PARTS) -> Figure:
    """$d'$ against size, and the contrast-detail curve; the NPS and the TTFs; and the regions.

    Args:
        studies: One or two results of `files.measure_phantom`, by name.
        parts: The rows to draw, among "detectability", "spectra" and "regions".
    """
    drawers = dict(zip(_PARTS, (_detectability, _spectra, _regions), strict=True))
    chosen = [one_of("parts", part, _PARTS) for part in parts]
    if not any(rod.snrs for study in studies.values() for rod in study.rods):
        chosen = [part for part in chosen if part != "detectability"] or ["spectra"]
    lines = -(-len(_pictures(studies)) // 2)
    heights = [3.5 * lines if part == "regions" else 3.2 for part in chosen]
    figure = page(sum(heights))
    rows = figure.subfigures(len(chosen), height_ratios=heights, squeeze=False).ravel()
    for row, part in zip(rows, chosen, strict=True):
        drawers[part](row, studies)
    return figure


def _detectability(row: SubFigure, studies: Mapping[str, "PhantomStudy"]) -> None:
    (left, right), first = row.subplots(1, 2), next(iter(studies.values()))
    for study, rod, look in _rods(studies):
        if not rod.snrs:
            continue
        sizes = list(rod.snrs)
        snrs = [(one.snr, one.low, one.high) for one in rod.snrs.values()]
        least = [rod.least_contrast(size, study.threshold) for size in sizes]
        for axes, points in ((left, snrs), (right, least)):
            value, low, high = np.transpose(points)
            axes.plot(sizes, value, **look)
            if axes is left or rod is study.faintest:
                axes.fill_between(sizes, low, high, color=look["color"], alpha=0.18, linewidth=0)
    for axes in (left, right):
        axes.set(xscale="log", yscale="log", xlabel="lesion's diameter (mm)")
        axes.set_xticks(sizes[:: len(sizes) // 9 + 1])
        decades = np.ptp(np.log10(axes.get_ylim()))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_formatter=_PLAIN, minor_formatter=NullFormatter())
    fixed = {rod.lesion_contrast for study in studies.values() for rod in study.rods}
    at = f"{fixed.pop():.3g} {first.units}" if len(fixed) == 1 else "each rod's contrast"
    left.set_ylabel("d′")
    left.set_title(f"d′ at {at}", parse_math=False)
    right.set_ylabel("contrast" + f" ({first.units})" * bool(first.units), parse_math=False)
    right.set_title(f"contrast needed for d′ = {first.threshold:g}")
    _legend(row, studies, _rod_keys(studies))


def _spectra(row: SubFigure, studies: Mapping[str, "PhantomStudy"]) -> None:
    (left, right), keys = row.subplots(1, 2), dict[str, Line2D]()
    names = list(dict.fromkeys(u.place.row.name for s in studies.values() for u in s.uniforms))
    for study, line in zip(studies.values(), LINES, strict=False):
        for one in study.uniforms:
            index = names.index(name := one.place.row.name)
            look = {"color": str(0.6 * index / max(len(names) - 1, 1)), "linestyle": line}
            keys.setdefault(name, left.plot(one.noise.rho, one.noise.radial, **look)[0])
    for _, rod, look in _rods(studies):
        right.plot(rod.edge.rho, rod.edge.response, **look, markevery=12)
    nyquist = max(0.5 / study.pixel for study in studies.values())
    for axes in (left, right):
        axes.set(xlabel="frequency (cycles/mm)", xlim=(0, nyquist), ylim=(0, None))
    left.set_visible(any(study.uniforms for study in studies.values()))
    left.set_ylabel(f"NPS ({study.units or 'value'}² mm²)", parse_math=False)
    left.set_title("noise power spectrum")
    right.set(ylabel="TTF", title="task transfer function")
    right.axhline(0.5, color="0.8", linewidth=0.8, zorder=0)
    right.set_visible(any(study.rods for study in studies.values()))
    _legend(row, studies, keys | _rod_keys(studies))


def _regions(row: SubFigure, studies: Mapping[str, "PhantomStudy"]) -> None:
    pictures = _pictures(studies)
    grid = row.subplots(-(-len(pictures) // 2), min(2, len(pictures)), squeeze=False).ravel()
    for axes in grid[len(pictures) :]:
        axes.set_visible(False)
    for axes, (name, study, numbers) in zip(grid, pictures, strict=False):
        darkest, brightest = _grey_range(study)
        show_image(axes, study.means[numbers], vmin=darkest, vmax=brightest)
        whose = f"{_short(name)}: " * (len(studies) > 1)
        axes.set_title(f"{whose}mean of slices {numbers[0]} to {numbers[-1]}", parse_math=False)
        _outline(axes, study, numbers)


def _grey_range(study: "PhantomStudy") -> tuple[float, float]:
    """The values shown as black and as white, on either side of the phantom's own material."""
    if study.uniforms:
        place = study.uniforms[0].place
        half_range = 12 * study.uniforms[0].noise.sd
    else:
        place = study.faintest.place
        half_range = abs(study.faintest.edge.contrast)
    middle = float(np.median(study.means[place.slices][place.region.slices]))
    return middle - half_range, middle + half_range


def _outline(axes: Axes, study: "PhantomStudy", numbers: tuple[int, ...]) -> None:
    """Draw and name the regions of these slices, and close in on those of all slices."""
    shapes: list[tuple[Any, Any, float]] = [
        *((u.place, _middle(u.place), u.place.side / 2) for u in study.uniforms),
        *((rod.place, rod.at, rod.edge.diameter / study.pixel / 2) for rod in study.rods),
        *((one.place, one.at, one.diameter / study.pixel / 2) for one in study.inserts),
    ]
    look: dict[str, Any] = {"fill": False, "color": COLOURS[4], "linewidth": 1}
    label: dict[str, Any] = {"ha": "center", "va": "bottom", "color": "white", "size": 9}
    label["bbox"] = {"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
    for place, (y, x), half in (shape for shape in shapes if shape[0].slices == numbers):
        if place.row.kind == "noise":
            axes.add_patch(Rectangle((x - half, y - half), 2 * half, 2 * half, **look))
        else:
            axes.add_patch(Circle((x, y), half, **look))
            axes.plot(x, y, "+", color=COLOURS[4])
        axes.text(
            x, y - half - 2, _short(place.row.name), in_layout=False, parse_math=False, **label
        )
    edges = np.array([np.add(at, side * half) for _, at, half in shapes for side in (-1, 1)])
    centre, reach = (edges.min(axis=0) + edges.max(axis=0)) / 2, 0.8 * np.ptp(edges, axis=0).max()
    last = np.array(study.means[numbers].shape) - 0.5
    (top, left), (bottom, right) = np.clip([centre - reach, centre + reach], -0.5, last)
    axes.set(xlim=(left, right), ylim=(bottom, top), xlabel="column", ylabel="row")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def _pictures(studies: Mapping[str, "PhantomStudy"]) -> list[tuple[str, "PhantomStudy", Any]]:
    return [(name, one, numbers) for name, one in studies.items() for numbers in sorted(one.means)]


def _rods(studies: Mapping[str, "PhantomStudy"]) -> Iterator[tuple["PhantomStudy", "Rod", Any]]:
    """Each rod with its look: a colour and a marker for its name, and a line for its series."""
    keys = _rod_keys(studies)
    for study, line in zip(studies.values(), LINES, strict=False):
        for rod in study.rods:
            key = keys[rod.place.row.name]
            yield study, rod, {"color": key.get_color(), "marker": key.get_marker(), "ls": line}


def _rod_keys(studies: Mapping[str, "PhantomStudy"]) -> dict[str, Line2D]:
    names = dict.fromkeys(rod.place.row.name for study in studies.values() for rod in study.rods)
    return {
        name: Line2D([], [], color=COLOURS[k % 6], marker=MARKERS[(k + k // 6) % 6])
        for k, name in enumerate(names)
    }


def _legend(row: SubFigure, studies: Mapping[str, Any], keys: Mapping[str, Line2D]) -> None:
    entries = list(keys.items())
    if len(studies) > 1:
        lines = (Line2D([], [], color="0.3", ls=line) for line in LINES)
        entries += zip(studies, lines, strict=False)
    columns = min(len(entries), max(2, 80 // (8 + max(len(_short(name)) for name, _ in entries))))
    # A label that starts with an underscore would be left out, so the texts are set afterwards.
    handles = [handle for _, handle in entries]
    legend = row.legend(handles, ["-"] * len(entries), loc="outside lower center", ncols=columns)
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=_short(name), parse_math=False)


def _middle(square: "Place") -> Any:
    return np.add(square.region.start, (square.side - 1) / 2)


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
