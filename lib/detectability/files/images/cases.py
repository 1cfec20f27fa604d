"""What the observer is shown at a time: each image of a stack, or each of several volumes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...parallel import Progress, share_of
from . import matching
from .archives import naming_zips
from .finding import Listing, find_files, find_folders
from .opening import chosen_stack
from .stack import Stack

_FEWEST_VOLUMES = 5  # Fewer files than this are parts of one stack, unless the user says not.


@dataclass(frozen=True, eq=False)
class Cases:
    """All the images as one `whole` stack; and the `volumes`, if those are the cases."""

    whole: Stack
    volumes: Sequence[Stack] = ()

    @property
    def model(self) -> Stack:
        """The stack whose axes, and order of slices, others are to take."""
        known = (volume for volume in self.volumes if volume.orientation is not None)
        return next(known, self.whole)

    def oriented(self, model: Stack) -> tuple["Cases", str]:
        """With the axes and the slices running as those of `model`; and the change in words."""
        if not self.volumes:
            whole, change = matching.oriented(self.whole, model)
            return Cases(whole), change
        volumes, changes = zip(*(matching.oriented(x, model) for x in self.volumes), strict=True)
        change = ", or ".join(dict.fromkeys(filter(None, changes)))
        if change and not all(changes):
            change = f"some {change}"
        whole = replace(matching.joined(self.whole.source, volumes), ignored=self.whole.ignored)
        return Cases(whole, volumes), change


@naming_zips()
def open_cases(
    source: str | Path, kind: str | None, image_axis: int | None, sliced: bool, progress: Progress
) -> Cases:
    """The cases in a file or a folder, whose `kind` is "images", "volumes" or not stated.

    Unless it is stated, only a folder of folders and an array of four axes are taken for volumes,
    since neither can be a stack of single images. `sliced` says whether the user chooses slices.
    """
    listing = find_files(source)
    if kind != "images" and (found := _folder_of_volumes(listing, kind, image_axis, progress)):
        return found
    whole = chosen_stack(listing, image_axis, progress)
    if kind == "images":
        return Cases(whole)
    stored = _stored_volumes(whole)
    if kind == "volumes" or whole.holds_volumes:
        return Cases(whole, stored or _by_position(whole))
    even = len({len(volume.slices) for volume in stored}) == 1
    if len(stored) >= _FEWEST_VOLUMES and (even or sliced):
        raise InputError(
            f"{source} holds {len(stored):,} files of several images each. If each file is one "
            "volume, to be seen as a whole, say `cases='volumes'`; if each image is a case of its "
            "own, say `cases='images'`"
        )
    return Cases(whole)


def _folder_of_volumes(
    listing: Listing, kind: str | None, image_axis: int | None, progress: Progress
) -> Cases | None:
    """A volume for each folder within this one; None if that is not how it is laid out."""
    entries = listing.folders
    if len(entries) < 2:
        return None
    # Once the user has said that they are volumes, a few previews beside them do not matter.
    tolerated = len(entries) - 1 if kind == "volumes" else 0
    if len(list(itertools.islice(listing.images(), tolerated + 1))) > tolerated:
        return None
    folders = find_folders(listing)
    filled = sum(any(folder.images(dicom_only=listing.is_disc)) for folder in folders)
    # The top folder of a zip may be a disc's, and a few folders in that are its series.
    fewest = _FEWEST_VOLUMES if listing.archives else 2
    if filled < fewest and kind != "volumes":
        return None
    volumes = []
    ignored = [entry.name for entry in listing.formats if entry not in entries]
    for index, folder in enumerate(folders):
        volumes.append(chosen_stack(folder, image_axis, share_of(progress, index, len(folders))))
        ignored += [f"{entries[index].name}/{name}" for name in volumes[-1].ignored]
    return Cases(replace(matching.joined(listing.source, volumes), ignored=ignored), volumes)


def _stored_volumes(whole: Stack) -> list[Stack]:
    """Those of an array of four axes, or one for each of several files of several images."""
    if any(one.count == 1 for one in whole.slices):
        return []
    runs = itertools.groupby(whole.slices, lambda one: one.volume_name)
    volumes = [replace(whole, source=name, slices=list(slices)) for name, slices in runs]
    return volumes if len(volumes) > 1 else []


def _by_position(whole: Stack) -> list[Stack]:
    """A volume for each pass through the object, as joined DICOM series make them."""
    positions, axes = whole.positions, whole.orientation
    starts: list[int] = []
    if positions is not None and axes is not None:
        steps = np.diff(positions @ np.cross(*axes))
        starts = (np.flatnonzero(steps * steps[:1] <= 0) + 1).tolist()
    runs = np.split(np.arange(len(whole.slices)), starts)
    if not starts or min(map(len, runs)) < 2:
        raise InputError(
            f"{whole.source} does not hold several volumes. Give a folder with a file, a folder or "
            "a DICOM series for each, or an array [case, slice, row, col]; or drop `cases`"
        )
    named = (f"the volume that starts with {whole.slices[run[0]].name}" for run in runs)
    return [
        replace(whole.taking(run.tolist()), source=name)
        for run, name in zip(runs, named, strict=True)
    ]
