"""The first step from a path to its images: which files are there, and in what format."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import InputError
from ..reading import naming_damage, split_source
from .formats import ARRAYS, KNOWN, format_of
from .nifti import partner

# SPM keeps a .mat beside each Analyze header, and STIR a second header beside its own.
_COMPANIONS = {".mat": ".hdr", ".ahv": ".hv"}


@dataclass(frozen=True)
class Listing:
    """What lies at a `path`, which the user wrote as `source`, perhaps with ::`name` after it.

    `formats` has each entry in order, with its format, or with None if it is no image file. The
    listing of a single file has that file as its one entry.
    """

    source: str
    path: Path
    name: str | None
    formats: dict[Path, str | None]

    def files_in(self, kind: str) -> list[Path]:
        """The files of one format."""
        return [path for path, own in self.formats.items() if own == kind]

    def without(self, kind: str) -> "Listing":
        """The same entries, with those of one format no longer counted as images."""
        return replace(self, formats=self.formats | dict.fromkeys(self.files_in(kind)))

    def name_within(self, kind: str) -> str | None:
        """The array or series that `name` chooses; None if it only chooses this format."""
        chooses_format = self.path.is_dir() and (self.name or "").casefold() == kind.casefold()
        return None if chooses_format else self.name

    def chosen_format(self) -> str:
        """The format of the files that make up the stack."""
        found = sorted({kind for kind in self.formats.values() if kind})
        if not found:
            entries = [f"{path.name}/" if path.is_dir() else path.name for path in self.formats]
            raise InputError(
                f"{self.path} holds no images, but {', '.join(entries[:5]) or 'nothing'}; "
                f"folders within it are not searched, and {KNOWN}"
            )
        for kind in found:
            if self.name and not self.name_within(kind):
                return kind
        if "DICOM" in found:  # What lies beside a DICOM series is a preview or a note.
            return "DICOM"
        if len(found) > 1:
            raise InputError(
                f"{self.path} holds images of several formats, {' and '.join(found)}; "
                f"choose one, as in {self.path}::{found[0]}"
            )
        if self.name and self.path.is_dir() and found[0] not in ARRAYS:
            raise InputError(
                f"{self.path} holds only {found[0]} files, so there is no {self.name!r} to choose"
            )
        return found[0]


def find_files(source: str | Path) -> Listing:
    """List a file or a folder. Hidden files are passed over."""
    path, name = split_source(source)
    if not path.exists():
        raise InputError(f"there is no file or folder {str(path)!r}")
    if not path.is_dir():
        return _single_file(str(source), path, name)
    with naming_damage(path):
        entries = sorted((entry for entry in path.iterdir() if entry.name[0] != "."), key=_natural)
    formats = {
        entry: None if entry.is_dir() or _is_companion(entry) else format_of(entry)
        for entry in entries
    }
    return Listing(str(source), path, name, formats)


def find_folders(listing: Listing) -> list[Listing]:
    """The listing of each folder within this one, to which the same ::name applies."""
    folders = [entry for entry in listing.formats if entry.is_dir()]
    ending = f"::{listing.name}" if listing.name else ""
    return [find_files(f"{folder}{ending}") for folder in folders]


def _single_file(source: str, path: Path, name: str | None) -> Listing:
    if format_of(path) is None and path.name.lower().endswith((".img", ".img.gz")):
        path = partner(path, ".hdr")  # The user named the pixels of an Analyze pair.
    kind = format_of(path)
    if kind is None:
        raise InputError(f"{path} is not an image file, or is cut very short; {KNOWN}")
    return Listing(source, path, name, {path: kind})


def _is_companion(path: Path) -> bool:
    return path.suffix in _COMPANIONS and path.with_suffix(_COMPANIONS[path.suffix]).exists()


def _natural(path: Path) -> list[int | str]:
    """A key that sorts slice2 before slice10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
