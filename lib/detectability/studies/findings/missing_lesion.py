"""A run of signal-present images that is apart from the rest, and like the signal-absent class.

Lesions that only differ in strength are sound, in whatever order they were made.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ...arrays import Array
from ..grouping.groups import Groups, design_effect
from ..regions import Regions
from ..whitening import Whitened
from .finding import FALSE_ALARM, Finding

_CUTS = 60  # The places at which a run may start or end, in a long stack.
# A run is like the absent class if its mean score is under a sixth of the other images'. But a
# score that is plainly above zero is a faint lesion, unless shading could account for it.
_LIKE_ABSENT = 1 / 6
_SHADING = 0.05


def missing_lesion(white: Whitened, groups: Groups, regions: Regions) -> list[Finding]:
    """Slices beyond the ends of an insert, or in another module of a phantom."""
    present, absent = np.split(white.residuals, [white.n_present])
    if len(present) < 4:
        return []
    # The missing lesion widens the present class, so the template comes from the other's noise.
    scatter = absent.T @ absent + 1e-3 * np.eye(len(white.delta))
    template = np.linalg.solve(scatter, white.delta)
    scores, others = (present + white.delta) @ template, absent @ template
    # The template has learned the noise of the class means, which lifts every present score.
    scores -= len(template) * (1 / len(present) + 1 / len(absent)) / len(absent)
    scores = np.clip(scores, *np.quantile(scores, [0.05, 0.95]))  # A few wild ones make no run.

    lacking, tries = _weakest_run(scores)
    low, high = scores[lacking].mean(), scores[~lacking].mean()
    left = scores - np.where(lacking, low, high)
    if not low < _LIKE_ABSENT * high:
        return []
    in_present, in_absent = np.split(groups.labels, [white.n_present])
    effect = max(design_effect(absent, in_absent), design_effect(left[:, None], in_present))
    effect = max(effect, design_effect(others[:, None], in_absent))
    variance = effect * max(left @ left / (len(scores) - 2), others.var(ddof=1), 1e-300)

    def deviations(gap: float, first: int, second: int) -> float:
        return gap / np.sqrt(variance * (1 / first + 1 / second))

    # The other images must stand out from the run, and from the absent class: they hold a lesion.
    n_low, n_high = int(lacking.sum()), int(np.sum(~lacking))
    t = min(deviations(high - low, n_high, n_low), deviations(high, n_high, len(absent)))
    apart = 2 * tries * special.stdtr(len(scores) - 2, -t) < FALSE_ALARM
    above_zero = special.ndtr(-deviations(low, n_low, len(absent))) < FALSE_ALARM
    if not apart or (above_zero and low > _SHADING * high):
        return []

    cause = (
        "a run of the signal-present images seems to be without the lesion, since they look like "
        f"signal-absent ones: {regions.listed(np.flatnonzero(lacking))}"
    )
    choosing = "" if regions.volumes else " (`slices`)"
    advice = (
        f"Choose the images that hold the lesion{choosing} from how the object was made, and not "
        "from their scores. If the lesion is there, and only faint"
    )
    names = [regions.name(index) for index in np.flatnonzero(lacking).tolist()]
    return [Finding("no-lesion", cause, advice, names)]


def _weakest_run(scores: Array) -> tuple[NDArray, int]:
    """A mask of the lower side of the best division into a run and the rest; and the tries made."""
    count = len(scores)
    cuts = np.unique(np.linspace(0, count, _CUTS + 1).astype(int))
    starts, ends = (cuts[side] for side in np.triu_indices(len(cuts), 1))
    fits = (ends - starts >= 2) & (ends - starts <= count - 2)
    starts, ends = starts[fits], ends[fits]
    sums = np.r_[0, np.cumsum(scores - scores.mean())]
    excess, lengths = sums[ends] - sums[starts], ends - starts
    best = np.argmax(excess**2 / (lengths * (count - lengths)))
    inside = (starts[best] <= np.arange(count)) & (np.arange(count) < ends[best])
    return (inside if excess[best] < 0 else ~inside), len(starts)
