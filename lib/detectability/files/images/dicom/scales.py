"""The scale that a DICOM header records, from the stored numbers to values with a unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....arrays import Array
from .tags import Tags

_RESCALE = "PixelValueTransformationSequence"
_NO_UNITS = ("", "US", "1")  # DICOM writes US for unspecified, and UCUM writes 1 for a pure number.


@dataclass(frozen=True, slots=True)
class _Piece:
    """A straight line, or else a `table`, for the stored numbers from `first` to `last`."""

    slope: float
    intercept: float
    first: float = -np.inf
    last: float = np.inf
    table: Any = None

    def covers(self, stored: Any) -> Any:
        return (stored >= self.first) & (stored <= self.last)

    def values(self, stored: Any) -> Array:
        if self.table is None:
            values = np.multiply(stored, self.slope, dtype=float)
            values += self.intercept
            return values
        # A table too long for its tag's usual encoding reaches us as bytes.
        table = np.frombuffer(self.table, "<f8") if isinstance(self.table, bytes) else self.table
        numbers = self.first + np.arange(len(table))
        return np.interp(stored, numbers, table, left=np.nan, right=np.nan)


@dataclass(frozen=True, slots=True)
class Scale:
    """A frame's scale, in one or more `pieces`, and whether they are a Real World Value Mapping."""

    pieces: list[_Piece]
    units: str | None
    is_mapping: bool = False

    def values(self, stored: Any) -> Array:
        """What the stored numbers stand for. The first piece serves where no other does."""
        first, *others = self.pieces
        values = first.values(stored)
        for piece in others:
            values = np.where(piece.covers(stored), piece.values(stored), values)
        return values


def scale_of(tags: Tags) -> Scale:
    """The frame's Real World Value Mapping, or else its slope and intercept.

    A mapping starts from the stored numbers, so the two are alternatives and never both applied.
    """
    items = [Tags(item, []) for item in tags.items("RealWorldValueMappingSequence")]
    items = [x for x in items if x.number("RealWorldValueSlope") or x.get("RealWorldValueLUTData")]
    if not items:
        slope = tags.number("RescaleSlope", _RESCALE) or 1.0
        intercept = tags.number("RescaleIntercept", _RESCALE)
        return Scale([_Piece(slope, intercept)], _rescaled_units(tags))
    # Further items either cover other stored numbers, or offer the same ones in another unit.
    units = _mapped_units(items[0])
    pieces = [_piece(item) for item in items if _mapped_units(item) == units]
    distinct = [x for x in pieces[1:] if x.first > pieces[0].last or x.last < pieces[0].first]
    return Scale([pieces[0], *distinct], units, is_mapping=True)


def _piece(item: Tags) -> _Piece:
    first, last = (
        item.number(f"RealWorldValue{end}ValueMapped")
        or item.number(f"DoubleFloatRealWorldValue{end}ValueMapped")
        for end in ("First", "Last")
    )
    slope = item.number("RealWorldValueSlope")
    intercept = item.number("RealWorldValueIntercept")
    return _Piece(slope, intercept, first, last, item.get("RealWorldValueLUTData") or None)


def _mapped_units(item: Tags) -> str | None:
    codes = item.items("MeasurementUnitsCodeSequence")
    code = Tags(codes[0], []).text("CodeValue") if codes else ""
    if "hnsf" in code:  # The code for Hounsfield units is [hnsf'U], which makers punctuate freely.
        return "HU"
    return None if code in _NO_UNITS else code


def _rescaled_units(tags: Tags) -> str | None:
    stated = tags.text("Units") or tags.text("RescaleType", _RESCALE)
    # The standard lets a CT image leave out the type of its rescaled values if they are in HU.
    if not stated and tags.text("Modality") == "CT" and tags.text("RescaleIntercept", _RESCALE):
        return "HU"
    return None if stated in _NO_UNITS else stated
