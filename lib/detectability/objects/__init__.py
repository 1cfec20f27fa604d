"""What is imaged: signals, random backgrounds, phantoms, and the task that joins them."""

from .backgrounds import Background, GaussianField, PowerLaw, stationary_covariance
from .lumpy import ClusteredLumpy, Lumpy
from .phantoms import Phantom, thorax
from .signals import Disk, Gaussian, Impulse, Nodule, Signal
from .task import Task

__all__ = [
    "Background",
    "ClusteredLumpy",
    "Disk",
    "Gaussian",
    "GaussianField",
    "Impulse",
    "Lumpy",
    "Nodule",
    "Phantom",
    "PowerLaw",
    "Signal",
    "Task",
    "stationary_covariance",
    "thorax",
]
