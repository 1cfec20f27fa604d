"""A phosphor screen, a lens and a sensor: traced rays, the cascade and simulated photons."""

from .camera import Camera, Screen, Sensor
from .cascade import CascadeSnr, cascade_snr
from .lens import FIELDS, IdealLens, Lens
from .pupil import Spot
from .relays import relay
from .surfaces import Surface

__all__ = [
    "FIELDS",
    "Camera",
    "CascadeSnr",
    "Screen",
    "Sensor",
    "cascade_snr",
    "IdealLens",
    "Lens",
    "Spot",
    "Surface",
    "relay",
]
