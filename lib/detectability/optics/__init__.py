"""A phosphor screen, a lens and a sensor: traced rays, the cascade and simulated photons."""

from .lens import FIELDS, IdealLens, Lens
from .pupil import Spot
from .relays import relay
from .surfaces import Surface

__all__ = [
    "FIELDS",
    "IdealLens",
    "Lens",
    "Spot",
    "Surface",
    "relay",
]
