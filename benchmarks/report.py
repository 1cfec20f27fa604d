"""Rows of results, and the Markdown tables that hold them."""

import os
import platform
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import scipy

from .timing import Timing

Row = dict[str, str]


def hardware() -> str:
    """A sentence on the machine and the software."""
    processor, described = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    for line in described.read_text().splitlines() if described.exists() else []:
        if line.startswith("model name"):
            processor = line.partition(": ")[2].replace("(R)", "").replace("(TM)", "")
    return (
        f"Measured on one thread of: {processor}, {os.cpu_count()} logical processors, "
        f"{platform.system()}, Python {platform.python_version()}, numpy {np.__version__}, "
        f"scipy {scipy.__version__}."
    )


def print_table(rows: Iterable[Row]) -> None:
    """Each row is shown as soon as it has been measured."""
    for place, row in enumerate(rows):
        if not place:
            print(f"\n| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(row.values())} |", flush=True)


def comparison(work: str, ours: Timing, other: str, theirs: Timing, least: float, gap: str) -> Row:
    """A route that should be at `least` so many times as fast; below 1, it may be slower."""
    gain = theirs.seconds / ours.seconds
    target = f"{least:,g}×" if least >= 1 else f"at most {1 / least:g}× as long"
    return {
        "Work": work,
        "Time, memory": f"{duration(ours.seconds)}, {size(ours.memory)}",
        "Set-up": duration(ours.setup_seconds) if ours.setup_seconds else "none",
        "Baseline": f"{other}: {duration(theirs.seconds)}, {size(theirs.memory)}",
        "Gain": f"{_figures(gain)}×" if least >= 1 else f"{_figures(1 / gain)}× as long",
        "Target": verdict(target, gain >= least),
        "Answers differ by": gap,
    }


def growth(work: str, extent: str, timing: Timing) -> Row:
    return {
        "Work": work,
        "Size": extent,
        "Time": duration(timing.seconds),
        "Set-up": duration(timing.setup_seconds) if timing.setup_seconds else "none",
        "Memory, with set-up": size(timing.memory_with_setup),
    }


def wait(work: str, seconds: list[float], most: float) -> Row:
    median = float(np.median(seconds))
    return {
        "Wait": work,
        "Median": duration(median),
        "Longest": duration(max(seconds)),
        "Target": verdict(duration(most), median <= most),
    }


def agreed(work: str, gap: float, allowed: float) -> float:
    """`gap`, if it is within what is `allowed`. A race to a wrong answer is not reported."""
    if not gap <= allowed:
        raise SystemExit(f"{work}: the two answers differ by {gap:g}, and at most {allowed:g} may")
    return gap


def verdict(target: str, met: bool) -> str:
    return target if met else f"{target}, **missed**"


def percent(share: float) -> str:
    return f"{_figures(100 * share)}%"


def duration(seconds: float) -> str:
    if seconds >= 86400:
        return f"{_figures(seconds / 86400)} days"
    return f"{_figures(seconds)} s" if seconds >= 0.1 else f"{_figures(1e3 * seconds)} ms"


def size(count: int) -> str:
    return f"{_figures(count / 1e9)} GB" if count >= 1e9 else f"{_figures(count / 1e6)} MB"


def _figures(value: float) -> str:
    """Two significant figures, which is all that a timing can bear."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else np.format_float_positional(rounded, trim="-")
