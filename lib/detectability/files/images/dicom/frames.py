"""Each frame of a DICOM file, with its geometry and what places it in a series."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...reading import damaged, naming_damage, without_warnings
from ..stack import Slice, Stack, recorded, unit_vectors
from .pixels import PIXEL_TAGS, Pixels, read_header

_SPACINGS = "ImagerPixelSpacing", "NominalScannedPixelSpacing", "ImagePlanePixelSpacing"
_COMPONENTS = {
    **dict.fromkeys(["P", "PHASE", "PHASE MAP"], "phase"),
    **dict.fromkeys(["R", "REAL"], "real"),
    **dict.fromkeys(["I", "IMAGINARY"], "imaginary"),
}
_GE_COMPONENT, _GE_WORDS = 0x0043102F, {1: "P", 2: "R", 3: "I"}  # GE leaves it out of ImageType.
_TOWARDS = dict(zip("LPHRAF", np.vstack([np.eye(3), -np.eye(3)]), strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One image as a `stack` of its own, and what places it among others.

    `kind` tells apart what one series may hold, such as ("phase", "TE 10"). `order` is the
    acquisition and instance numbers, and `depth` the mm along the normal by which it is sorted.
    """

    stack: Stack
    uid: str
    number: str
    description: str
    kind: tuple[str, ...]
    localiser: bool
    order: tuple[float, float]
    depth: float


def is_dicom(path: Path, start: bytes) -> bool:
    """Whether a file, by its first bytes or its name, claims to be DICOM."""
    bare = start[:2] in (b"\x02\x00", b"\x08\x00", b"\x00\x08") and b"1.2.840.10008" in start
    return start[128:132] == b"DICM" or bare or path.suffix.lower() in (".dcm", ".dicom", ".ima")


def read_frames(path: Path) -> list[Frame]:
    """The images of one file; none if it is a report, a directory or the like."""
    header = read_header(path)
    with naming_damage(path), without_warnings():
        tag = next((tag for tag in PIXEL_TAGS if tag in header), None)
        if tag is None:
            kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
            if not len(header) or not kind or "Image Storage" in kind.name:
                raise damaged(path, "it ends before its pixels do")
            return []
        pixels = Pixels.of(path, header, tag)
        own = header.get("PerFrameFunctionalGroupsSequence") or []
        shared = list(header.get("SharedFunctionalGroupsSequence") or [])
        if 0 < len(own) < pixels.count:
            raise damaged(path, f"it describes {len(own)} of its {pixels.count} frames")
        tags = [_Tags(header, [*own[i : i + 1], *shared]) for i in range(pixels.count)]
        rescales = [_rescale(one) for one in tags]

        def read(indices: Sequence[int]) -> Iterator[Any]:
            with naming_damage(path):
                for index, stored in zip(indices, pixels.stored(indices), strict=True):
                    yield pixels.values(stored, *rescales[index])

        return [_frame(pixels, index, one, read) for index, one in enumerate(tags)]


class _Tags(NamedTuple):
    """One frame's tags. An enhanced file keeps them in functional `groups`, its own or shared."""

    header: Any
    groups: list[Any]

    def get(self, keyword: str, group: str = "") -> Any:
        for holder in self.groups if group else ():
            if (items := holder.get(group)) and keyword in items[0]:
                return items[0].get(keyword)
        return self.header.get(keyword)

    def text(self, keyword: str, group: str = "") -> str:
        value = self.get(keyword, group)
        return "" if value is None else str(value).strip()

    def numbers(self, keyword: str, count: int, group: str = "") -> list[float] | None:
        """None if the tag is absent, empty or malformed."""
        try:
            value = self.get(keyword, group)
            numbers = [float(x) for x in (value if count > 1 else [value])]
        except (TypeError, ValueError):
            return None
        return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else None

    def number(self, keyword: str, group: str = "") -> float:
        return (self.numbers(keyword, 1, group) or [0.0])[0]


def _rescale(tags: _Tags) -> tuple[float, float]:
    group = "PixelValueTransformationSequence"
    slope = tags.number("RescaleSlope", group) or 1.0
    return slope, tags.number("RescaleIntercept", group)


def _frame(pixels: Pixels, index: int, tags: _Tags, read: Any) -> Frame:
    placed = tags
    if detectors := tags.get("DetectorInformationSequence"):  # Where SPECT keeps its geometry.
        placed = tags if "ImagePositionPatient" in tags.header else _Tags(detectors[0], [])
    cosines = placed.numbers("ImageOrientationPatient", 6, "PlaneOrientationSequence")
    orientation = unit_vectors(cosines[3:], cosines[:3]) if cosines else _lettered(tags)
    corner = placed.numbers("ImagePositionPatient", 3, "PlanePositionSequence")
    (a, b, c), (d, e, f) = ((0, 1, 0), (1, 0, 0)) if orientation is None else orientation.tolist()
    normal = np.array([e * c - f * b, f * a - d * c, d * b - e * a])
    position = None if corner is None else np.array(corner)
    depth = 0.0 if position is None else round(float(normal @ position), 3)
    if position is not None and index and not tags.groups:  # One position, and then even steps.
        position = position + index * tags.number("SpacingBetweenSlices") * normal
    steps = tags.numbers("PixelSpacing", 2, "PixelMeasuresSequence")
    for keyword in _SPACINGS:
        steps = steps if steps and min(steps) > 0 else tags.numbers(keyword, 2)
    types = tags.get("FrameType", "MRImageFrameTypeSequence") or tags.get("ImageType") or []
    types = [types] if isinstance(types, str) else list(types)
    kind = _kind(tags, index, types)
    units = tags.text("Units") or tags.text("RescaleType", "PixelValueTransformationSequence")
    patient = tags.text("PatientID") or tags.text("PatientName") or None
    image = Slice(pixels.path, index, pixels.count, read, position, patient=patient)
    stack = Stack(
        image.name,
        [image],
        (pixels.options["rows"], pixels.options["columns"]),
        recorded(*steps) if steps else None,
        orientation,
        "phase" if "phase" in kind else None if units in ("", "US") else units,
        tags.text("FrameOfReferenceUID") or None,
    )
    labels = map(tags.text, ("SeriesInstanceUID", "SeriesNumber", "SeriesDescription"))
    order = tags.number("AcquisitionNumber"), tags.number("InstanceNumber")
    uid, number, description = labels
    return Frame(stack, uid, number, description, kind, "LOCALIZER" in types, order, depth)


def _lettered(tags: _Tags) -> Any:
    """A radiograph's orientation, from the letters for the way that its rows and columns run."""
    letters = [word[:1] for word in tags.get("PatientOrientation") or ()]
    if len(letters) != 2 or not set(letters) <= set(_TOWARDS):
        return None
    across, down = (_TOWARDS[letter] for letter in letters)
    return None if across @ down else np.array([down, across])


def _kind(tags: _Tags, index: int, types: list[str]) -> tuple[str, ...]:
    """What sets an image apart from others of its series that must not be pooled with it."""
    if "EnergyWindowVector" in tags.header:
        vectors = {"window": "EnergyWindowVector", "detector": "DetectorVector"}
        found = {name: np.atleast_1d(tags.get(key) or 1) for name, key in vectors.items()}
        return tuple(f"{name} {x[index % len(x)]}" for name, x in found.items())
    words = [tags.text("ComplexImageComponent", "MRImageFrameTypeSequence"), *types[2:]]
    if _GE_COMPONENT in tags.header and tags.text("Modality") == "MR":
        private = tags.header[_GE_COMPONENT]
        if private.private_creator == "GEMS_PARM_01" and private.VM == 1:
            words.append(_GE_WORDS.get(private.value, ""))
    component = next((_COMPONENTS[word] for word in words if word in _COMPONENTS), "magnitude")
    echo = tags.number("EffectiveEchoTime", "MREchoSequence") or tags.number("EchoTime")
    weighting = tags.number("DiffusionBValue", "MRDiffusionSequence")
    return component, f"TE {echo:.3g}", f"b {weighting:g}"
