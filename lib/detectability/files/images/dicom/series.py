"""Which DICOM images make up the stack, and in what order."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ....errors import InputError
from ...reading import naming_damage, without_warnings
from ..matching import joined, same_spacing
from ..stack import Stack
from .frames import Frame
from .kinds import Traits
from .pixels import read_header

_EXPOSURES = (
    *("Exposure", "ExposureInuAs", "ExposureTime", "XRayTubeCurrent", "CTDIvol"),
    *("ActualFrameDuration", "RepetitionTime"),
)
_EXPOSURE_SPREAD = 0.1  # Automatic control varies this little between repeats.
# These may change from one part of the body to the next, so they divide a series only if it images
# the same position more than once.
_MAY_CHANGE_IN_ONE_PASS = ("duration", "slice thickness", "folder")
_LISTED = 12


@dataclass(frozen=True, eq=False)
class _Series:
    """Frames of one series that are alike.

    `kind` has what tells them from the other images at the path, and `settings` what tells them
    from others of the same kind in their own series.
    """

    frames: list[Frame]
    kind: Traits
    settings: Traits

    @property
    def names(self) -> list[str]:
        """All that it answers to, the shortest first."""
        first = self.frames[0]
        labels = [label for label in (first.number, first.description, first.uid) if label]
        # A comma in a name would be taken to separate the names of a list.
        words = [word.replace(",", "") for word in (self.kind | self.settings).values()]
        kinds = [*words, " ".join(words)] if words else []
        return labels + kinds + [f"{label} {kind}" for label in labels for kind in kinds]


def chosen_series(source: Path, frames: Sequence[Frame], name: str | None) -> Stack:
    """The one series among `frames`, or those that `name` chooses, without any localiser."""
    every = _grouped(frames)
    chosen = every if name is None else _named(source, every, name)
    if not all(frame.localiser for series in chosen for frame in series.frames):
        kept = [replace(s, frames=[f for f in s.frames if not f.localiser]) for s in chosen]
        chosen = [series for series in kept if series.frames]
    if _differing([series.kind for series in chosen]) or (name is None and not _repeats(chosen)):
        raise _choice(source, every, f"{len(every)} DICOM series")
    if all(len(series.frames) == 1 for series in chosen):
        runs = [_in_order([series.frames[0] for series in chosen])]
    else:
        chosen = sorted(chosen, key=lambda series: _number(series.frames[0]))
        runs = [_in_order(series.frames) for series in chosen]
    left_out = {frame.path.name for frame in frames if frame.localiser}
    left_out -= {frame.path.name for run in runs for frame in run}
    stack = joined(str(source), [image for run in runs for image in _stacks_of(run)])
    return replace(stack, ignored=sorted(left_out))


def _grouped(frames: Sequence[Frame]) -> list[_Series]:
    groups: dict[tuple[str, ...], list[Frame]] = {}
    for frame in frames:
        groups.setdefault((frame.uid, *frame.kind.values()), []).append(frame)
    # Localisers are left out of the stack in any case, so their kind need not be named.
    telling = _differing([frame.kind for frame in frames if not frame.localiser])
    every = []
    for group in groups.values():
        named = [] if all(frame.localiser for frame in group) else telling
        every += _divided(group, {name: group[0].kind[name] for name in named})
    return every


def _divided(frames: list[Frame], kind: Traits) -> list[_Series]:
    """One series' frames of one kind, divided wherever their settings differ."""
    images = [frame for frame in frames if not frame.localiser]
    if not images:
        return [_Series(frames, kind, {})]
    durations = _duration_words(images)
    top = os.path.commonpath([frame.path.parent for frame in images])
    settings = [
        {
            **frame.settings,
            "duration": durations[frame.duration],
            "folder": f"folder {frame.path.parent.relative_to(top)}",
        }
        for frame in images
    ]
    telling = _differing(settings)
    if len({frame.depth for frame in images}) == len(images):
        telling = [name for name in telling if name not in _MAY_CHANGE_IN_ONE_PASS]
    if not telling:
        return [_Series(frames, kind, {})]
    parts: dict[tuple[str, ...], _Series] = {}
    for frame, own in zip(images, settings, strict=True):
        words = {name: own[name] for name in telling}
        parts.setdefault(tuple(words.values()), _Series([], kind, words)).frames.append(frame)
    return list(parts.values())


def _duration_words(frames: list[Frame]) -> dict[float, str]:
    """A word for each of the frames' durations, which is the same for those that nearly agree."""
    durations = sorted({frame.duration for frame in frames})
    words = {}
    shortest = durations[0]
    for duration in durations:
        if not math.isclose(duration, shortest, rel_tol=_EXPOSURE_SPREAD):
            shortest = duration
        words[duration] = f"duration {shortest:.4g}"
    return words


def _differing(traits: list[Traits]) -> list[str]:
    """The properties in which these are not all alike."""
    names = dict.fromkeys(name for own in traits for name in own)
    return [name for name in names if len({own.get(name) for own in traits}) > 1]


def _stacks_of(frames: list[Frame]) -> list[Stack]:
    """Each frame's stack. Tomosynthesis gives each plane its own pixel size, so none is true."""
    stacks = [frame.stack for frame in frames]
    sizes = [stack.spacing[0] for stack in stacks if stack.spacing]
    if len(sizes) < len(stacks) or same_spacing(stacks[0].spacing, stacks[-1].spacing):
        return stacks
    in_one_file = len({frame.path for frame in frames}) == 1
    steps = np.diff(sizes)
    steady = len(steps) > 1 and (np.all(steps > 0) or np.all(steps < 0))
    if not (in_one_file or steady):
        return stacks
    doubt = f"gives each slice its own pixel size, from {min(sizes):g} to {max(sizes):g} mm"
    return [replace(stack, spacing=None, spacing_doubt=doubt) for stack in stacks]


def _named(source: Path, every: list[_Series], name: str) -> list[_Series]:
    """The series of one name, or of several with commas between. Only a description is shared."""

    def called(word: str) -> list[_Series]:
        return [s for s in every if word.strip().casefold() in map(str.casefold, s.names)]

    chosen = []
    for word in [name] if called(name) else name.split(","):
        if not (found := called(word)):
            raise _choice(source, every, f"no series {word!r}, only")
        description = found[0].frames[0].description.casefold()
        described = description and word.strip().casefold().startswith(description)
        alike = not _differing([series.settings for series in found])
        if not (described and alike) and not _repeats(found):
            raise _choice(source, every, f"{len(found)} series called {word!r}")
        chosen += [series for series in found if series not in chosen]
    return chosen


def _repeats(chosen: list[_Series]) -> bool:
    """Whether these are one series, or scans of one image each that are alike in all else."""
    if len(chosen) == 1:
        return True
    if any(len(series.frames) > 1 for series in chosen):
        return False
    frames = [series.frames[0] for series in chosen]
    if _differing([frame.settings | {"description": frame.description} for frame in frames]):
        return False
    if 1 < len({frame.path.parent for frame in frames}) < len(frames):
        return False  # Someone has sorted them into folders, perhaps by class.
    exposures = []
    for frame in frames:
        header = read_header(frame.path)
        with naming_damage(frame.path), without_warnings():
            exposures.append([float(header.get(key) or 0) for key in _EXPOSURES])
    return all(
        math.isclose(min(values), max(values), rel_tol=_EXPOSURE_SPREAD)
        for values in zip(*exposures, strict=True)
    )


def _in_order(frames: list[Frame]) -> list[Frame]:
    """By position along the slices' normal; if positions repeat, as they were acquired."""
    if len({frame.depth for frame in frames}) == len(frames):
        return sorted(frames, key=lambda frame: frame.depth)
    return sorted(
        frames, key=lambda f: (_number(f), f.order, f.depth * (f.stack.slices[0].count == 1))
    )


def _number(frame: Frame) -> int:
    return int(frame.number) if frame.number.isdecimal() else 0


def _choice(source: Path, every: list[_Series], trouble: str) -> InputError:
    names = [name.casefold() for series in every for name in dict.fromkeys(series.names)]
    short = [
        next((name for name in series.names if names.count(name.casefold()) == 1), "?")
        for series in every[:_LISTED]
    ]
    listed = [
        f"{name} ({series.frames[0].description or 'no description'}, {len(series.frames)} images)"
        for name, series in zip(short, every, strict=False)
    ]
    if len(every) > _LISTED:
        listed.append("…")
    unlike = dict.fromkeys(name for series in every for name in series.kind | series.settings)
    if unlike:
        advice = f"they differ in {' and '.join(unlike)}, so choose one"
    else:
        advice = "a description joins all that have it, or choose one"
    return InputError(
        f"{source} holds {trouble}: {', '.join(listed)}; {advice}, as in {source}::{min(short)}"
    )
