"""Task-based image quality: how well an observer detects a signal in a system's images."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
