"""Mistakes in the cascade, the ray tracer and the spectra."""

from ..mistake import Mistake

MISTAKES = [
    Mistake(
        "the Swank factor is left out",
        "lenses/cascade",
        "optics/camera.py",
        "return 1 / self.swank - 1 / self.gain",
        "return 1 - 1 / self.gain",
    ),
    Mistake(
        "read noise is left unsquared",
        "lenses/cascade",
        "optics/cascade.py",
        "camera.sensor.read_noise**2)",
        "camera.sensor.read_noise)",
    ),
    Mistake(
        "the lens's blur is left out",
        "lenses/cascade",
        "optics/integrals/light_spread.py",
        "camera.grid.pixel, camera.blur / pixel)",
        "camera.grid.pixel, 0.0)",
    ),
    Mistake(
        "the light collected goes as the NA, and not its square",
        "lenses/cascade",
        "optics/lenses/ideal.py",
        "np.ones(1), self.na**2,",
        "np.ones(1), self.na,",
    ),
    Mistake(
        "the signal's own noise is not halved between the hypotheses",
        "lenses/quantum-sink",
        "optics/cascade.py",
        "white + light / 2, uniform + xray / 2",
        "white + light, uniform + xray",
    ),
    Mistake(
        "the DQE has the MTF unsquared",
        "lenses/quantum-sink",
        "optics/efficiency.py",
        "screen.absorbed * transfer / noise",
        "screen.absorbed * np.sqrt(transfer) / noise",
    ),
    Mistake(
        "the pupil's area is weighted by cos⁴, which direction cosines already hold",
        "lenses/rays",
        "optics/lenses/pupil.py",
        "np.outer(areas, shares).ravel()[passing]",
        "(np.outer(areas, shares).ravel() * (1 - (cosines**2).sum(0)) ** 2)[passing]",
    ),
    Mistake(
        "the traced spot is left out of the cascade",
        "lenses/rays",
        "optics/integrals/light_spread.py",
        "_on_lattice(cells * layer.rays",
        "_on_lattice(0 * layer.rays",
    ),
    Mistake(
        "glass has no dispersion",
        "lenses/spectra",
        "optics/lenses/lens.py",
        "1 + (surface.index - 1) * ratio",
        "surface.index",
    ),
    Mistake(
        "each colour's spot is taken about its own centroid",
        "lenses/spectra",
        "optics/lenses/colour.py",
        "[spot.points for spot, _ in lit]",
        "[spot.points - spot.centroid + lit[0][0].centroid for spot, _ in lit]",
    ),
]
