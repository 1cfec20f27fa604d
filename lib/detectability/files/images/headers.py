"""The second step from a path to its images: what the files' headers say."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError, whole
from ...parallel import Progress
from ..reading import damaged
from .arrays import open_array
from .dicom.frames import Frame, read_frames
from .finding import Listing
from .formats import ARRAYS
from .interfile import open_interfile
from .metaimage import open_metaimage
from .nifti import open_nifti
from .nrrd import open_nrrd
from .png import open_png
from .stack import Stack, axis_of_three
from .tiff import holds_channels, open_tiff

_OPENERS: dict[str, Callable[[Path, int | None], Stack]] = {
    "MetaImage": open_metaimage,
    "NIfTI": open_nifti,
    "Analyze": open_nifti,
    "Interfile": open_interfile,
    "NRRD": open_nrrd,
    "TIFF": open_tiff,
    "PNG": open_png,
}
# A header names such files and reads them, so they are not among those that were left out.
_DATA_SUFFIXES = (".raw", ".zraw", ".raw.gz", ".img", ".img.gz", ".v", ".i33")


@dataclass(frozen=True, eq=False)
class Headers:
    """Either DICOM `frames` or a stack for each of other `files`; and the entries left `unread`."""

    unread: list[str]
    frames: list[Frame] = field(default_factory=list)
    files: list[Stack] = field(default_factory=list)


def read_headers(listing: Listing, image_axis: int | None, progress: Progress) -> Headers:
    """Read the header of every file in the listing's chosen format."""
    if image_axis is not None:
        image_axis = whole("image_axis", image_axis, -3, 3)
    if listing.chosen_format() == "DICOM":
        headers = _dicom_headers(listing, progress)
        if headers.frames:
            return headers
        if not listing.path.is_dir():
            raise InputError(f"{listing.path} is a DICOM file, but holds no image")
        listing = listing.without("DICOM")  # Those files were only reports, or a directory.
    kind = listing.chosen_format()
    paths, name = listing.files_in(kind), listing.name_within(kind)
    _require_one_folder(listing, paths)
    files = [_open_file(path, kind, name, image_axis) for path in _counted(paths, progress)]
    if kind == "TIFF" and len(paths) > 1 and holds_channels(paths[0]):
        raise InputError(f"{paths[0]} holds several channels; save each in a folder of its own")
    others = [path.name for path, own in listing.formats.items() if own != kind]
    unread = [other for other in others if not other.lower().endswith(_DATA_SUFFIXES)]
    return Headers(unread, files=files)


def _require_one_folder(listing: Listing, paths: list[Path]) -> None:
    """Only DICOM's headers can say whether the files of several folders belong together."""
    folders = list(dict.fromkeys(str(path.parent) for path in paths))
    if len(folders) > 1:
        raise InputError(
            f"{listing.path} holds images in {len(folders):,} folders, such as {folders[0]} and "
            f"{folders[1]}; choose one, by giving its path"
        )


def _dicom_headers(listing: Listing, progress: Progress) -> Headers:
    paths = listing.files_in("DICOM")
    # A slice that was cut to nothing looks like a stray file, and only its name gives it away.
    patterns = {_name_pattern(path) for path in paths}
    for path, kind in listing.formats.items():
        if kind != "DICOM" and _name_pattern(path) in patterns and not path.is_dir():
            raise damaged(path, "it is named like the slices, but is no DICOM file")
    by_file = {path: read_frames(path) for path in _counted(paths, progress)}
    unread = [path.name for path in listing.formats if not by_file.get(path)]
    return Headers(unread, frames=[frame for frames in by_file.values() for frame in frames])


def _open_file(path: Path, kind: str, name: str | None, image_axis: int | None) -> Stack:
    if name is not None and path.suffix.lower() not in (".mat", ".npz"):
        raise InputError(f"{path} holds one stack, so there is no {name!r} to choose; drop it")
    if kind in ARRAYS:
        return open_array(path, name, image_axis)
    return _OPENERS[kind](path, axis_of_three(image_axis))


def _counted(paths: list[Path], progress: Progress) -> Iterator[Path]:
    for done, path in enumerate(paths, 1):
        yield path
        if progress:
            progress(done / len(paths))


def _name_pattern(path: Path) -> Path:
    return path.with_name(re.sub(r"\d+", "0", path.name))
