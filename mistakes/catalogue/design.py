"""Mistakes in setting a lens, and in designing one."""

from ..mistake import Mistake

MISTAKES = [
    Mistake(
        "the aperture is set by the cone's whole angle, and not half of it",
        "lenses/experiments",
        "optics/lenses/lens.py",
        'sine = positive("na", na) /',
        'sine = positive("na", na) / 2 /',
    ),
    Mistake(
        "an ideal lens collects as if the screen shone equally in all directions",
        "lenses/experiments",
        "optics/lenses/ideal.py",
        "np.ones(1), self.na**2,",
        "np.ones(1), self.na**2 / 2,",
    ),
    Mistake(
        "the design's merit function keeps the signal at a pixel's corner",
        "lenses/design",
        "optics/design/merit.py",
        "OFFSETS = ((0.25, 0.25), (-0.25, -0.25))",
        "OFFSETS = ((0, 0), (0, 0))",
    ),
    Mistake(
        "the design's merit function leaves out the internal noise",
        "lenses/design",
        "optics/design/merit.py",
        "places, OFFSETS, internal_noise,",
        "places, OFFSETS,",
    ),
    Mistake(
        "the design's merit function averages the SNR on the axis alone",
        "lenses/design",
        "optics/design/merit.py",
        "result.snr.mean(axis=(-2, -1))",
        "result.snr[..., :1, :].mean(axis=(-2, -1))",
    ),
]
