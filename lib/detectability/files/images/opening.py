"""The third step from a path to its images: the one stack that the headers make."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...arrays import Array
from ...errors import InputError
from ...parallel import Progress
from ..reading import enough_memory
from .archives import archive_of, naming_zips, with_zip_names
from .dicom.series import chosen_series
from .finding import Listing, descended, find_files
from .headers import read_headers
from .matching import joined
from .stack import Axis, Spacing, Stack, axis_of_three, volume


@dataclass(frozen=True)
class Images:
    """A stack of images in memory.

    Attributes:
        pixels: The values, as [image, row, col] in floating point.
        spacing: The mm between rows and between columns; None if not recorded, or if the
            headers give more than one size.
    """

    pixels: Array = field(repr=False)
    spacing: Spacing


def read_images(path: str | Path, image_axis: int | None = None) -> Images:
    """Read a file, a folder or a zip of images into memory.

    A file that cannot be read is an error, and is never skipped.

    Args:
        path: A file, a folder or a zip. If a folder has no images of its own, the folders within
            it are searched. `path::name` chooses among DICOM series, or among a file's arrays.
        image_axis: The axis that counts the images. By default it is the last in a MATLAB file,
            and otherwise the first.

    Returns:
        The `pixels` [image, row, col] in floating point, and their `spacing` in mm between rows
        and between columns, which is None if not recorded.

    >>> import tempfile, numpy as np
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/stack.npy", np.zeros((20, 8, 8), dtype="int16"))
    ...     images = read_images(folder)
    >>> images.pixels.shape, images.spacing
    ((20, 8, 8), None)
    """
    stack = open_stack(path, image_axis)
    with enough_memory(f"hold all of {path}"):
        return Images(stack.pixels(), stack.spacing)


@naming_zips()
def open_stack(source: str | Path, image_axis: int | None = None) -> Stack:
    """Find the images of `read_images`, and check that they are alike, without holding them."""
    stack = chosen_stack(find_files(source), image_axis)
    if stack.holds_volumes:
        raise InputError(
            f"{source} has four axes, but must be one image or a stack of them, with two or three "
            "axes"
        )
    return stack


def chosen_stack(listing: Listing, image_axis: int | None, progress: Progress = None) -> Stack:
    """The listing's one DICOM series or those that it names, or else all its files joined."""
    listing = descended(listing)
    headers = read_headers(listing, image_axis, progress)
    if headers.frames:
        stack = chosen_series(listing.path, headers.frames, listing.name_within("DICOM"))
        if not listing.path.is_dir():
            stack = _counted_along(listing.path, stack, axis_of_three(image_axis))
    else:
        stack = joined(listing.source, headers.files)
    return replace(
        stack,
        source=with_zip_names(listing.source),
        slices=[replace(one, archive=archive_of(one.path)) for one in stack.slices],
        ignored=[*headers.unread, *stack.ignored],
    )


def _counted_along(path: Path, frames: Stack, axis: int | None) -> Stack:
    """The frames of one DICOM file, taken as an array whose images lie along `axis`."""
    if not axis or len(frames.slices) == 1:
        return frames
    axes = [Axis(side) for side in frames.shape]
    return volume(path, axes, lambda _: iter(frames.pixels()), axis, units=frames.units)
