"""A phantom's results in words and tables, the same for the command and the worksheet."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...errors import InputError
from ...studies import FourierSnr, NoiseSpectrum
from .results import Insert, PhantomStudy, Range, Rod, Uniform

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
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def conclusion(study: PhantomStudy) -> list[str]:
    """What the phantom says, with the main finding first."""
    if not study.rods:
        return [_noise_words(one.noise, [one.place.row.name], study) for one in study.uniforms]
    rod, unit, size = study.faintest, study.units, study.diameter
    if rod.noise is None or size not in rod.snrs:
        return _without_snr(study)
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


def _without_snr(study: PhantomStudy) -> list[str]:
    rod = study.faintest
    which = "faintest rod" if len(study.rods) > 1 else "rod"
    return [
        f"The TTF of the {which}, “{_name(rod)}”, falls to a half at {figures(rod.edge.f50)} "
        f"cycles/mm, and to a tenth at {figures(rod.edge.f10)}.",
        _noise_words(rod.noise, rod.noise_names, study) if rod.noise else "No noise was measured.",
        f"No d′ is given for a lesion {study.diameter:g} mm across, and a note says why.",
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
    size = first.diameter
    shared = [rod for rod in first.rods if size in ratios.get(_name(rod), {})]
    if not shared:
        notes = [f" {name}: {note}" for name, study in studies.items() for note in study.notes]
        raise InputError(
            "a comparison needs a rod that has the same name in both layouts, and a d′ at "
            f"{size:g} mm in both series.{''.join(notes)}"
        )
    rod = min(shared, key=lambda rod: abs(rod.edge.contrast))
    name = _name(rod)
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
    rows = [[f"{d:g}", *(_cell(by.get(d)) for by in ratios.values())] for d in ratios[name]]
    return words, (["lesion (mm)", *ratios], rows)


def tables(study: PhantomStudy) -> dict[str, Table]:
    """The measurements, by the title of each table that has any."""
    unit = f" ({study.units})" if study.units else ""
    found = {
        "Noise": _noise_table(study, unit),
        "Rods": _rod_table(study, unit),
        "Low-contrast inserts": _insert_table(study, unit),
    }
    if study.rods:
        title = f"Contrast and detail, with the blur of “{_name(study.faintest)}”"
        found[title] = _detail_table(study, unit)
    return {title: (header, rows) for title, (header, rows) in found.items() if rows}


def _noise_table(study: PhantomStudy, unit: str) -> Table:
    header = ["region", f"sd{unit}", "mean frequency (/mm)", "peak frequency (/mm)"]
    rows = []
    for one in study.uniforms:
        values = one.noise.sd, one.noise.mean_frequency, one.noise.peak_frequency
        rows.append([_name(one), *map(figures, values)])
    return header, rows


def _rod_table(study: PhantomStudy, unit: str) -> Table:
    given = {rod.lesion_contrast for rod in study.rods if rod.lesion_contrast != rod.edge.contrast}
    fixed = "".join(f" and {_contrast(f'{contrast:g}', study)}" for contrast in given)
    lesion = f"d′ at {study.diameter:g} mm{fixed}"
    header = ["rod", f"contrast{unit}", "TTF50 (/mm)", "TTF10 (/mm)", lesion]
    rows = []
    for rod in study.rods:
        values = rod.edge.contrast, rod.edge.f50, rod.edge.f10
        rows.append([_name(rod), *map(figures, values), _cell(rod.snrs.get(study.diameter))])
    return header, rows


def _insert_table(study: PhantomStudy, unit: str) -> Table:
    header = ["insert", "diameter (mm)", f"contrast{unit}", "d′"]
    return header, [
        [_name(one), f"{one.diameter:.3g}", _cell(one.contrast), _cell(one.snr)]
        for one in study.inserts
    ]


def _detail_table(study: PhantomStudy, unit: str) -> Table:
    rod = study.faintest
    at = _contrast(figures(rod.lesion_contrast), study)
    header = ["lesion (mm)", f"d′ at {at}", f"contrast{unit} for d′ = {study.threshold:g}"]
    return header, [
        [f"{size:g}", _cell(found), _cell(rod.least_contrast(size, study.threshold))]
        for size, found in rod.snrs.items()
    ]


def _cell(found: Range | FourierSnr | None) -> str:
    if found is None:
        return "none"
    value = found.value if isinstance(found, Range) else found.snr
    return with_limits(value, found.low, found.high)


def _contrast(number: str, study: PhantomStudy) -> str:
    return f"{number} {study.units}" if study.units else f"contrast {number}"


def _name(found: Uniform | Rod | Insert) -> str:
    return found.place.row.name
