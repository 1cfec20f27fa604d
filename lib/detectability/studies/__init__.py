"""Detectability from a finite set of images, with intervals that mean what they say."""

from .areas import ScoreComparison, compare_scores
from .comparison import Comparison, compare, joint_level
from .dose import DoseMatch, match_dose
from .dose_curves import DoseCurve, dose_curve
from .findings.finding import Finding
from .fourier.edge import TransferFunction, transfer_function
from .fourier.noise import NoiseSpectrum, noise_spectrum
from .fourier.snr import FourierSnr, eye_filter, fourier_snr
from .grouping.groups import Groups
from .interval import Interval, exact_interval
from .measurement import estimate, estimate_outputs
from .overall import OverallMatch, overall_match
from .planning import images_for_difference, images_for_precision
from .readers import ReaderAverage, ReaderStudy, reader_study
from .result import Estimate

__all__ = [
    "Comparison",
    "DoseCurve",
    "DoseMatch",
    "Estimate",
    "Finding",
    "FourierSnr",
    "Groups",
    "Interval",
    "NoiseSpectrum",
    "OverallMatch",
    "ReaderAverage",
    "ReaderStudy",
    "ScoreComparison",
    "TransferFunction",
    "compare",
    "compare_scores",
    "dose_curve",
    "estimate",
    "estimate_outputs",
    "exact_interval",
    "eye_filter",
    "fourier_snr",
    "images_for_difference",
    "images_for_precision",
    "joint_level",
    "match_dose",
    "noise_spectrum",
    "overall_match",
    "reader_study",
    "transfer_function",
]
