"""Which format a file is in."""

from collections.abc import Mapping
from pathlib import Path

from ..reading import first_bytes
from .dicom.frames import is_dicom
from .interfile import is_interfile

_SUFFIXES = {
    "MetaImage": (".mha", ".mhd"),
    "NIfTI": (".nii", ".nii.gz"),
    "NRRD": (".nrrd", ".nhdr"),
    "TIFF": (".tif", ".tiff"),
    "PNG": (".png",),
    "MATLAB": (".mat",),
    "NumPy": (".npy", ".npz"),
}
# A DICOM file may have any of these names, and an Interfile header any of Analyze's.
_LOOSE_SUFFIXES = {"Analyze": (".hdr", ".hdr.gz"), "Interfile": (".hv", ".h33")}
ARRAYS = ("MATLAB", "NumPy")
KNOWN = "the formats are DICOM, " + ", ".join(sum((_SUFFIXES | _LOOSE_SUFFIXES).values(), ()))


def format_of(path: Path) -> str | None:
    """The name of a file's format; None if it is not one of images."""
    if kind := _by_suffix(path, _SUFFIXES):
        return kind
    start = first_bytes(path, 512)
    if is_dicom(path, start):
        return "DICOM"
    return "Interfile" if is_interfile(start) else _by_suffix(path, _LOOSE_SUFFIXES)


def _by_suffix(path: Path, suffixes: Mapping[str, tuple[str, ...]]) -> str | None:
    return next((kind for kind, ends in suffixes.items() if path.name.lower().endswith(ends)), None)
