"""The first step from a path to its images: which files are there, and in what format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import InputError
from ..reading import naming_damage, split_source
from .archives import Archive, archive_of, enclosing_zip, is_hidden, is_zip, unpacked
from .dicom.pixels import holds_pixels
from .formats import ARRAYS, KNOWN, format_of
from .nifti import partner

# SPM keeps a .mat beside each Analyze header, and STIR a second header beside its own.
_COMPANIONS = {".mat": ".hdr", ".ahv": ".hv"}
_DISC_INDEX = "DICOMDIR"
# A disc has far fewer, so a search that meets this many was started in the wrong place.
_MAX_FOLDERS_SEARCHED = 10_000


@dataclass(frozen=True)
class Listing:
    """What lies at a `path`, which the user wrote as `source`, perhaps with ::`name` after it.

    `formats` has each entry in order, with its format, or with None if it is no image file. The
    listing of a single file has that file as its one entry. Holding the `archives` keeps the
    entries that were unpacked from them on disk.
    """

    source: str
    path: Path
    name: str | None
    formats: dict[Path, str | None]
    archives: tuple[Archive, ...] = ()

    @property
    def is_disc(self) -> bool:
        """Whether there is a DICOMDIR, the index that lies at the top of a disc of DICOM files."""
        return any(path.name.upper() == _DISC_INDEX for path in self.formats)

    def images(self, dicom_only: bool = False) -> Iterator[Path]:
        """The image files. On a disc, those that are not DICOM belong to its viewer."""
        dicom_only = dicom_only or self.is_disc
        for path, kind in self.formats.items():
            if kind == "DICOM":
                if holds_pixels(path):
                    yield path
            elif kind and not dicom_only:
                yield path

    @property
    def folders(self) -> list[Path]:
        """The folders within this one, or else its zips. A zip within a zip is never opened."""
        folders = [entry for entry in self.formats if entry.is_dir()]
        if folders or archive_of(self.path):
            return folders
        return [entry for entry in self.formats if is_zip(entry)]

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
                f"{self.path} holds no images, but {', '.join(entries[:5]) or 'nothing'}; {KNOWN}"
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
    """List a file, a folder or a zip, without looking into the folders within it."""
    path, name = split_source(source)
    return replace(_listing(path, name), source=str(source))


def find_folders(listing: Listing) -> list[Listing]:
    """The listing of each folder within this one, to which the same ::name applies."""
    return [_listing(folder, listing.name) for folder in listing.folders]


def descended(listing: Listing) -> Listing:
    """The listing itself if it has images, and otherwise that of the files in the folders below.

    Each branch is followed down to the first folder that has images of its own, and no further.
    """
    formats: dict[Path, str | None] = {}
    archives: list[Archive] = []
    waiting = [listing]
    searched = set()
    while waiting:
        folder = waiting.pop()
        if folder.path.resolve() in searched:  # A link may lead back to a folder above it.
            continue
        searched.add(folder.path.resolve())
        if len(searched) > _MAX_FOLDERS_SEARCHED:
            raise InputError(
                f"{listing.path} holds more than {_MAX_FOLDERS_SEARCHED:,} folders, which is too "
                "many to search; name the one that holds the images"
            )
        formats |= folder.formats
        archives += folder.archives
        if not any(folder.images()):
            for entry in folder.folders:
                del formats[entry]
            waiting += reversed(find_folders(folder))
    if not any(formats.values()):
        return listing
    return replace(listing, formats=formats, archives=tuple(archives))


def _listing(path: Path, name: str | None) -> Listing:
    zipped = enclosing_zip(path)
    if zipped and archive_of(zipped):
        raise InputError(f"{zipped} is a zip within a zip; unpack the outer one first")
    if zipped:
        archive = unpacked(zipped)
        listing = _listing_on_disk(archive.folder / path.relative_to(zipped), name)
        entries = list(listing.formats)
        if path == zipped and len(entries) == 1 and entries[0].is_dir():
            # Most programs put the folder that was zipped at the top, and the zip stands for it.
            listing = _listing_on_disk(entries[0], name)
        listing = replace(listing, archives=(archive,))
    else:
        listing = _listing_on_disk(path, name)
    return replace(listing, source=f"{path}::{name}" if name else str(path))


def _listing_on_disk(path: Path, name: str | None) -> Listing:
    if not path.exists():
        raise InputError(f"there is no file or folder '{path}'")
    if path.name.upper() == _DISC_INDEX and path.is_file():
        path = path.parent  # Viewers open a disc by its index, so users may well name that.
    if not path.is_dir():
        return _single_file(path, name)
    with naming_damage(path):
        entries = [entry for entry in path.iterdir() if not is_hidden(entry.name)]
    formats = {
        entry: None if entry.is_dir() or _is_companion(entry) else format_of(entry)
        for entry in sorted(entries, key=_natural)
    }
    return Listing(str(path), path, name, formats)


def _single_file(path: Path, name: str | None) -> Listing:
    if format_of(path) is None and path.name.lower().endswith((".img", ".img.gz")):
        path = partner(path, ".hdr")  # The user named the pixels of an Analyze pair.
    kind = format_of(path)
    if kind is None:
        raise InputError(f"{path} is not an image file, or is cut very short; {KNOWN}")
    return Listing(str(path), path, name, {path: kind})


def _is_companion(path: Path) -> bool:
    return path.suffix in _COMPANIONS and path.with_suffix(_COMPANIONS[path.suffix]).exists()


def _natural(path: Path) -> list[int | str]:
    """A key that sorts slice2 before slice10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
