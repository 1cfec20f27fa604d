"""What is imaged: signals, random backgrounds, phantoms, and the task that joins them."""

from .backgrounds import Background, GaussianField, PowerLaw, stationary_covariance
from .phantoms import Phantom, thorax
from .signals import Disk, Gaussian, Impulse, Signal
from .task import Task

__all__ = [
    "Background",
    "Disk",
    "Gaussian",
    "GaussianField",
    "Impulse",
    "Phantom",
    "PowerLaw",
    "Signal",
    "Task",
    "stationary_covariance",
    "thorax",
]
