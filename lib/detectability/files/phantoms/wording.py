"""A phantom's results and settings in words, the same for the command and the worksheet."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...studies import NoiseSpectrum
from ...studies.fourier.rods import LEAST_CNR
from ...typed import one_line
from ..images.stack import Stack
from .placing import Place
from .results import Insert, PhantomStudy, Range, Rod, Uniform
from .task import PhantomTask

_WIDEST_SHARE = 0.21  # Of a noise region's side: up to this, the fit costs ramp noise under 3%.
_FLAT_SHARE = 0.1  # The same for noise that does not fall towards zero frequency.
_FLAT_LEVEL = 0.6

Table = tuple[list[str], list[list[str]]]


def figures(value: float) -> str:
    """Three significant figures, with no exponent."""
    if not np.isfinite(value):
        return "none"
    decimals = max(0, 2 - int(np.floor(np.log10(abs(float(f"{value:.3g}")) or 1))))
    return f"{value:.{decimals}f}".replace("-", "−")


def with_limits(value: float, low: float, high: float, unit: str = "") -> str:
    """An estimate, and its interval in brackets."""
    return f"{figures(value)} {unit}".strip() + f" ({figures(low)} to {figures(high)})"


def slice_words(numbers: Sequence[int]) -> str:
    """Ascending numbers as a layout would give them."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ", ".join(f"{run[0]} to {run[-1]}" for run in runs)


def conclusion(study: PhantomStudy) -> list[str]:
    """What the phantom says, with the main finding first."""
    if not study.rods:
        return [_noise_words(one.noise, [one.place.row.name], study) for one in study.uniforms]
    rod, unit, size = study.faintest, study.units, study.diameter
    lead = (
        f"A lesion {size:g} mm across needs a contrast of "
        f"{with_limits(*rod.least_contrast(size, study.threshold), unit)}"
    )
    if (small := min(rod.snrs)) < size:
        least = with_limits(*rod.least_contrast(small, study.threshold), unit)
        lead += f", and one of {small:g} mm needs {least},"
    found = rod.snrs[size]
    return [
        f"{lead} for a model observer to pick it in {study.proportion_correct:.0%} of pairs of "
        f"images (d′ = {study.threshold:g}).",
        f"At a contrast of {figures(rod.lesion_contrast)} {unit}".strip()
        + f", the {size:g} mm lesion has a d′ of {with_limits(found.snr, found.low, found.high)}. "
        f"The brackets are {100 * study.level:.4g}% confidence intervals. The blur is that of "
        f"the {'faintest ' * (len(study.rods) > 1)}rod, “{rod.place.row.name}”. "
        + _noise_words(rod.noise, rod.noise_names, study),
        "The observer knows the lesion's size and place, and sees one slice of a uniform "
        "background. Use its figures to compare protocols: a person reading a patient's images "
        "needs more contrast.",
    ]


def _noise_words(noise: NoiseSpectrum, names: Sequence[str], study: PhantomStudy) -> str:
    return (
        f"The noise in “{'” and “'.join(names)}” is {figures(noise.sd)} {study.units}".strip()
        + f", with a mean frequency of {figures(noise.mean_frequency)} cycles/mm."
    )


def verdict(ratio: Range) -> str:
    """Of a ratio of d′: "better", "worse" or "not decided"."""
    return "better" if ratio.low > 1 else "worse" if ratio.high < 1 else "not decided"


def comparison(studies: Mapping[str, PhantomStudy]) -> tuple[list[str], Table]:
    """The second study against the first: in words, and as a table of the ratios of d′."""
    (a, first), (b, second) = studies.items()
    ratios = second.ratios_to(first)
    if not ratios:
        raise InputError("a comparison needs a rod that has the same name in both layouts")
    shared = [rod for rod in first.rods if rod.place.row.name in ratios]
    rod = min(shared, key=lambda rod: abs(rod.edge.contrast))
    name, size = rod.place.row.name, first.diameter
    ratio = ratios[name][size]
    said = {"not decided": f"these scans do not decide between {b} and {a}"}.get(
        verdict(ratio), f"{b} is {verdict(ratio)} than {a}"
    )
    own = rod.lesion_contrast == rod.edge.contrast
    words = [
        f"For a lesion {size:g} mm across, {said}.",
        f"The d′ of {b} is {with_limits(*ratio)} times that of {a}, with the blur "
        f"{'and the contrast ' * own}of “{name}” in each. The interval takes the two series as "
        "independent. For two reconstructions of one scan it is wider than it need be.",
    ]
    rows = [[f"{d:g}", *(with_limits(*by[d]) for by in ratios.values())] for d in rod.snrs]
    return words, (["lesion (mm)", *ratios], rows)


def tables(study: PhantomStudy) -> dict[str, Table]:
    """The measurements, by the title of each table that has any."""
    unit, noises = f" ({study.units})" * bool(study.units), study.uniforms
    given = {rod.lesion_contrast for rod in study.rods if rod.lesion_contrast != rod.edge.contrast}
    fixed = "".join(f" and {_contrast(f'{contrast:g}', study)}" for contrast in given)
    found = {
        "Noise": (
            ["region", f"sd{unit}", "mean frequency (/mm)"],
            [[_name(u), figures(u.noise.sd), figures(u.noise.mean_frequency)] for u in noises],
        ),
        "Rods": (
            ["rod", f"contrast{unit}", "TTF50 (/mm)", f"d′ at {study.diameter:g} mm{fixed}"],
            [
                [_name(rod), figures(rod.edge.contrast), figures(rod.edge.f50)]
                + [with_limits(*astuple(rod.snrs[study.diameter])[:3])]
                for rod in study.rods
            ],
        ),
        "Low-contrast inserts": (
            ["insert", "diameter (mm)", f"contrast{unit}", "d′"],
            [
                [_name(one), f"{one.place.row.diameter:g}"]
                + [with_limits(*one.contrast), with_limits(*one.snr)]
                for one in study.inserts
            ],
        ),
    }
    if study.rods:
        rod = study.faintest
        at = _contrast(figures(rod.lesion_contrast), study)
        found[f"Contrast and detail, with the blur of “{_name(rod)}”"] = (
            ["lesion (mm)", f"d′ at {at}", f"contrast{unit} for d′ = {study.threshold:g}"],
            [
                [f"{size:g}", with_limits(one.snr, one.low, one.high)]
                + [with_limits(*rod.least_contrast(size, study.threshold))]
                for size, one in rod.snrs.items()
            ],
        )
    return {title: table for title, table in found.items() if table[1]}


def _contrast(number: str, study: PhantomStudy) -> str:
    return f"{number} {study.units}" if study.units else f"contrast {number}"


def fit_warning(rods: Sequence[Rod], inserts: Sequence[Insert]) -> list[str]:
    """A note, if some lesion is so wide that the quadratic fit has raised its d′."""
    if not rods:
        return []
    widest = min(_widest(rod.noise) for rod in rods)
    if max(*rods[0].snrs, *(one.place.row.diameter for one in inserts), 0) <= widest:
        return []
    return [
        f"Beyond {widest:.2g} mm, d′ may be over 3% too high, since the fit that removes shading "
        "also removes the coarsest noise. Widen the noise regions, or add a second scan (`repeat`)."
    ]


def _widest(noise: NoiseSpectrum) -> float:
    flat = noise.radial[2] > _FLAT_LEVEL * noise.radial.max()
    return (_FLAT_SHARE if flat else _WIDEST_SHARE) * noise.grid.shape[0] * noise.grid.pixel


def files_read(
    stack: Stack, pixel: float, layout: str | Path, unread: Sequence[str], repeat: Stack | None
) -> dict[str, str]:
    """The files, and their geometry."""
    count, rows, cols = stack.shape
    images = f"{count} slices of {rows} × {cols}, with pixels of {pixel:.4g} mm"
    if (positions := stack.positions) is not None:
        images += f", {np.median(np.linalg.norm(np.diff(positions, axis=0), axis=1)):.3g} mm apart"
    found = {"series": stack.source, "images": images}
    if stack.ignored:
        found["files passed over"] = ", ".join(stack.ignored[:5]) + ", …" * (len(stack.ignored) > 5)
    if repeat:
        found["repeat"] = repeat.source
    found["layout"] = str(layout) + f"; columns not read: {', '.join(unread)}" * bool(unread)
    return {title: one_line(words) for title, words in found.items()}


def methods(
    uniforms: Sequence[Uniform],
    rods: Sequence[Rod],
    inserts: Sequence[Insert],
    task: PhantomTask,
    repeated: bool,
) -> dict[str, str]:
    """Each region as it was used, and every choice on which tools differ."""
    found = {}
    for one in uniforms:
        found[f"noise: {_name(one)}"] = (
            f"{_slices(one.place)} in {len(one.noise.replicates)} blocks; {one.place.region.extent}"
        )
    for rod in rods:
        edge = rod.edge
        found[f"rod: {_name(rod)}"] = (
            f"{_slices(rod.place)}; centre {rod.at[0]:.2f},{rod.at[1]:.2f}, "
            f"{'as given' if rod.place.row.fixed else 'fitted'}; {edge.diameter:.3g} mm across; "
            f"edge to ±{edge.reach:.2g} mm; the mean image's noise {edge.noise:.2g}; "
            f"NPS: {', '.join(rod.noise_names)}"
        )
    for insert in inserts:
        found[f"insert: {_name(insert)}"] = "{}; centre {:g},{:g}, as given; ".format(
            _slices(insert.place), *insert.place.region.centre
        ) + (f"TTF: {insert.rod}; NPS: {', '.join(insert.noise_names)}")
    source = (
        "the difference of two scans over √2, by its unbiased autocovariance"
        if repeated
        else "each region less a quadratic fit, with no window"
    )
    found["NPS"] = f"{source}; rings one step wide, up to the Nyquist frequency"
    if not rods:
        return found
    contrast = "each rod's contrast" if task.contrast is None else f"contrast {task.contrast:g}"
    return found | {
        "TTF": "circular edge in tenths of a pixel, under a window flat to half its reach; "
        f"contrast at least {LEAST_CNR:g} times the noise",
        "lesion": f"a sharp disk of {contrast} that fills the slice's thickness",
        "observer": "non-prewhitening, with no internal noise; integrated over the square of the "
        "two-dimensional NPS",
        "eye filter": task.eye_filter()[1],
        "intervals": f"{100 * task.level:.4g}% each; Student's t on log d′, from a jackknife over "
        "blocks of slices",
    }


def _name(found: Uniform | Rod | Insert) -> str:
    return found.place.row.name


def _slices(place: Place) -> str:
    return f"slices {slice_words(place.slices)}"
