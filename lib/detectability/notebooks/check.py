"""Checks of a chapter's claims. Each shows one line, which opens to its numbers.

A check that fails stops the run, with one exception. A person who runs a chapter in a live
notebook may be trying other parameters, so there the line shows a cross and the chapter runs on.

Arrays are checked element by element, and the element nearest to failing is reported. A check's
kind says how much its tick is worth:

- "independent": against a route that shares nothing of the method, such as a closed form, a
  simulation or an outside tool;
- "formula": the library against the formula that the chapter has written out;
- "property": something that the prose says of a result, such as that a curve has a peak.
"""

import re
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from IPython import get_ipython
from IPython.display import display
from numpy.typing import ArrayLike

from ..errors import one_of
from .prose import label_html

METADATA_KEY = "detectability.check"
STANDARD_ERRORS = 4
KINDS = {
    "independent": "independent route",
    "formula": "library against formula",
    "property": "property of the result",
}

policy = SimpleNamespace(always_stop=False)
"""A worksheet sets `always_stop`, because its report must not go on past a failed check."""


class CheckFailed(AssertionError):
    """A chapter's claim is not borne out by its run."""


def close(
    claim: str,
    value: ArrayLike,
    expected: ArrayLike,
    *,
    against: str,
    rtol: float = 0.0,
    atol: float = 0.0,
    kind: str = "property",
    unit: str = "",
) -> None:
    """Check that |value − expected| ≤ atol + rtol · |expected|.

    Args:
        claim: What is claimed, as a sentence without its full stop.
        value: What was found.
        expected: What should be found, in the same unit.
        against: Where `expected` comes from, in words.
        rtol: The relative tolerance.
        atol: The absolute tolerance, in the value's unit.
        kind: "independent", "formula" or "property".
        unit: The value's unit, to be shown after it.
    """
    check = _Check(claim, against, kind, unit)
    value, expected = _arrays(claim, value, expected)
    relative = f"{100 * rtol:.3g}%" if rtol >= 1e-4 else f"{rtol:.2g} relative"
    absolute = check.with_unit(f"{atol:.2g}")
    tolerance = " + ".join([relative] * bool(rtol) + [absolute] * bool(atol)) or "0"
    error, allowed = np.abs(value - expected), atol + rtol * np.abs(expected)
    worst = _worst(error, allowed)
    holds = bool(np.all(error <= allowed) and np.isfinite(allowed).all())
    check.report(holds, value, worst, check.show(expected[worst]), f"± {tolerance}")


def sampled(
    claim: str,
    value: ArrayLike,
    expected: ArrayLike,
    standard_error: ArrayLike,
    *,
    against: str,
    kind: str = "independent",
    unit: str = "",
) -> None:
    """Check that a simulated value lies within four standard errors of the expected one.

    Args:
        claim: What is claimed, as a sentence without its full stop.
        value: What was found.
        expected: What should be found, in the same unit.
        standard_error: That of the difference between the two.
        against: Where `expected` comes from, in words.
        kind: "independent", "formula" or "property".
        unit: The value's unit, to be shown after it.
    """
    check = _Check(claim, against, kind, unit)
    value, expected, spread = _arrays(claim, value, expected, standard_error)
    error, allowed = np.abs(value - expected), STANDARD_ERRORS * spread
    worst = _worst(error, allowed)
    tolerance = f"± {check.with_unit(f'{allowed[worst]:.2g}')} ({STANDARD_ERRORS} standard errors)"
    holds = bool(np.all(error <= allowed) and np.isfinite(allowed).all())
    check.report(holds, value, worst, check.show(expected[worst]), tolerance)


def below(
    claim: str,
    value: ArrayLike,
    limit: ArrayLike,
    *,
    against: str,
    kind: str = "property",
    unit: str = "",
) -> None:
    """Check that value ≤ limit.

    Args:
        claim: What is claimed, as a sentence without its full stop.
        value: What was found.
        limit: The most that it may be, in the same unit.
        against: Where `limit` comes from, in words.
        kind: "independent", "formula" or "property".
        unit: The value's unit, to be shown after it.
    """
    between(claim, value, -np.inf, limit, against=against, kind=kind, unit=unit)


def above(
    claim: str,
    value: ArrayLike,
    limit: ArrayLike,
    *,
    against: str,
    kind: str = "property",
    unit: str = "",
) -> None:
    """Check that value ≥ limit.

    Args:
        claim: What is claimed, as a sentence without its full stop.
        value: What was found.
        limit: The least that it may be, in the same unit.
        against: Where `limit` comes from, in words.
        kind: "independent", "formula" or "property".
        unit: The value's unit, to be shown after it.
    """
    between(claim, value, limit, np.inf, against=against, kind=kind, unit=unit)


def between(
    claim: str,
    value: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    *,
    against: str,
    kind: str = "property",
    unit: str = "",
) -> None:
    """Check that low ≤ value ≤ high.

    Args:
        claim: What is claimed, as a sentence without its full stop.
        value: What was found.
        low: The least that it may be, in the same unit.
        high: The most that it may be.
        against: Where the limits come from, in words.
        kind: "independent", "formula" or "property".
        unit: The value's unit, to be shown after it.
    """
    check = _Check(claim, against, kind, unit)
    value, low, high = _arrays(claim, value, low, high)
    margin = np.minimum(value - low, high - value)
    worst = np.argmin(margin)
    bounds = [("at least", low[worst]), ("at most", high[worst])]
    expected = " and ".join(f"{words} {check.show(x)}" for words, x in bounds if not np.isinf(x))
    check.report(bool(np.all(margin >= 0)), value, worst, expected, "")


@dataclass(frozen=True)
class _Check:
    """A check's words, and how its outcome is shown."""

    claim: str
    against: str
    kind: str
    unit: str

    def with_unit(self, number: str) -> str:
        return number + " " * (self.unit not in ("", "%", "°")) + self.unit

    def show(self, value: float) -> str:
        return self.with_unit(f"{value:.5g}".replace("-", "−"))

    def report(self, holds: bool, values: Any, worst: Any, expected: str, tolerance: str) -> None:
        claim, kind = self.claim, KINDS[one_of("kind", self.kind, KINDS)]
        value = self.show(values[worst])
        if values.size > 1:
            value += f" (the nearest to failing of {values.size:,})"
        wanted = f"{expected} {tolerance}".strip()
        detail = f"found {value}, expected {wanted}; against {self.against}"
        if not holds and (policy.always_stop or not _is_run_by_a_person()):
            raise CheckFailed(f"“{claim}” does not hold: {detail}")
        anchor = "check-" + re.sub(r"\W+", "-", claim.lower()).strip("-")
        verdict = f"✓ {claim}" if holds else f"✗ Does not hold with these settings: {claim}"
        html = (
            f'<details class="check mathjax_ignore" id="{anchor}"{"" if holds else " open"}>'
            f"<summary>{label_html(verdict)}.</summary>"
            f"<p>{label_html(detail[0].upper() + detail[1:])}. "
            f'<small class="check-kind {self.kind}">[{kind}]</small></p></details>'
        )
        entry = {
            "claim": claim,
            "kind": self.kind,
            "value": value,
            "expected": expected,
            "tolerance": tolerance,
            "against": self.against,
            "anchor": anchor,
        }
        bundle = {"text/html": html, "text/plain": f"{verdict}: {detail} [{kind}]"}
        display(bundle, metadata={METADATA_KEY: entry} if holds else {}, raw=True)


def _is_run_by_a_person() -> bool:
    """Whether the cell came from a front end that takes typed input, as papermill does not."""
    kernel: Any = getattr(get_ipython(), "kernel", None)
    if not hasattr(kernel, "get_parent"):
        return False
    request = kernel.get_parent()
    return request.get("content", {}).get("allow_stdin") is True


def _arrays(claim: str, *values: ArrayLike) -> list[Any]:
    arrays = np.broadcast_arrays(*values)
    if not arrays[0].size:
        raise CheckFailed(f"“{claim}” was given no values to check")
    return [array.ravel().astype(float) for array in arrays]


def _worst(error: Any, allowed: Any) -> Any:
    return np.argmax(error / (allowed + 1e-200))
