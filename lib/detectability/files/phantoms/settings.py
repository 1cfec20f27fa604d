"""What was read, and every choice on which tools differ, in words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...studies.fourier.rods import LEAST_CNR
from ...typed import one_line
from ..images.stack import Stack
from .results import Insert, Rod, Uniform
from .task import PhantomTask
from .wording import slice_words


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
        found["files passed over"] = ", ".join(stack.ignored[:5])
        if len(stack.ignored) > 5:
            found["files passed over"] += ", …"
    if repeat:
        found["repeat"] = repeat.source
    found["layout"] = str(layout)
    if unread:
        found["layout"] += f"; columns not read: {', '.join(unread)}"
    return {title: one_line(words) for title, words in found.items()}


def methods(
    uniforms: Sequence[Uniform],
    rods: Sequence[Rod],
    inserts: Sequence[Insert],
    task: PhantomTask,
    repeated: bool,
) -> dict[str, str]:
    """Each region as it was used, and the methods that were applied to them."""
    found = {f"noise: {one.place.row.name}": _square(one) for one in uniforms}
    found |= {f"rod: {one.place.row.name}": _rod(one) for one in rods}
    found |= {f"insert: {one.place.row.name}": _insert(one) for one in inserts}
    if uniforms:
        found["NPS"] = _nps(repeated)
    if rods:
        found["TTF"] = (
            "circular edge in tenths of a pixel, under a window flat to half its reach; "
            f"contrast at least {LEAST_CNR:g} times the noise"
        )
    if rods and uniforms:
        found["lesion"] = _lesion(task)
        found["observer"] = (
            "non-prewhitening, with no internal noise; integrated over the square of the "
            "two-dimensional NPS"
        )
        found["eye filter"] = task.eye_filter()[1]
        found["intervals"] = (
            f"{100 * task.level:.4g}% each; Student's t on log d′, from a jackknife over blocks "
            "of slices"
        )
    return found


def _square(square: Uniform) -> str:
    used = np.delete(square.place.slices, square.noise.left_out).tolist()
    blocks = len(square.noise.replicates)
    return f"slices {slice_words(used)} in {blocks} blocks; {square.place.region.extent}"


def _rod(rod: Rod) -> str:
    edge = rod.edge
    return (
        f"{_where(rod)}; {edge.diameter:.3g} mm across; edge to ±{edge.reach:.2g} mm; "
        f"the mean image's noise {edge.noise:.2g}; NPS: {', '.join(rod.noise_names) or 'none'}"
    )


def _insert(insert: Insert) -> str:
    return f"{_where(insert)}; TTF: {insert.rod}; NPS: {', '.join(insert.noise_names) or 'none'}"


def _where(found: Rod | Insert) -> str:
    how = "as given" if found.place.row.fixed else "fitted"
    row, col = found.at
    return f"slices {slice_words(found.place.slices)}; centre {row:.2f},{col:.2f}, {how}"


def _nps(repeated: bool) -> str:
    if repeated:
        source = "the difference of two scans over √2"
    else:
        source = "each region less the shading and the pattern that persist through its slices"
    rings = "rings one step wide, up to the Nyquist frequency"
    return f"the unbiased autocovariance of {source}; {rings}"


def _lesion(task: PhantomTask) -> str:
    contrast = "each rod's contrast" if task.contrast is None else f"contrast {task.contrast:g}"
    if task.profile:
        shape = f"a nodule (1 − r²/R²)^{task.profile:g} with {contrast} at its centre"
    else:
        shape = f"a sharp disk of {contrast}"
    return f"{shape}, which fills the slice's thickness"
