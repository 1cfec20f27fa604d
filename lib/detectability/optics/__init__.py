"""A phosphor screen, a lens and a sensor: traced rays, the cascade and simulated photons."""

from .camera import Camera, Screen, Sensor
from .cascade import CascadeSnr, cascade_snr
from .design import design_for_spots, design_for_task, field_snr
from .efficiency import dqe, quantum_accounting
from .lens import FIELDS, IdealLens, Lens
from .photons import draw_gains, simulate_images
from .pupil import Spot
from .relays import relay
from .study import LensStudy, adjusted, lens_study, lesion_task
from .surfaces import Surface
from .variables import Limits

__all__ = [
    "FIELDS",
    "Camera",
    "CascadeSnr",
    "Screen",
    "Sensor",
    "cascade_snr",
    "design_for_spots",
    "design_for_task",
    "dqe",
    "field_snr",
    "draw_gains",
    "quantum_accounting",
    "simulate_images",
    "IdealLens",
    "Lens",
    "Limits",
    "Spot",
    "Surface",
    "LensStudy",
    "adjusted",
    "lens_study",
    "lesion_task",
    "relay",
]
