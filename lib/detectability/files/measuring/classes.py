"""A condition's two classes of images, opened and made comparable, before any pixel is read."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...parallel import Progress, share_of
from ..images import matching, slices
from ..images.cases import Cases, open_cases
from ..images.regions import Region
from ..images.stack import Spacing, Stack
from .groups import Case, GroupTable, stated_groups
from .setup import Lesion, Setup, slices_of

Source = str | Path
Condition = tuple[Source, Source | None]
"""The signal-present images, and the signal-absent ones or None to take them from the same."""

_WHOLE_IMAGE_PIXELS = 2**25
_LISTED = 6


@dataclass(frozen=True, eq=False)
class Chosen:
    """One class: its `cases`, their `change` to match the first, and the slices to use."""

    cases: Cases
    change: str
    numbers: list[int]
    every: int

    @property
    def whole(self) -> Stack:
        """All the images that were found."""
        return self.cases.whole

    @cached_property
    def stack(self) -> Stack:
        """The images that are used; of volumes, one volume's after another's."""
        if volumes := self.cases.volumes[:: self.every]:
            return replace(self.whole, slices=[x.slices[n] for x in volumes for n in self.numbers])
        return self.whole.taking(self.numbers[:: self.every])

    @property
    def depth(self) -> int:
        """The number of slices in each case."""
        return len(self.numbers) if self.cases.volumes else 1

    @property
    def members(self) -> list[Case]:
        """The images of each case that is used."""
        images = self.stack.slices
        return [images[start : start + self.depth] for start in range(0, len(images), self.depth)]

    def names(self, word: str) -> list[str]:
        """For messages: each volume's name, or each image's file and the number that chooses it."""
        if self.cases.volumes:
            return [volume.source for volume in self.cases.volumes[:: self.every]]
        pairs = zip(self.stack.slices, self.numbers[:: self.every], strict=True)
        return [f"{one.name} ({word} {number})" for one, number in pairs]

    @property
    def identities(self) -> set[tuple[Path, int, str | None]]:
        """Equal for the same image, however its path was written."""
        return {(one.location.resolve(), one.index, one.array) for one in self.stack.slices}

    @property
    def described(self) -> str:
        """What was read, in words."""
        (count, rows, cols), ignored = self.whole.shape, self.whole.ignored
        kind = f"{len(self.cases.volumes):,} volumes, with slices" if self.cases.volumes else ""
        words = f"{self.whole.source}: {kind or f'{count:,} images'} of {rows} × {cols}"
        if self.change:
            words += f", {self.change} to match the first stack"
        if len(self.numbers) < count:
            words += f"; slices {slices.in_words(self.numbers)}"
        if ignored:
            words += f"; not read: {', '.join(ignored[:_LISTED])}"
        if len(ignored) > _LISTED:
            words += f" and {len(ignored) - _LISTED} more"
        return words


@dataclass(frozen=True, eq=False)
class Opened:
    """A condition's classes, the pixel size to use, and whether the classes share any image.

    `labels` has the group of each case of each class, if a table or the headers state them.
    """

    present: Chosen
    absent: Chosen
    spacing: Spacing
    lesions: list[Lesion]
    same_images: bool
    labels: list[list[str]] | None

    @property
    def recorded_spacing(self) -> Spacing:
        """The pixel size that the files give."""
        return self.present.whole.spacing or self.absent.whole.spacing


def open_conditions(
    conditions: Sequence[Condition], setup: Setup, progress: Progress
) -> list[Opened]:
    """Read every header, and turn each stack to match the first that records its orientation."""
    table = None if setup.groups is None else GroupTable(setup.groups)
    opened: list[Opened] = []
    for index, condition in enumerate(conditions):
        classes = (one for x in opened for one in (x.present, x.absent))
        known = (one.cases.model for one in classes if one.whole.orientation is not None)
        share = share_of(progress, index, len(conditions))
        new = _open(condition, next(known, None), setup, table, share)
        for earlier in opened:
            _require_comparable(earlier, new, setup)
        opened.append(new)
    return opened


def _open(
    condition: Condition,
    model: Stack | None,
    setup: Setup,
    table: GroupTable | None,
    progress: Progress,
) -> Opened:
    present, absent = condition

    def cases_in(source: Source, half: int) -> Cases:
        sliced = setup.slices is not None
        own = share_of(progress, half, 2)
        return open_cases(source, setup.cases, setup.image_axis, sliced, own)

    one = cases_in(present, 0)
    one, change = one.oriented(model or one.model)
    two, other_change = one, change
    if absent is not None:
        two, other_change = cases_in(absent, 1).oriented(one.model)
        matching.require_alike(one.whole, two.whole)
        _require_same_place(one.whole, (0, 0), two.whole, (0, 0))
    first, second, numbers = one.whole, two.whole, _numbers(setup, one, two)
    ours = Chosen(one, change, numbers[0], setup.every)
    theirs = Chosen(two, other_change, numbers[1], setup.every)
    same_images = bool(ours.identities & theirs.identities)
    if same_images and not setup.absent_at:
        raise InputError(
            f"both classes would be the same images, those of {present}. Give separate "
            "signal-absent images, other slices of these with `absent_slices`, or lesion-free "
            "places in them with `absent_at`"
        )
    counts, (rows, cols) = (len(ours.stack.slices), len(theirs.stack.slices)), first.image_shape
    if not setup.size and max(counts) * rows * cols > _WHOLE_IMAGE_PIXELS:
        raise InputError(
            f"{present} has too many images of {rows} × {cols} to measure them whole; "
            "give the lesion's place with `at` and the side of its region with `size`"
        )
    for stack in (first, second):
        if stack.spacing_doubt and setup.pixel is None:
            raise InputError(
                f"{stack.source} {stack.spacing_doubt}; give the size at the lesion with `pixel`"
            )
    spacing = setup.spacing(first.spacing or second.spacing)
    regions = (counts[0] + counts[1] * max(len(setup.absent_at), 1)) // ours.depth
    lesions = setup.lesions(first.image_shape, spacing, regions)
    for lesion in lesions:
        _refuse_overlaps(lesion.places, [one.region for one in lesions if same_images])
    labels = stated_groups([ours.members, theirs.members], table)
    return Opened(ours, theirs, spacing, lesions, same_images, labels)


def _refuse_overlaps(places: Sequence[Region], lesions: Sequence[Region]) -> None:
    """Signal-absent `places` must be clear of each other, and of `lesions` in the same images."""
    pairs = [*itertools.combinations(places, 2), *itertools.product(places, lesions)]
    for place, other in pairs:
        if place.overlaps(other):
            raise InputError(
                f"the signal-absent region at {place.label} overlaps the region at {other.label}, "
                "so they are not independent. Move it (`absent_at`), or use a smaller `size`"
            )


def _numbers(setup: Setup, present: Cases, absent: Cases) -> tuple[list[int], list[int]]:
    """The numbers of each class's chosen slices: in its stack, or in each of its volumes."""
    if bool(present.volumes) != bool(absent.volumes):
        one, other = (present, absent) if present.volumes else (absent, present)
        raise InputError(
            f"{one.whole.source} holds volumes, but {other.whole.source} single images; give both "
            "classes in one form"
        )
    if not present.volumes:
        return slices_of(setup, present.whole, absent.whole)
    shortest, longest = (
        [end(x.volumes, key=lambda volume: len(volume.slices)) for x in (present, absent)]
        for end in (min, max)
    )
    numbers = slices_of(setup, *shortest)
    for volume, own in zip(shortest + longest, numbers + slices_of(setup, *longest), strict=True):
        if len(own) != len(numbers[0]):
            raise InputError(
                f"every volume must give as many slices, but {shortest[0].source} gives "
                f"{len(numbers[0])} and {volume.source} {len(own)}; choose those about the lesion "
                "with `slices`, and as many with any `absent_slices`"
            )
    return numbers


def _require_comparable(first: Opened, second: Opened, setup: Setup) -> None:
    one, two = first.present.whole, second.present.whole
    names = f"{one.source} and {two.source}"
    way_out = "give the places, `size` and `width` (or `scale`) in millimetres, as in `width='3mm'`"
    spacings = first.recorded_spacing, second.recorded_spacing
    if not matching.same_spacing(*spacings):
        unlike = f"{names} have unlike pixel spacings, {spacings[0]} and {spacings[1]} mm"
        if setup.pixel is not None:
            raise InputError(f"{unlike}, so no one `pixel` is true of both; drop it, and {way_out}")
        if not setup.in_millimetres:
            raise InputError(
                f"{unlike}, so lengths in pixels would give them different observers; {way_out}"
            )
    if one.image_shape != two.image_shape and setup.at and not setup.in_millimetres:
        raise InputError(
            f"{names} have unlike shapes, {one.image_shape} and {two.image_shape}, so a pixel "
            f"need not be the same place in both; use one grid, or {way_out}"
        )
    _require_same_place(one, first.lesions[0].region.centre, two, second.lesions[0].region.centre)


def _require_same_place(
    first: Stack, at: Sequence[float], other: Stack, to: Sequence[float]
) -> None:
    """Only within one frame of reference do the headers show a shift beyond doubt."""
    if first.frame_of_reference and first.frame_of_reference == other.frame_of_reference:
        apart = matching.offset(first, other, at, to)
        if apart is not None and np.any(
            np.abs(apart) > np.maximum(first.spacing or 0, other.spacing or 0)
        ):
            down, across = np.round(apart, 2) + 0
            raise InputError(
                f"{other.source} is shifted in position from {first.source}, by {down:g} mm down "
                f"and {across:g} mm across, so one pixel is not the same place in both; "
                "reconstruct both on one grid"
            )
