"""Glass catalogues: the user's own (.agf), and the makers' that `refractiveindex` installs.

Each glass is a function from the wavelength in µm to the index.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...optics.lenses.colour import D_LINE, conrady_terms
from ..reading import needed_for, read_text
from .blocks import Block

MAX_CATALOGUE_BYTES = 20_000_000
# The makers, and what each puts before an obsolete name for its lead-free successor.
_MAKERS = {"SCHOTT": "N-", "OHARA": "S-", "HOYA": "E-", "CDGM": "H-"}
_MAKERS |= {"HIKARI": "", "SUMITA": "", "LZOS": ""}
# The installed catalogues list 138 glasses of these makers both with the prefix and without, and
# every pair has one index. Hoya's list no such pair, and its E-FDS3 is unlike the old FDS3.
_PREFIX_KEEPS_INDEX = ("SCHOTT", "OHARA", "CDGM")
_CRYSTALS = {"CAF2": "CaF2", "F_SILICA": "SiO2", "SILICA": "SiO2"}  # By Malitson's formulas.

Formula = Callable[[Array, float], float]


def _series(*powers: int) -> Formula:
    return lambda c, w: np.sqrt(c[: len(powers)] @ w ** np.array(powers))


def _poles(c: Array, w: float) -> float:
    return np.sum(c[::2] * w**2 / (w**2 - c[1::2]))


def _herzberger(c: Array, w: float) -> float:
    pole = 1 / (w**2 - 0.028)
    return float(c[:6] @ [1, pole, pole**2, w**2, w**4, w**6])


# The dispersion formulas by their numbers in a catalogue: the index, from coefficients and µm.
_FORMULAS: dict[float, Formula] = {
    1: _series(0, 2, -2, -4, -6, -8),
    2: lambda c, w: np.sqrt(1 + _poles(c[:6], w)),
    3: _herzberger,
    4: lambda c, w: np.sqrt(
        1 + c[0] + c[1] * w**2 / (w**2 - c[2] ** 2) + c[3] / (w**2 - c[4] ** 2)
    ),
    5: lambda c, w: float(c[:3] @ conrady_terms(w)),
    6: lambda c, w: np.sqrt(1 + _poles(c[:8], w)),
    7: lambda c, w: np.sqrt(c[0] + c[1] / (w**2 - c[2]) - c[3] * w**2),
    8: lambda c, w: np.sqrt(c[0] + _poles(c[1:3], w) - c[3] * w**2),
    9: lambda c, w: np.sqrt(c[0] + _poles(c[1:5], w)),
    10: _series(0, 2, -2, -4, -6, -8, -10, -12),
    11: lambda c, w: np.sqrt(1 + _poles(c[:10], w)),
    12: _series(0, 2, -2, -4, -6, -8, 4, 6),
    13: _series(0, 2, 4, -2, -4, -6, -8, -10, -12),
}


@dataclass(frozen=True)
class ListedGlass:
    """A glass of an .agf file: its formula's number, its coefficients and their range in µm."""

    name: str
    formula: float
    coefficients: tuple[float, ...]
    span: tuple[float, float]

    def __call__(self, wavelength: float) -> float:
        _refuse_outside(self.name, self.span, wavelength)
        with np.errstate(all="ignore"):
            return float(_FORMULAS[self.formula](np.array(self.coefficients), wavelength))


@dataclass(frozen=True)
class InstalledGlass:
    """A page of the refractiveindex.info database."""

    shelf: str
    book: str
    page: str

    @property
    def source(self) -> str:
        if self.shelf != "specs":
            return f"{self.page}'s formula"
        return f"{self.book.partition('-')[0]}'s {self.page}"

    @property
    def prefix_keeps_index(self) -> bool:
        return self.book.startswith(_PREFIX_KEEPS_INDEX)

    def is_successor_of(self, name: str) -> bool:
        """Whether this glass was found for `name` only by putting its maker's prefix first."""
        return self.shelf == "specs" and self.page.upper() != name

    def __call__(self, wavelength: float) -> float:
        material = _material(self.shelf, self.book, self.page)
        _refuse_outside(self.source, material.get_wl_range("um", "n"), wavelength)
        return float(material.get_refractive_index(wavelength, "um"))


def read_catalogue(path: str | Path) -> dict[str, Block]:
    """The glasses of an .agf file, by their names in capitals."""
    glasses: dict[str, Block] = {}
    entry, last = Block(""), list[str]()
    lines = read_text(path, MAX_CATALOGUE_BYTES).upper().splitlines()
    for code, *words in filter(None, map(str.split, lines)):
        if code[0] in "0123456789+-.,":  # The numbers of a line may run on to the next.
            last += [code, *words]
            continue
        if code == "NM" and words:
            entry = Block(f"{words[0][:40]} in {path}")
            glasses.setdefault(words[0], entry)
        entry.lines.setdefault(code, last := words)
    if not glasses:
        raise InputError(f"{path} lists no glass; a Zemax catalogue (.agf) has lines that start NM")
    return glasses


def listed_glass(entry: Block) -> ListedGlass:
    """The glass that one entry of an .agf file describes."""
    formula, nd = entry.number("NM", 1), entry.number("NM", 3)
    if formula not in _FORMULAS:
        raise InputError(f"{entry.name} has the formula {formula:g}; those known are 1 to 13")
    terms = tuple(entry.number("CD", place, 0.0 if place else None) for place in range(10))
    low, high = entry.number("LD", 0, 0.0), entry.number("LD", 1, 0.0) or 1e9
    glass = ListedGlass(entry.name, formula, terms, (low, high))
    # A catalogue gives nd twice over, which shows up a line that is damaged or cut short.
    if nd > 1 and low <= D_LINE <= high and not abs(glass(D_LINE) - nd) < 5e-4:
        raise InputError(
            f"{entry.name} has nd = {nd:g}, but its coefficients give {glass(D_LINE):.6g}"
        )
    return glass


def installed_glass(name: str, catalogues: Sequence[str]) -> InstalledGlass | None:
    """The glass `name`, or its successor, from the first maker in a lens's `catalogues` to have it.

    Makers give one name to unlike glasses, so another's is taken only if it bears a prefix, as
    S-BSL7 does.
    """
    pages = _pages()
    named = [maker for each in catalogues for maker in _MAKERS if each.startswith(maker)]
    tries = [(maker, each) for maker in named for each in (name, _MAKERS[maker] + name)]
    tries += [(maker, name) for maker in _MAKERS if "-" in name]
    if name in _CRYSTALS:
        return InstalledGlass("main", _CRYSTALS[name], "Malitson")
    return next((pages[each] for each in tries if each in pages), None)


def _refuse_outside(name: str, span: Sequence[float], wavelength: float) -> None:
    if not span[0] <= wavelength <= span[1]:
        raise InputError(f"{name} holds from {span[0]:g} to {span[1]:g} µm, not at {wavelength:g}")


def _database() -> Any:
    return needed_for(Path("a named glass"), "refractiveindex")


@cache
def _pages() -> dict[tuple[str, str], InstalledGlass]:
    """The makers' glasses, by maker and name. On the other shelves, SF6 is a gas."""
    return {
        (page.book.partition("-")[0], page.page.upper()): InstalledGlass(
            "specs", page.book, page.page
        )
        for page in _database().search(shelf="specs")
    }


@cache
def _material(shelf: str, book: str, page: str) -> Any:
    return _database().RefractiveIndexMaterial(shelf, book, page)
