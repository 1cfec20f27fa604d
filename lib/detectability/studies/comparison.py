"""Is the second condition better than the first?"""

import math
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..errors import InputError, fraction, positive, spelled, whole
from .findings.finding import Finding, passed_on
from .grouping.groups import Groups
from .interval import Interval
from .result import Estimate, checked_estimate

_HINT_DEVIATIONS = 3.5
_PAIRED = "`paired=True`"


@dataclass(frozen=True)
class Comparison:
    """The difference of two conditions' SNRs, and a verdict.

    Attributes:
        difference: The second SNR less the first.
        low: The difference's lower confidence limit.
        high: Its upper confidence limit.
        verdict: On the second: "better", "not inferior" (within `margin`), "worse" or "not
            decided".
        level: The interval's confidence.
        paired: Whether the conditions were said to come from the same scans.
        correlation: That of the two estimates, 0 unless `paired`.
        margin: The largest loss of SNR that would not matter, if one was given.
        findings: Those that were allowed in the first condition, and then in the second.
        summary: The verdict and the interval in words, with each condition's groups and findings.
        hint: None, unless the images look paired and were not said to be.
    """

    difference: float
    low: float
    high: float
    verdict: str
    level: float
    paired: bool
    correlation: float
    margin: float | None
    findings: list[Finding] = field(repr=False)
    summary: str = field(repr=False)
    hint: str | None = field(repr=False)

    @property
    def marked_hint(self) -> str | None:
        """The `hint` with its argument in backticks, for a front end to spell in its own way."""
        return self.hint and self.hint.replace(spelled(_PAIRED), _PAIRED)


def compare(
    first: Estimate,
    second: Estimate,
    paired: bool = False,
    level: float = 0.95,
    margin: float | None = None,
) -> Comparison:
    r"""The difference of two estimates, with an interval made from their own.

    With estimates $m$, limits $l$ and $h$, and $g(a, b) = \sqrt{a^2 + b^2 - 2rab}$, it runs from
    $m_2 - m_1 - g(m_2 - l_2, h_1 - m_1)$ to $m_2 - m_1 + g(h_2 - m_2, m_1 - l_1)$ (Zou and Donner,
    2008). A reach that is cut off at an SNR of 0 is too short for that rule, and $2r - 1$ then
    stands for $r$: the reaches of independent conditions add.

    Args:
        first: The first condition's result from `estimate` or `estimate_outputs`.
        second: The second condition's.
        paired: Whether image i of both comes from one scan. Then $r$ is the correlation of the
            two SNRs as each group is left out in turn; otherwise it is 0. The groups are those of
            the estimates: the larger ones, if they differ.
        level: The interval's confidence, whatever the estimates' own.
        margin: The largest loss of SNR that would not matter. Without one, no verdict is "not
            inferior".
    """
    first, second = checked_estimate("first", first), checked_estimate("second", second)
    level = fraction("level", level)
    margin = None if margin is None else positive("margin", margin)
    sizes = [(one.n_present, one.n_absent) for one in (first, second)]
    if paired and sizes[0] != sizes[1]:
        raise InputError(
            "paired conditions need the same scans in the same order, but the first has "
            "{} + {} images and the second {} + {}. ".format(*sizes[0], *sizes[1])
            + "Match them, or leave out `paired=True`"
        )
    correlation = pairing(first, second) if paired else 0.0
    one, two = (each.design.interval(each.plug_in, level) for each in (first, second))
    difference = two.snr - one.snr
    low = difference - reach_below(one, two, correlation)
    high = difference + reach_below(two, one, correlation)
    # If the second may have no signal, all of the first's may be lost. And an interval of
    # [0, 0] has no width, which is no evidence that there was nothing to lose.
    worst = low if two.low > 0 else -(one.high or math.inf)
    verdict, words = _verdict(low, high, margin if margin and worst > -margin else None)
    summary = (
        f"{words}: second less first, the SNR differs by {difference:+.3g}, between {low:+.3g} and "
        f"{high:+.3g} with {100 * level:.4g}% confidence."
    )
    if min(one.low, two.low) == 0:
        summary += " A condition may have no signal at all."
    if first.groups.summary == second.groups.summary:
        summary += f" In both conditions, {first.groups.summary}."
    for name, own in (("first", first), ("second", second)):
        if first.groups.summary != second.groups.summary:
            summary += f" In the {name}, {own.groups.summary}."
        summary += passed_on(own.findings, f" in the {name} condition")
    return Comparison(
        difference=difference,
        low=low,
        high=high,
        verdict=verdict,
        level=level,
        paired=bool(paired),
        correlation=correlation,
        margin=margin,
        findings=first.findings + second.findings,
        summary=summary,
        hint=_hint(first, second) if not paired and sizes[0] == sizes[1] else None,
    )


def joint_level(level: float, count: int) -> float:
    """The level for each of `count` intervals, so that all hold together at `level` or better.

    This is Bonferroni's 1 − (1 − level)/count, which holds however they are correlated.

    Args:
        level: The confidence with which all are to hold, between 0 and 1.
        count: The number of intervals.

    >>> joint_level(0.95, 5)
    0.99
    """
    return 1 - (1 - fraction("level", level)) / whole("count", count)


def reach_below(first: Interval, second: Interval, correlation: float) -> float:
    """How far below its estimate second − first may lie."""
    a, b = second.snr - second.low, first.high - first.snr
    if second.low == 0:  # Cut off, so that it says too little of the second's scatter.
        correlation = max(2 * correlation - 1, -1)
    return math.sqrt((a - b) ** 2 + 2 * (1 - correlation) * a * b)


def _verdict(low: float, high: float, margin_met: float | None) -> tuple[str, str]:
    if low > 0:
        return "better", "The second condition is better"
    if margin_met:
        words = f"The second condition is not inferior within the margin of {margin_met:g}"
        return "not inferior", words + (", though its SNR is lower" if high < 0 else "")
    if high < 0:
        return "worse", "The second condition is worse"
    return "not decided", "Which is better is not decided by this many images"


def pairing(first: Estimate, second: Estimate) -> float:
    """The correlation of two estimates from the same scans: that of their jackknife values."""
    one, two = first.groups, second.groups
    combinations = len(np.unique(one.labels * two.count + two.labels))
    if one.source == two.source == "stated" and combinations > max(one.count, two.count):
        raise InputError(
            "image i of paired conditions comes from one scan, but their `groups` put it with "
            "different images. Give both in the same order, or leave out `paired=True`"
        )
    labels = _larger_groups(first, second).labels
    return _correlation(*(one.fit.jackknife(labels).plug_ins for one in (first, second)))


def _larger_groups(first: Estimate, second: Estimate) -> Groups:
    return min(first.groups, second.groups, key=lambda groups: groups.count)


def _correlation(first: Array, second: Array) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def _hint(first: Estimate, second: Estimate) -> str | None:
    found = _correlation(first.fit.scores, second.fit.scores)
    count = _larger_groups(first, second).count
    # Fisher's transformation, with two class means taken out.
    if found <= max(0.2, math.tanh(_HINT_DEVIATIONS / math.sqrt(max(count - 4, 1)))):
        return None
    return spelled(
        f"The two conditions' scores are correlated ({found:.2f}), image by image. If they come "
        f"from the same scans, say so for a narrower interval: {_PAIRED}."
    )
