"""One look for every figure."""

from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from .lettering import LegibleFigure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]

LINES = ["-", "--", "-.", ":"]
MARKERS = "osD^vP"

WIDTH = 7.0
"""Inches. One width gives every figure's text the same size on the page."""

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10.5,
    "errorbar.capsize": 2,
    "figure.constrained_layout.use": True,
    "figure.dpi": 140,
    "figure.facecolor": "white",
    "figure.figsize": (WIDTH, 3.0),
    "font.size": 10,
    "image.cmap": "gray",
    "image.interpolation": "nearest",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
}


def use_style() -> None:
    """Make the book's style matplotlib's default."""
    mpl.rcParams.update(STYLE)


def page(height: float) -> Figure:
    """An empty page-wide figure `height` inches tall, laid out with or without `use_style`."""
    return plt.figure(figsize=(WIDTH, height), layout="constrained", FigureClass=LegibleFigure)


def panels(cols: int = 1, rows: int = 1, height: float = 3.0, **options: Any) -> tuple[Figure, Any]:
    """A page-wide figure and its axes, as `plt.subplots` gives them.

    Args:
        cols: The number of panels across.
        rows: The number down.
        height: The figure's height, in inches.
        **options: Passed to `plt.subplots`.
    """
    options.setdefault("layout", "constrained")
    return plt.subplots(rows, cols, figsize=(WIDTH, height), FigureClass=LegibleFigure, **options)


def show_image(
    axes: Axes,
    image: ArrayLike,
    title: str = "",
    pixel: float | None = None,
    signed: bool = False,
    **options: Any,
) -> AxesImage:
    """Draw an image.

    Args:
        axes: The matplotlib axes to draw in.
        image: The values, [row, col].
        title: The panel's title.
        pixel: A pixel's width, for axes in millimetres. None draws no axes.
        signed: Whether to draw red above zero and blue below, in place of grey.
        **options: Passed to `imshow`.
    """
    values = np.asarray(image)
    if signed:
        reach = np.abs(values).max()
        options = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} | options
    if pixel is None:
        axes.set(xticks=[], yticks=[])
    else:
        down, across = (side * pixel / 2 for side in values.shape)
        options["extent"] = (-across, across, down, -down)
        axes.set(xlabel="x (mm)", ylabel="y (mm)")
    axes.spines[:].set_visible(True)
    axes.set_title(title)
    return axes.imshow(values, **options)


def error_bars(
    axes: Axes, x: ArrayLike, y: ArrayLike, standard_error: ArrayLike, **options: Any
) -> None:
    """Draw simulated values as open points, with bars of two standard errors each way.

    Args:
        axes: The matplotlib axes to draw in.
        x: The points' positions.
        y: Their values.
        standard_error: That of each value, in its units.
        **options: Passed to `errorbar`.
    """
    look: dict[str, Any] = {"fmt": "o", "markerfacecolor": "white", "linewidth": 1.1}
    axes.errorbar(x, y, 2 * np.asarray(standard_error), **look | options)
