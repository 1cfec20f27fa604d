"""One look for every figure."""

import re
import textwrap
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text
from numpy.typing import ArrayLike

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

_CODE_POINTS_PER_LINE = 3  # More would crowd out the axes, if they stood in a tick's label.
_NO_FONT = (
    "Characters that no installed font can draw are written as their code points, U+…\n"
    "To see them, install a font that has them, such as one of the Noto family."
)


def use_style() -> None:
    """Make the book's style matplotlib's default."""
    mpl.rcParams.update(STYLE)


def page(height: float) -> Figure:
    """An empty page-wide figure `height` inches tall, laid out with or without `use_style`."""
    return plt.figure(figsize=(WIDTH, height), layout="constrained", FigureClass=_LegibleFigure)


def panels(cols: int = 1, rows: int = 1, height: float = 3.0, **options: Any) -> tuple[Figure, Any]:
    """A page-wide figure and its axes, as `plt.subplots` gives them.

    Args:
        cols: The number of panels across.
        rows: The number down.
        height: The figure's height, in inches.
        **options: Passed to `plt.subplots`.
    """
    options.setdefault("layout", "constrained")
    return plt.subplots(rows, cols, figsize=(WIDTH, height), FigureClass=_LegibleFigure, **options)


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


class _LegibleFigure(Figure):
    """A figure on which a name in any script can be read, where matplotlib would draw boxes.

    A character that the figure's font lacks is taken from any installed font that has it. If there
    is none, its code point is written instead, and a footnote says why.
    """

    def draw(self, renderer: RendererBase) -> None:
        # An axis writes its labels anew whenever it is drawn, so it must be given the new ones.
        for axis in self.findobj(Axis):
            labels = axis.get_majorticklabels()
            names = [label.get_text() for label in labels]
            legible = [self._legible(label) for label in labels]
            if legible != names:
                axis.set_ticks(axis.get_majorticklocs(), legible)
        for text in self.findobj(Text):
            text.set_text(self._legible(text))
        super().draw(renderer)

    def _legible(self, text: Text) -> str:
        """Give `text` the fonts that it needs, and return its words as they can be drawn."""
        words = text.get_text()
        if words.isascii():
            return words
        own_font = font_manager.findfont(text.get_fontproperties())
        lacking = {letter for letter in words if not (letter.isascii() or _has(own_font, letter))}
        families = {letter: _family_with(letter) for letter in sorted(lacking)}
        if found := [family for family in families.values() if family]:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *found])))
            text.set_fontweight("normal")  # Many such fonts have no bold face.
        if undrawable := "".join(letter for letter, family in families.items() if not family):
            words = re.sub(f"[{undrawable}]+", lambda run: _code_points(run[0]), words)
            self.supxlabel(_NO_FONT, fontsize="x-small", color="0.4")
        return words


def _has(font_file: str, letter: str) -> bool:
    return font_manager.get_font(font_file).get_char_index(ord(letter)) != 0


@cache
def _family_with(letter: str) -> str | None:
    """The name of an installed font that can draw `letter`."""
    for family, font_file in _installed_fonts().items():
        if _has(font_file, letter):
            return family
    return None


@cache
def _installed_fonts() -> dict[str, str]:
    """The file of each family's regular face."""
    manager = font_manager.fontManager
    # Matplotlib lists the fonts once and for all, so it misses one that a user has since installed.
    for font_file in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # It cannot read every kind of font.
            manager.addfont(font_file)
    upright = [font for font in manager.ttflist if font.style == "normal"]
    upright.sort(key=lambda font: (font.weight != 400, font.name))
    files: dict[str, str] = {}
    for font in upright:
        # The Last Resort font claims every character, and draws a box for each.
        if not font.name.replace(" ", "").lstrip(".").startswith("LastResort"):
            files.setdefault(font.name, font.fname)
    return files


def _code_points(letters: str) -> str:
    codes = " ".join(f"U+{ord(letter):04X}" for letter in letters)
    return f"[{textwrap.fill(codes, _CODE_POINTS_PER_LINE * len('U+0000 '))}]"
