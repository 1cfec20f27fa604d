"""Each frame of a DICOM file, with its geometry and what places it in a series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...reading import damaged, naming_damage, without_warnings
from ..stack import Slice, Spacing, Stack, recorded, unit_vectors
from .kinds import Traits, duration_of, image_type, kind_of, settings_of
from .pixels import PIXEL_TAGS, Pixels, read_header
from .scales import scale_of
from .tags import Tags

_SPACINGS = "ImagerPixelSpacing", "NominalScannedPixelSpacing", "ImagePlanePixelSpacing"
# A contact view is magnified by less than this, and by an amount that varies with the patient's
# thickness, so it keeps the detector's pixel size. Magnification views use factors of 1.5 to 2.
_CONTACT_MAGNIFICATION = 1.1
_TOWARDS = dict(zip("LPHRAF", np.vstack([np.eye(3), -np.eye(3)]), strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One image as a `stack` of its own, and what places it among others.

    Its `kind`, `settings` and `duration` tell apart what one series may hold. `order` is the
    acquisition and instance numbers, and `depth` the mm along the normal by which it is sorted.
    """

    stack: Stack
    uid: str
    number: str
    description: str
    kind: Traits
    settings: Traits
    duration: float
    localiser: bool
    order: tuple[float, float]
    depth: float

    @property
    def path(self) -> Path:
        """Its file."""
        return self.stack.slices[0].path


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
        tags = [Tags(header, [*own[i : i + 1], *shared], i) for i in range(pixels.count)]
        scales = [scale_of(one) for one in tags]

        def read(indices: Sequence[int]) -> Iterator[Any]:
            with naming_damage(path):
                for index, stored in zip(indices, pixels.stored(indices), strict=True):
                    yield pixels.values(stored, scales[index])

        return [_frame(pixels, one, read, scales[one.index].units) for one in tags]


def _frame(pixels: Pixels, tags: Tags, read: Any, units: str | None) -> Frame:
    index = tags.index
    placed = tags
    if detectors := tags.get("DetectorInformationSequence"):  # Where SPECT keeps its geometry.
        placed = tags if "ImagePositionPatient" in tags.header else Tags(detectors[0], [])
    cosines = placed.numbers("ImageOrientationPatient", 6, "PlaneOrientationSequence")
    orientation = unit_vectors(cosines[3:], cosines[:3]) if cosines else _lettered(tags)
    corner = placed.numbers("ImagePositionPatient", 3, "PlanePositionSequence")
    (a, b, c), (d, e, f) = ((0, 1, 0), (1, 0, 0)) if orientation is None else orientation.tolist()
    normal = np.array([e * c - f * b, f * a - d * c, d * b - e * a])
    position = None if corner is None else np.array(corner)
    depth = 0.0 if position is None else round(float(normal @ position), 3)
    if position is not None and index and not tags.groups:  # One position, and then even steps.
        steps = tags.entry("SliceVector") - 1 if "SliceVector" in tags.header else index
        position = position + steps * tags.number("SpacingBetweenSlices") * normal
    kind = kind_of(tags)
    patient = tags.text("PatientID") or tags.text("PatientName") or None
    image = Slice(pixels.path, index, pixels.count, read, position, patient=patient)
    stack = Stack(
        image.name,
        [image],
        (pixels.options["rows"], pixels.options["columns"]),
        _spacing(tags),
        orientation,
        "phase" if kind["component"] == "phase" else units,
        tags.text("FrameOfReferenceUID") or None,
    )
    return Frame(
        stack,
        uid=tags.text("SeriesInstanceUID"),
        number=tags.text("SeriesNumber"),
        description=tags.text("SeriesDescription"),
        kind=kind,
        settings=settings_of(tags),
        duration=duration_of(tags),
        localiser="LOCALIZER" in image_type(tags),
        order=(tags.number("AcquisitionNumber"), tags.number("InstanceNumber")),
        depth=depth,
    )


def _spacing(tags: Tags) -> Spacing:
    """The size of a pixel in the patient, which in a magnified view is less than the detector's."""
    steps = tags.numbers("PixelSpacing", 2, "PixelMeasuresSequence")
    for keyword in _SPACINGS:
        steps = steps if steps and min(steps) > 0 else tags.numbers(keyword, 2)
    if not steps:
        return None
    down, across = steps
    at_detector = steps == tags.numbers("ImagerPixelSpacing", 2)
    if at_detector and (factor := _magnification(tags)) > _CONTACT_MAGNIFICATION:
        return recorded(down / factor, across / factor)
    return recorded(down, across)


def _magnification(tags: Tags) -> float:
    """The factor by which a radiograph is enlarged; 0 if that is not recorded."""
    if stated := tags.number("EstimatedRadiographicMagnificationFactor"):
        return stated
    to_patient = tags.number("DistanceSourceToPatient")
    return tags.number("DistanceSourceToDetector") / to_patient if to_patient else 0.0


def _lettered(tags: Tags) -> Any:
    """A radiograph's orientation, from the letters for the way that its rows and columns run."""
    letters = [word[:1] for word in tags.get("PatientOrientation") or ()]
    if len(letters) != 2 or not set(letters) <= set(_TOWARDS):
        return None
    across, down = (_TOWARDS[letter] for letter in letters)
    return None if across @ down else np.array([down, across])
