"""Which DICOM images make up the stack, and in what order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ....errors import InputError
from ...reading import naming_damage, without_warnings
from ..matching import joined
from ..stack import Stack
from .frames import Frame
from .pixels import read_header

_SETTINGS = (
    *("Modality", "ConvolutionKernel", "ReconstructionMethod", "SliceThickness", "KVP"),
    *("ViewPosition", "RepetitionTime", "FlipAngle", "NumberOfAverages"),
)
_EXPOSURES = (
    *("Exposure", "ExposureInuAs", "ExposureTime", "XRayTubeCurrent", "CTDIvol"),
    "ActualFrameDuration",
)
_EXPOSURE_SPREAD = 0.1  # Automatic control varies this little between repeats.
_LISTED = 12


@dataclass(frozen=True, eq=False)
class _Series:
    """The frames of one series and kind, and the words of its `kind` that tell it from others."""

    frames: list[Frame]
    kind: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """All that it answers to, the shortest first."""
        first = self.frames[0]
        labels = [label for label in (first.number, first.description, first.uid) if label]
        kinds = [*self.kind, " ".join(self.kind)] if self.kind else []
        return labels + kinds + [f"{label} {kind}" for label in labels for kind in kinds]


def chosen_series(source: Path, frames: Sequence[Frame], name: str | None) -> Stack:
    """The one series among `frames`, or those that `name` chooses, without any localiser."""
    every = _grouped(frames)
    chosen = every if name is None else _named(source, every, name)
    if not all(frame.localiser for series in chosen for frame in series.frames):
        kept = [replace(s, frames=[f for f in s.frames if not f.localiser]) for s in chosen]
        chosen = [series for series in kept if series.frames]
    if len({series.kind for series in chosen}) > 1 or (name is None and not _repeats(chosen)):
        raise _choice(source, every, f"{len(every)} DICOM series")
    if all(len(series.frames) == 1 for series in chosen):
        ordered = _in_order([series.frames[0] for series in chosen])
    else:
        chosen = sorted(chosen, key=lambda series: _number(series.frames[0]))
        ordered = [frame for series in chosen for frame in _in_order(series.frames)]
    left_out = {frame.stack.slices[0].path.name for frame in frames if frame.localiser}
    left_out -= {frame.stack.slices[0].path.name for frame in ordered}
    stack = joined(str(source), [frame.stack for frame in ordered])
    return replace(stack, ignored=sorted(left_out))


def _grouped(frames: Sequence[Frame]) -> list[_Series]:
    groups: dict[tuple[str, tuple[str, ...]], list[Frame]] = {}
    for frame in frames:
        groups.setdefault((frame.uid, frame.kind), []).append(frame)
    # A localiser is told apart by being one.
    kinds = [kind for (_, kind), group in groups.items() if not all(f.localiser for f in group)]
    common = set.intersection(*map(set, kinds)) if kinds else set()
    return [
        _Series(group, tuple(word for word in kind if kind in kinds and word not in common))
        for (_, kind), group in groups.items()
    ]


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
        if not described and not _repeats(found):
            raise _choice(source, every, f"{len(found)} series called {word!r}")
        chosen += [series for series in found if series not in chosen]
    return chosen


def _repeats(chosen: list[_Series]) -> bool:
    """Whether these are one series, or scans of one image each that are alike in all else."""
    if len(chosen) == 1:
        return True
    if any(len(series.frames) > 1 for series in chosen):
        return False
    settings, exposures = set(), []
    for (frame,) in (series.frames for series in chosen):
        path = frame.stack.slices[0].path
        header = read_header(path)
        with naming_damage(path), without_warnings():
            settings.add((frame.description, *(str(header.get(key)) for key in _SETTINGS)))
            exposures.append([float(header.get(key) or 0) for key in _EXPOSURES])
    return len(settings) == 1 and all(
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
    joining = not any(series.kind for series in every)
    return InputError(
        f"{source} holds {trouble}: {', '.join(listed)}{', …' * (len(every) > _LISTED)}; "
        f"{'a description joins all that have it, or ' * joining}choose one, "
        f"as in {source}::{min(short)}"
    )
