"""How images are to be measured: slices, places, sizes and channels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ... import typed
from ...arrays import Array
from ...errors import InputError, non_negative, one_of, positives, whole
from ...grid import Grid
from ...studies.findings.finding import allowed_names
from ..images import slices
from ..images.regions import Region
from ..images.stack import Spacing, Stack
from . import lengths
from .channel_sets import ChannelChoice

_CHEAP_PROFILE_PIXELS = 2**22


@dataclass(frozen=True)
class Lesion:
    """One lesion's `region`, signal-absent `places`, channels, and the user's `name` for it."""

    region: Region
    places: list[Region]
    profiles: Array
    channels: str
    name: str | None

    @property
    def label(self) -> str:
        """Its name, or else its centre."""
        return self.name or self.region.label

    @property
    def heading(self) -> str:
        """The label, as it begins a line."""
        return self.name or f"At {self.region.label}"

    @property
    def located(self) -> str:
        """Its centre, after any name."""
        return f"{self.name} at {self.region.label}" if self.name else self.region.label


@dataclass(frozen=True)
class Setup:
    """The options of `detectability measure`, by the same names.

    A length is a number of pixels, or text such as "20mm". A position is (row, col) in pixels
    counted from 0, or text such as "94.5,160.5" or "61,103mm".

    Args:
        at: The lesion's centre, or a list of them. By default, the middle of the image.
        size: The side of the region: one length, or one for each of `at`. By default, the whole
            image.
        channels: "laguerre-gauss", "dense-dog", "sparse-dog", "gabor", "dyadic" or "all-pass".
        count: How many Laguerre-Gauss channels (by default 5) or dyadic bands (6).
        width: The width of Laguerre-Gauss channels, which they need: about the lesion's diameter.
            One length, or one for each of `at`.
        scale: For the other sets, the length that one of their pixels becomes. By default they
            are not stretched.
        absent_at: One position or a list, from which to take the signal-absent regions. By
            default, the lesion's.
        every: Use one in this many of the chosen images, or of the volumes, from the first.
        remove_mean: Whether to take each region's own mean from it, slice by slice.
        pixel: The pixel size in mm, one number or (rows, columns). By default, as recorded.
        image_axis: The axis of a file that counts its images. By default, the last in a MATLAB
            file and otherwise the first. In an array of four axes it counts the slices, and is by
            default 2 or 1.
        slices: The images to use, counted from 0 with the end excluded: text such as "28:43" or
            "0:10,20:30", a `range`, or a list of such or of single numbers. Of volumes, these
            slices of each. By default, all.
        absent_slices: The same for the signal-absent images. By default they are `slices`; or
            all, in a stack that is too short to have those.
        internal_noise: The observer's own variance in each channel, as a multiple of that
            channel's. By default there is none.
        cases: What the observer is shown at a time: "images" or "volumes". By default, volumes for
            an array of four axes or a folder of folders; a folder that may be either is refused.
        lesion_names: Your name for the lesion or insert, or a list with one for each of `at`. By
            default each is called by its centre.
        groups: A CSV file that says which images belong together, such as by patient, in the
            columns file and group, and image for a file that holds several. By default the groups
            are the patients, if DICOM files name four or more in each class; otherwise they are
            sought in the images.
        allow: The names of the findings that are not to stop the run, as for `studies.estimate`.
    """

    at: Any = None
    size: Any = None
    channels: str = "laguerre-gauss"
    count: int | None = None
    width: Any = None
    scale: Any = None
    absent_at: Any = None
    every: int = 1
    remove_mean: bool = False
    pixel: Any = None
    image_axis: int | None = None
    slices: Any = None
    absent_slices: Any = None
    internal_noise: float = 0.0
    cases: str | None = None
    lesion_names: Any = None
    groups: str | Path | None = None
    allow: Any = None

    def __post_init__(self) -> None:
        for name in ("at", "absent_at"):
            object.__setattr__(self, name, _positions(getattr(self, name)))
        for name in ("size", "width"):
            object.__setattr__(self, name, _listed(getattr(self, name)))
            if len(getattr(self, name)) not in (0, 1, self.lesion_count):
                raise InputError(f"give `{name}` once, or once for each `at`")
        if not self.size and (self.lesion_count > 1 or self.absent_at):
            raise InputError("several places need `size`, the side of the region at each")
        object.__setattr__(self, "every", whole("every", self.every))
        object.__setattr__(self, "remove_mean", typed.switch("remove_mean", self.remove_mean))
        non_negative("internal_noise", self.internal_noise)
        if self.cases is not None:
            one_of("cases", self.cases, ["images", "volumes"])
        object.__setattr__(self, "lesion_names", _names(self.lesion_names, self.lesion_count))
        object.__setattr__(self, "allow", allowed_names(self.allow))
        if not isinstance(self.groups, str | Path | None):
            raise InputError(
                "`groups` must be the path of a CSV file with the columns file and group"
            )
        _choice(self, 0)
        for name in ("slices", "absent_slices"):
            slices.ranges(name, getattr(self, name))

    @property
    def lesion_count(self) -> int:
        """How many verdicts a condition gives."""
        return len(self.at) or 1

    @property
    def in_millimetres(self) -> bool:
        """Whether it means the same whatever the pixel size."""
        channels = self.width + _listed(self.scale)
        places = self.at + self.absent_at + self.size
        return bool(channels) and all(map(lengths.is_mm, channels + places))

    def spacing(self, recorded: Spacing) -> Spacing:
        """The pixel size to use: that given, or else that recorded.

        Args:
            recorded: The files' mm between rows and between columns; None if not known.
        """
        if self.pixel is None:
            return recorded
        down, across = positives("pixel", lengths.pair("pixel", self.pixel, one_will_do=True))
        return float(down), float(across)

    def lesions(
        self, image: tuple[int, int], spacing: Spacing, regions: int | None = None
    ) -> list[Lesion]:
        """Each lesion's region, signal-absent places and channels.

        Args:
            image: The images' rows and columns.
            spacing: Their mm between rows and between columns; None if not known.
            regions: How many regions the two classes hold, so that far too many channels are
                refused before they are drawn. None checks nothing.
        """
        lesions = []
        for index, at in enumerate(self.at or [Grid(image).centre]):
            size, choice = _own(self.size, index), _choice(self, index)
            shape = None if size is None else lengths.region_shape(size, spacing)
            region = _region_around(lengths.position("at", at, spacing), shape, image)
            others = [lengths.position("absent_at", x, spacing) for x in self.absent_at]
            places = [_region_around(centre, shape, image) for centre in others] or [region]
            # `estimate` counts the independent channels, but only once they are drawn.
            count = len(choice.unit_set)
            if (
                regions
                and count >= regions
                and count * np.prod(region.shape) > _CHEAP_PROFILE_PIXELS
            ):
                raise InputError(
                    f"too few images: {regions} cannot support {count:,} channels; use more "
                    "images, or a smaller `count`"
                )
            if choice.kind == "laguerre-gauss" and choice.width is None:
                raise InputError(
                    "Laguerre-Gauss channels need `width`, since the SNR depends on it. Give about "
                    "the lesion's diameter, as in `width=5` for pixels or `width='3mm'`; or choose "
                    "a set of fixed size, such as `channels='dense-dog'`"
                )
            profiles = choice.profiles(region.shape, region.at, spacing)
            name = _own(self.lesion_names, index)
            lesions.append(Lesion(region, places, profiles, choice.name, name))
        return lesions


def slices_of(setup: Setup, present: Stack, absent: Stack) -> tuple[list[int], list[int]]:
    """The numbers of each class's chosen slices."""
    ours = slices.ranges("slices", setup.slices)
    theirs = slices.ranges("absent_slices", setup.absent_slices)
    if not theirs and slices.needed(ours) <= len(absent.slices):
        theirs = ours
    return (
        slices.numbers("slices", ours, len(present.slices), present.source),
        slices.numbers("absent_slices", theirs, len(absent.slices), absent.source),
    )


def _region_around(
    centre: tuple[float, float], shape: tuple[int, int] | None, image: tuple[int, int]
) -> Region:
    """The region of this `shape`, which must lie in the image; with no `shape`, the whole image."""
    region = Region(centre, (0, 0), image) if shape is None else Region.around(centre, shape)
    if not region.lies_within(image):
        raise InputError(
            f"the region at {region.label} leaves the image: it takes {region.extent}, but the "
            f"image is {image[0]} × {image[1]}. Move it (`at` is row,col, from 0) or use a "
            "smaller `size`"
        )
    return region


def _choice(setup: Setup, index: int) -> ChannelChoice:
    return ChannelChoice(setup.channels, setup.count, _own(setup.width, index), setup.scale)


def _names(given: Any, count: int) -> list[str]:
    names = [typed.one_line(name) for name in _listed(given)]
    if names and len(names) != count:
        raise InputError(f"give one name (`lesion_names`) for each `at`: {count}, not {len(names)}")
    if not all(names) or len(set(names)) < len(names):
        raise InputError("each lesion needs a name of its own (`lesion_names`), and none is empty")
    return names


def _own(given: list[Any], index: int) -> Any:
    """One lesion's value, of those given once or once for each."""
    return given[index % len(given)] if given else None


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | np.ndarray) else [given]


def _positions(given: Any) -> list[Any]:
    """One position or a list of them, as a list."""
    listed = _listed(given)
    return [listed] if listed and isinstance(listed[0], int | float | np.number) else listed
