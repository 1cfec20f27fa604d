"""Pairs of images that are far more alike than independent ones, wherever they stand in order."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ...arrays import Array
from .groups import linked

_FALSE_LINKS = 1e-3  # In a study of independent Gaussian images.
# Tissue with heavy tails gives a few high correlations by chance. A link must beat the highest
# that chance was seen to give, by a margin that held in trials of log-normal tissue.
_MARGIN = 1.25
_BLOCK = 128  # Images that are compared with all the others at one time.


def join_alike(labels: NDArray, features: Array, mirror: Array) -> NDArray:
    """New `labels`, in which images whose `features` [image, feature] are plainly alike are joined.

    `mirror` has the sign that each feature takes if an image is turned through 180°. An image is
    unrelated to another's turned form and to its negative, so those show how alike chance makes
    them. Only a sample of the images is tried, unless it shows a new link.
    """
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    unit = (features / np.maximum(lengths, 1e-150)).astype(np.float32)
    images = np.arange(len(unit))
    sample = images[:: math.ceil(len(unit) / _BLOCK)]
    by_chance = (unit[sample] * mirror.astype(np.float32)) @ unit.T
    by_chance[np.arange(len(sample)), sample] = 0  # An image may well resemble its own mirror.
    seen = unit[sample] @ unit.T
    gaussian = math.tanh(-special.ndtri(_FALSE_LINKS / len(unit) ** 2) * by_chance.std())
    limit = max(gaussian, _MARGIN * by_chance.max(), -_MARGIN * seen.min())
    if not np.any((seen > limit) & (labels[sample, None] != labels)):
        return labels
    for block in np.array_split(images, math.ceil(len(unit) / _BLOCK)):
        first, second = np.nonzero(unit[block] @ unit.T > limit)
        labels = linked(labels, block[first], second)
    return labels
