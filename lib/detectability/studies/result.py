"""What is known of one condition once its images have been measured."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .auc import held_out_auc
from .findings.finding import Finding, passed_on
from .fitting import Fit
from .grouping.groups import Groups
from .interval import Law


@dataclass(frozen=True, eq=False)
class Estimate:
    r"""One condition's SNR, with its confidence interval.

    Attributes:
        snr: The median-unbiased estimate.
        low: The lower confidence limit.
        high: The upper confidence limit.
        plug_in: The SNR of the sample's own means and covariances, which is too high.
        auc: The area under the ROC curve of the best template.
        auc_low: Its lower confidence limit.
        auc_high: Its upper confidence limit.
        binormal: Whether those three are $\Phi(\mathrm{SNR}/\sqrt2)$ of `snr`, `low` and `high`.
            They are counted from the scores instead if those fail a test of being Gaussian, and a
            class has 20 cases or more.
        level: The interval's confidence.
        n_present: The number of signal-present images.
        n_absent: The number of signal-absent images.
        channels: The number of independent channels, counted over all the slices.
        slices: The number of slices in each case: 1 unless the cases are volumes.
        groups: The `Groups` of images that the intervals take to be independent.
        findings: Each `Finding` that was made and allowed.
        lag_correlation: That of neighbouring images' outputs, which is near 0 for independent ones.
        template: The weights, in the shape of one case, that give scores of unit variance: the
            mean of the two classes', with any internal noise.
        present_scores: Those of the images that trained the template, less the signal-absent
            mean, before any internal noise.
        absent_scores: The same for the signal-absent images.
        fit: What `compare` needs of the outputs. Internal.
        design: The distribution of `plug_in` in a study like this one. Internal.
    """

    snr: float
    low: float
    high: float
    plug_in: float
    auc: float
    auc_low: float = field(repr=False)
    auc_high: float = field(repr=False)
    binormal: bool = field(repr=False)
    level: float
    n_present: int
    n_absent: int
    channels: int
    slices: int = field(repr=False)
    groups: Groups = field(repr=False)
    findings: list[Finding] = field(repr=False)
    lag_correlation: float = field(repr=False)
    template: Array = field(repr=False)
    present_scores: Array = field(repr=False)
    absent_scores: Array = field(repr=False)
    fit: Fit = field(repr=False)
    design: Law = field(repr=False)

    @cached_property
    def held_out_auc(self) -> float:
        """The fraction of (present, absent) pairs put in order by a template trained on the rest.

        A group is left out as a whole. This assumes no distribution. With few images it lies below
        `auc`, since the trained template is not the best one.
        """
        return held_out_auc(self.fit, self.groups)

    @property
    def summary(self) -> str:
        """The result in words, with what it takes to be independent and what was allowed."""
        words = (
            f"The SNR is {self.snr:.3g}, between {self.low:.3g} and {self.high:.3g} with "
            f"{100 * self.level:.4g}% confidence"
        )
        if self.high == 0:
            words = (
                "The classes are less separated than chance allows, so the interval is [0, 0]: "
                "there is no sign of a signal. See that the region is on it"
            )
        elif self.low == 0:
            words += ": these images do not show that the signal can be seen"
        words += f". Here {self.groups.summary}."
        if not self.binormal:
            words += " The scores are not Gaussian, so the AUC is counted from them."
        return words + passed_on(self.findings)


def checked_estimate(name: str, value: object) -> Estimate:
    """`value`, which must be a result of `estimate` or `estimate_outputs`."""
    if not isinstance(value, Estimate):
        raise InputError(f"{name} must be a result of studies.estimate, not {type(value).__name__}")
    return value


def lag_correlation(white: Array, n_present: int) -> float:
    """The correlation of neighbouring images' whitened residuals [image, channel].

    Taking out each class's mean lowers it by about 1/n, and that is put back.
    """
    classes = np.split(white, [n_present])
    found = sum(np.vdot(own[1:], own[:-1]) for own in classes) / white.shape[1]
    return float(found + sum(1 - 1 / len(own) for own in classes)) / (len(white) - 2)
