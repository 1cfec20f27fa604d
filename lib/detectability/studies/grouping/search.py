"""The search for groups that the user did not state."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...arrays import Array
from ..findings.finding import Finding
from ..thumbnails import Thumbnails
from ..whitening import Whitened
from .groups import FEWEST_GROUPS, Groups, given_groups, group_sums, numbered
from .likeness import join_alike
from .order import are_paired, find_patterns

# Tissue with heavy tails makes a few images alike by accident. Links that join no more than this
# fraction of the groups hardly move an interval.
_BY_ACCIDENT = 0.05
_STRONGEST = 1 / 6  # Of the spatial frequencies. Smooth anatomy, if there is any, lies in these.
_PAIRS = "pairs that share a background"
_STATE_THEM = (
    "Say which images belong together with `groups`, such as by patient. If they are independent "
    "after all, and only happen to be alike"
)


@dataclass(frozen=True, eq=False)
class _Spectra:
    """Cosine transforms [image, frequency], each frequency scaled to unit variance."""

    values: Array
    mirror: Array
    strongest: NDArray


def find_groups(white: Whitened, thumbnails: Thumbnails | None) -> tuple[Groups, list[Finding]]:
    """The groups that the images show, and a finding if they show that some may be missed."""
    n_present, total = white.n_present, len(white.residuals)
    scores = white.residuals @ white.direction
    spectra = None if thumbnails is None else _spectra(thumbnails)
    whole = [white.residuals] if spectra is None else [white.residuals, spectra.values]

    # Lesions may be made in any order, so the signal-present class is judged without them.
    apart = white.residuals
    if thumbnails is not None and thumbnails.outer.any():
        apart = thumbnails.residuals[:, thumbnails.outer]
    present_views = [_without_lesions(apart, scores, n_present)[:n_present]]
    absent_views = [view[n_present:] for view in (*whole, scores[:, None])]
    classes, basis = _by_order([present_views, absent_views], [n_present, total - n_present])

    absent_single = classes[1].max() + 1 == len(classes[1])
    if apart is white.residuals and absent_single and classes[0].max() + 1 < FEWEST_GROUPS:
        # With no pixels beside the lesion to judge by, this is most likely a few kinds of lesion.
        classes[0], basis = np.arange(n_present), ""

    separate = np.concatenate([classes[0], classes[1] + classes[0].max() + 1])
    choices = [Groups(separate, n_present, "found", basis)]
    if any(are_paired(*_group_means(view, classes)) for view in whole):
        choices.insert(0, Groups(np.concatenate(classes), n_present, "found", basis or _PAIRS))

    groups, doubt = choices[0], ""
    # Correlated neighbours are alike all along their chain, which would become one group.
    if spectra is not None and "neighbours" not in basis:
        # In shuffled pairs, a few that keep their places may look like a pairing in order.
        for choice in choices:
            groups, doubt = _by_likeness(choice, spectra, scores)
            if not doubt:
                break
    fewest = min(groups.in_each_class)
    if fewest < FEWEST_GROUPS and not groups.single:
        doubt = (
            f"the images of a class seem to fall into only {fewest} group(s), as {groups.basis}, "
            "and there is no valid interval with fewer than four"
        )
    if fewest < FEWEST_GROUPS or groups.single:
        groups = given_groups(None, n_present, total - n_present)
    return groups, [Finding("unstated-groups", doubt, _STATE_THEM)] if doubt else []


def _by_order(views: list[list[Array]], counts: list[int]) -> tuple[list[NDArray], str]:
    """Each class's labels, and the patterns in words.

    Loops may be nested, as realisations within slices within patients. So the search is repeated
    on the means of the groups that it has found.
    """
    classes, basis = [np.arange(count) for count in counts], []
    while any(patterns := find_patterns(views, counts)):
        basis.append(" and ".join(dict.fromkeys(one.words for one in patterns if one)))
        steps = [
            pattern.labels(count) if pattern else np.arange(count)
            for pattern, count in zip(patterns, counts, strict=True)
        ]
        classes = [step[labels] for step, labels in zip(steps, classes, strict=True)]
        views = [
            [_means(view, step) for view in own] for own, step in zip(views, steps, strict=True)
        ]
        counts = [int(step.max()) + 1 for step in steps]
        if min(counts) <= FEWEST_GROUPS:
            break
    return classes, ", and then ".join(basis)


def _by_likeness(groups: Groups, spectra: _Spectra, scores: Array) -> tuple[Groups, str]:
    """The groups once alike images are joined, and the reason if more may have been missed."""
    features, strongest = (
        _without_lesions(spectra.values, scores, groups.n_present),
        spectra.strongest,
    )
    labels = join_alike(groups.labels, features, spectra.mirror)
    if strongest.any():
        labels = join_alike(labels, features[:, strongest], spectra.mirror[strongest])
    joined = Groups(numbered(labels), groups.n_present, "found", "images that are plainly alike")
    if joined.count >= (1 - _BY_ACCIDENT) * groups.count:
        return groups, ""
    if sum(joined.in_each_class) >= (1 - _BY_ACCIDENT) * sum(groups.in_each_class):
        return joined, ""
    return joined, (
        "many images are plainly like others of their class, as those of one patient are, but in "
        f"no regular order. They make {joined.count:,} sets, and fainter likeness would be missed"
    )


def _spectra(thumbnails: Thumbnails) -> _Spectra:
    values = fft.dctn(thumbnails.residuals, axes=(1, 2)).reshape(len(thumbnails.residuals), -1)
    power = np.mean(values**2, axis=0)
    values /= np.sqrt(power + 1e-6 * power.mean() + 1e-300)  # Rounding must not pass for noise.
    mirror = (-1.0) ** np.indices(thumbnails.outer.shape).sum(axis=0).ravel()
    return _Spectra(values, mirror, power > np.quantile(power, 1 - _STRONGEST))


def _without_lesions(features: Array, scores: Array, n_present: int) -> Array:
    """`features` less the part that goes with the signal-present images' scores."""
    own, left = scores[:n_present], features.copy()
    left[:n_present] -= np.outer(own, own @ features[:n_present]) / (own @ own or 1.0)
    # With a single feature nothing is left but rounding.
    left[np.abs(left) < 1e-9 * np.abs(features).max()] = 0
    return left


def _group_means(view: Array, classes: list[NDArray]) -> list[Array]:
    parts = np.split(view, [len(classes[0])])
    return [_means(part, labels) for part, labels in zip(parts, classes, strict=True)]


def _means(values: Array, labels: NDArray) -> Array:
    if labels.max() + 1 == len(labels):
        return values
    return group_sums(values, labels) / np.bincount(labels)[:, None]
