"""The dose at which one method matches another, from their curves of SNR against dose."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import optimize, special

from ..arrays import Array
from ..errors import InputError, fraction, positive
from .comparison import pairing
from .dose_curves import (
    POOR_FIT,
    SHAPE,
    DoseCurve,
    least_squares,
    levelled,
    levelling,
    levelling_snrs,
    power_law,
)
from .findings.finding import passed_on

_LEVELS_OFF = 4.0  # The fall in Σz² at which levelling off is plain.
_RULED_OUT = 8.0  # The fall past which a power law's own interval is gradually given up.
_MOST_ALIKE = 0.99  # Past this correlation, a curve's least departure from its law would rule.

_Pairs = list[tuple[int, int, float]]
"""For estimates from the same scans: the reference's, the other's, and their correlation."""


@dataclass(frozen=True)
class DoseMatch:
    """The dose at which a method has the SNR that the reference has at `reference_dose`.

    Attributes:
        dose: The estimate. It is None unless the data give both limits.
        low: The lower confidence limit, or None if there is none within the doses measured.
        high: The upper limit, likewise.
        ratio: `dose` over `reference_dose`, or None.
        ratio_low: The same of `low`.
        ratio_high: The same of `high`.
        reference_dose: The reference's dose.
        snr: The reference's fitted SNR there.
        level: The interval's confidence.
        verdict: "less dose" or "more dose" if the data show that the method needs less or more
            than the reference, and the curves fit; otherwise "not decided".
        outside: "below" or "above" if the match plainly lies so from all the doses measured, and
            otherwise None.
        nearest: The dose, within those measured, at which the fitted SNR comes nearest to `snr`;
            None if it does not rise with dose. It is no estimate unless `dose` is.
        fits: False if the estimates follow neither law, so that the match is not to be trusted.
        correlation: The mean correlation of the estimates that share their scans; 0 unless paired.
        summary: What was found, and what was taken to be independent, in words.
    """

    dose: float | None
    low: float | None
    high: float | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    reference_dose: float
    snr: float
    level: float
    verdict: str
    outside: str | None = field(repr=False)
    nearest: float | None = field(repr=False)
    fits: bool = field(repr=False)
    correlation: float = field(repr=False)
    summary: str = field(repr=False)

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that the dose can be, also if `outside`: 0 and ∞ if not known."""
        return _bounds(self.low, self.high, self.outside, self.nearest)


def match_dose(
    reference: DoseCurve,
    other: DoseCurve,
    dose: float | None = None,
    level: float = 0.95,
    paired: bool = False,
) -> DoseMatch:
    r"""The dose at which one method matches another, with an interval. Nothing is extrapolated.

    The interval holds each dose at which forcing the curves to match raises the misfit by less
    than the `level` quantile of $\chi^2_1$. The curves may be power laws, or may level off as
    $1/\mathrm{SNR}^2 = a/\mathrm{dose}^{2\gamma} + b$, with $\gamma \le 1$. Two doses cannot tell
    these apart, so they give a wide interval however many the images are.

    Where two estimates share their scans, their normal scores have the correlation $r$ that
    `compare` finds. The misfit then counts $z_1$ and $(z_2 - r z_1)/\sqrt{1 - r^2}$, which are
    independent, and both curves are fitted together.

    Args:
        reference: The curve of the method to be matched, from `dose_curve`.
        other: That of the method whose dose is sought. It needs two doses or more.
        dose: The reference's dose, within those measured. By default, its highest.
        level: The interval's confidence, between 0 and 1.
        paired: Whether, at each dose that both methods have, image i of both comes from one scan,
            as with a denoiser and its input. Different doses must still be different scans.
    """
    level, dose = fraction("level", level), _checked_dose(reference, other, dose)
    ends, logs = np.log([other.doses.min(), other.doses.max()]), np.log(reference.doses / dose)
    pairs = _pairs(reference, other) if paired else []
    own_logs = np.log(other.doses) - ends[1]

    def scores(model: Callable[..., list[float]], others: Array, one: Any, two: Any) -> list[float]:
        """Independent normal scores, under the reference's curve `one` and the other's `two`."""
        ours, theirs = model(reference.estimates, logs, *one), model(other.estimates, others, *two)
        for i, j, r in pairs:
            theirs[j] = (theirs[j] - r * ours[i]) / math.sqrt(1 - r**2)
        return ours + theirs

    def together(model: Callable[..., list[float]], *shapes: list[float]) -> tuple[Array, float]:
        start = [math.log(reference.snr(dose)), *shapes[0], math.log(other.scale), *shapes[1]]
        best, misfit = least_squares(
            lambda x: scores(model, own_logs, *x.reshape(2, -1).tolist()), start, 1e-4
        )
        return best.reshape(2, -1), misfit

    if pairs:
        (first, second), least = together(levelling, SHAPE, SHAPE)
        (one, two), power_misfit = together(power_law, [reference.exponent], [other.exponent])
        least = min(least, power_misfit)
        reference = replace(reference, scale=math.exp(one[0] + one[1] * max(logs)), exponent=one[1])
        other = replace(other, scale=math.exp(two[0]), exponent=two[1])
    else:
        first, first_misfit = levelled(reference, logs)
        second, second_misfit = levelled(other, own_logs)
        power_misfit = reference.misfit + other.misfit
        least = min(first_misfit, reference.misfit) + min(second_misfit, other.misfit)
    levels_off = power_misfit - least > _LEVELS_OFF
    target = levelling_snrs(np.zeros(1), *first)[0] if levels_off else float(reference.snr(dose))

    def fitted(log_dose: float) -> float:
        if levels_off:
            return levelling_snrs(np.array([log_dose - ends[1]]), *second)[0]
        return float(other.snr(math.exp(log_dose)))

    @cache
    def excess(log_dose: float) -> float:
        """By how many standard deviations a match at this dose lies outside the interval."""
        others = np.log(other.doses) - log_dose
        start = math.log(target * fitted(log_dose)) / 2

        def misfit(model: Callable[..., list[float]], *shapes: list[float]) -> float:
            def matched(x: Array) -> list[float]:
                one, two = x[1:].reshape(2, -1).tolist()
                return scores(model, others, [x[0], *one], [x[0], *two])

            return least_squares(matched, [start, *shapes[0], *shapes[1]], 1e-3)[1]

        rise = misfit(levelling, SHAPE, SHAPE) - least
        # A true power law seems to level off in about one study in twelve, and those are the
        # studies that put the match too low. So its interval counts in them too.
        powers = misfit(power_law, [reference.exponent], [other.exponent])
        rise = min(rise, powers - min(power_misfit, least + _RULED_OUT))
        return math.sqrt(max(rise, 0)) - special.ndtri((1 + level) / 2)

    best = low = high = outside = None
    place = "The method's SNR does not rise with dose."
    if other.exponent > 0:
        gaps = [fitted(end) - target for end in ends]
        inside, below = gaps[0] < 0 < gaps[1], gaps[0] >= 0
        best = optimize.brentq(lambda x: fitted(x) - target, *ends) if inside else ends[1 - below]
        place = ""
        if excess(best) < 0:
            low, high = (
                math.exp(optimize.brentq(excess, end, best, xtol=1e-3)) if excess(end) > 0 else None
                for end in ends
            )
        elif not inside:
            outside = "below" if below else "above"
            place = f"Any match lies {outside} them."
    nearest = None if best is None else math.exp(best)
    match = nearest if low and high else None
    summary = _in_words(match, low, high, dose, level, np.exp(ends))
    if place:
        summary += f" {place} To give one would be to extrapolate."
    spare = sum(max(len(one.doses) - min(len(set(one.doses)), 2), 0) for one in (reference, other))
    fits = not (spare and special.chdtrc(spare, least) < POOR_FIT)
    if not fits:
        summary += (
            " The estimates do not follow a power law, nor level off smoothly, so do not trust "
            "this match."
        )
    elif len(set(other.doses)) == 2 and match:
        summary += " Two doses do not show the curve between them: a third would narrow this."
    summary += _assumptions(reference, other)
    ratio, ratio_low, ratio_high = (None if d is None else d / dose for d in (match, low, high))
    return DoseMatch(
        *(match, low, high, ratio, ratio_low, ratio_high, dose, target, level),
        verdict=dose_verdict(*_bounds(low, high, outside, nearest), dose)
        if fits
        else "not decided",
        outside=outside,
        nearest=nearest,
        fits=fits,
        correlation=float(np.mean([r for *_, r in pairs] or 0)),
        summary=summary,
    )


def _assumptions(*curves: DoseCurve) -> str:
    """What the estimates take to be independent, and the findings that were allowed in them."""
    groups = [one.groups for curve in curves for one in curve.estimates]
    words = f" At every dose, {groups[0].summary}."
    if len({own.summary for own in groups}) > 1:
        counts = sorted({own.count for own in groups})
        numbers = " to ".join(f"{count:,}" for count in sorted({counts[0], counts[-1]}))
        words = f" At each dose, the estimate's own {numbers} groups are taken to be independent."
    for curve, name in zip(curves, ("the reference", "the method"), strict=True):
        for dose, one in zip(curve.doses, curve.estimates, strict=True):
            words += passed_on(one.findings, f" in {name} at the dose {dose:g}")
    return words


def _bounds(
    low: float | None, high: float | None, outside: str | None, nearest: float | None
) -> tuple[float, float]:
    least, most = (
        (nearest if outside == "above" else low),
        (nearest if outside == "below" else high),
    )
    return least or 0.0, most or math.inf


def dose_verdict(least: float, most: float, reference_dose: float) -> str:
    """What bounds on the matching dose show. A match lies strictly within them."""
    if most < reference_dose or math.isclose(most, reference_dose):
        return "less dose"
    more = least > reference_dose or math.isclose(least, reference_dose)
    return "more dose" if more else "not decided"


def _pairs(reference: DoseCurve, other: DoseCurve) -> _Pairs:
    """Those at equal doses. Repeats of one dose are paired in their order."""
    pairs = []
    for dose in np.intersect1d(reference.doses, other.doses):
        places = (np.flatnonzero(curve.doses == dose).tolist() for curve in (reference, other))
        for i, j in zip(*places, strict=False):
            one, two = reference.estimates[i], other.estimates[j]
            sizes = one.n_present, one.n_absent, two.n_present, two.n_absent
            if sizes[:2] != sizes[2:]:
                raise InputError(
                    "paired methods need the same scans in the same order, but at the dose {:g} "
                    "the reference has {} + {} images and the other {} + {}. Match them, or leave "
                    "out `paired=True`".format(dose, *sizes)
                )
            pairs.append((i, j, float(np.clip(pairing(one, two), -_MOST_ALIKE, _MOST_ALIKE))))
    if not pairs:
        raise InputError(
            "paired methods share their scans, but these have no dose in common. Give a scan the "
            "same dose in both, or leave out `paired=True`"
        )
    return pairs


def _checked_dose(reference: DoseCurve, other: DoseCurve, dose: float | None) -> float:
    if not isinstance(reference, DoseCurve) or not isinstance(other, DoseCurve):
        raise InputError("`reference` and `other` must be results of studies.dose_curve")
    if np.ptp(other.doses) == 0:
        raise InputError(
            f"the method to be matched has only the dose {other.doses[0]:g}; it needs two or more"
        )
    least, most = reference.doses.min(), reference.doses.max()
    dose = positive("dose", most if dose is None else dose)
    if not least <= dose <= most:
        raise InputError(
            f"a reference dose of {dose:g} would extrapolate: choose one within the doses at which "
            f"the reference was measured, {least:g} to {most:g}"
        )
    return dose


def _in_words(
    match: float | None, low: float | None, high: float | None, dose: float, level: float, ends: Any
) -> str:
    sure = f"With {100 * level:.4g}% confidence the matching dose is"
    if match and low and high:
        return (
            f"A dose of {match:.3g} matches the reference at {dose:g}, a ratio of "
            f"{match / dose:.3g}. {sure} between {low:.3g} and {high:.3g}."
        )
    side = " from above" if low else " from below" if high else ""
    words = f"The data cannot bound the ratio{side} within the doses measured, "
    words += f"{ends[0]:.6g} to {ends[1]:.6g}."
    if low or high:
        words += f" {sure} {'at least' if low else 'at most'} {low or high:.3g}."
    return words
