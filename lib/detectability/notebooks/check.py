"""Checks of a chapter's claims. One that holds shows a line; one that fails stops the chapter.

Each takes the claim in words, the value, and `against`, which says what the value is compared
with. Arrays are checked element by element, and the element nearest to failing is reported.
"""

import re
from html import escape
from typing import Any

import numpy as np
from IPython.display import display
from numpy.typing import ArrayLike

METADATA_KEY = "detectability.check"
STANDARD_ERRORS = 4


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
) -> None:
    """|value − expected| ≤ atol + rtol · |expected|."""
    value, expected = _arrays(claim, value, expected)
    relative = f"{100 * rtol:.3g}%" if rtol >= 1e-4 else f"{rtol:.2g} relative"
    tolerance = " + ".join([relative] * bool(rtol) + [f"{atol:.2g}"] * bool(atol)) or "0"
    error, allowed = np.abs(value - expected), atol + rtol * np.abs(expected)
    worst = _worst(error, allowed)
    holds = bool(np.all(error <= allowed) and np.isfinite(allowed).all())
    _report(claim, holds, value[worst], _show(expected[worst]), f"± {tolerance}", against, value)


def sampled(
    claim: str, value: ArrayLike, expected: ArrayLike, standard_error: ArrayLike, *, against: str
) -> None:
    """A simulated value lies within four standard errors of the expected one."""
    value, expected, spread = _arrays(claim, value, expected, standard_error)
    error, allowed = np.abs(value - expected), STANDARD_ERRORS * spread
    worst = _worst(error, allowed)
    tolerance = f"± {allowed[worst]:.2g} ({STANDARD_ERRORS} standard errors)"
    holds = bool(np.all(error <= allowed) and np.isfinite(allowed).all())
    _report(claim, holds, value[worst], _show(expected[worst]), tolerance, against, value)


def below(claim: str, value: ArrayLike, limit: ArrayLike, *, against: str) -> None:
    """value ≤ limit."""
    between(claim, value, -np.inf, limit, against=against)


def above(claim: str, value: ArrayLike, limit: ArrayLike, *, against: str) -> None:
    """value ≥ limit."""
    between(claim, value, limit, np.inf, against=against)


def between(claim: str, value: ArrayLike, low: ArrayLike, high: ArrayLike, *, against: str) -> None:
    """low ≤ value ≤ high."""
    value, low, high = _arrays(claim, value, low, high)
    margin = np.minimum(value - low, high - value)
    worst = np.argmin(margin)
    bounds = [("at least", low[worst]), ("at most", high[worst])]
    expected = " and ".join(f"{words} {_show(x)}" for words, x in bounds if not np.isinf(x))
    _report(claim, bool(np.all(margin >= 0)), value[worst], expected, "", against, value)


def _arrays(claim: str, *values: ArrayLike) -> list[Any]:
    arrays = np.broadcast_arrays(*values)
    if not arrays[0].size:
        raise CheckFailed(f"“{claim}” was given no values to check")
    return [array.ravel().astype(float) for array in arrays]


def _worst(error: Any, allowed: Any) -> Any:
    return np.argmax(error / (allowed + 1e-200))


def _show(value: float) -> str:
    return f"{value:.5g}".replace("-", "−")


def _report(
    claim: str, holds: bool, worst: float, expected: str, tolerance: str, against: str, values: Any
) -> None:
    value = _show(worst) + (f" (worst of {values.size:,})" if values.size > 1 else "")
    detail = f"found {value}, expected {f'{expected} {tolerance}'.strip()}; against {against}"
    if not holds:
        raise CheckFailed(f"“{claim}” does not hold: {detail}")
    anchor = "check-" + re.sub(r"\W+", "-", claim.lower()).strip("-")
    html = (
        f'<div class="check mathjax_ignore" id="{anchor}">✓ <b>{escape(claim)}.</b> '
        f"<span>{escape(detail[0].upper() + detail[1:])}.</span></div>"
    )
    entry = {
        "claim": claim,
        "value": value,
        "expected": expected,
        "tolerance": tolerance,
        "against": against,
        "anchor": anchor,
    }
    bundle = {"text/html": html, "text/plain": f"✓ {claim}: {detail}"}
    display(bundle, metadata={METADATA_KEY: entry}, raw=True)
