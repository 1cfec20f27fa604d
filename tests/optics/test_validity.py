"""Diffraction and the depth of field, against a cascade that is written in frequency alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from detectability import InputError, Task, channels, objects, optics
from detectability.optics import Camera, IdealLens, Screen, Sensor

DOG, FLUENCE, CONTRAST = channels.dense_dog(), 1e10, 0.02
SENSOR = Sensor(0.0065, 1.5, (32, 32))  # At a magnification of 10, a pixel sees 0.65 µm.
POWDER = Screen(3000, 0.0002, 300)
CRYSTAL = Screen(15, 0.03, 22, spread=0, index=1.84)


def microscope(screen, na):
    return Camera(screen, IdealLens(na, -10), SENSOR)


def lesion(sigma=0.0005):
    return optics.lesion_task(sigma, CONTRAST, textured=False)


def fourier_snr(camera, sigma=0.0005, diffraction=False):
    """The SNR from each depth's OTF, over three folds of the sampled frequencies."""
    screen, pixel, na = camera.screen, camera.grid.pixel, camera.lens.na
    rho = np.linspace(0, 2.2, 400)
    depths = screen.thickness * (np.arange(60) + 0.5) / 60
    weights = np.exp(-screen.absorption * depths) / np.exp(-screen.absorption * depths).sum()
    phases = 2 * np.pi * np.outer(depths / pixel, rho)
    otf = np.exp(-((screen.spread * phases) ** 2) / 2)
    if screen.index:  # Each ring of the pupil makes a ring of light.
        angles = np.arcsin(na * np.sqrt((np.arange(40) + 0.5) / 40) / screen.index)
        otf *= special.j0(phases[..., None] * np.tan(angles)).mean(axis=-1)
    if diffraction:  # The overlap of two pupils.
        angle = 2 * np.arccos(np.minimum(0.55e-3 * rho / (2 * na * pixel), 1))
        otf *= (angle - np.sin(angle)) / np.pi

    f = (np.arange(288) + 0.5) / 96 - 1.5
    waves = np.exp(-2j * np.pi * np.outer(f, np.arange(32) - 15.5)) * np.sinc(f)[:, None]
    profiles = camera.sensor.profiles(DOG)
    spectra = (waves @ profiles @ waves.T).real.reshape(10, -1) / 96
    radii = np.hypot(f[:, None], f).ravel()
    gain = screen.gain * na**2
    electrons = FLUENCE * pixel**2 * screen.absorbed * gain
    signal = 2 * np.pi * (sigma / pixel) ** 2 * np.exp(-2 * (np.pi * sigma / pixel * radii) ** 2)
    delta = electrons * CONTRAST * spectra @ (signal * np.interp(radii, rho, weights @ otf)) / 96
    xray = electrons * gain * screen.pair_factor * np.interp(radii, rho, weights @ otf**2)
    flat = profiles.reshape(10, -1)
    covariance = (electrons + 1.5**2) * flat @ flat.T + (spectra * xray) @ spectra.T
    return np.sqrt(delta @ np.linalg.solve(covariance, delta))


@pytest.mark.parametrize("sigma", [0.0003, 0.002])
@pytest.mark.parametrize("na", [0.03, 0.06, 0.12, 0.2, 0.5])
def test_an_snr_is_refused_if_and_only_if_diffraction_spoils_it(na, sigma):
    camera = microscope(POWDER, na)
    truth = fourier_snr(camera, sigma, diffraction=True)
    by_rays = optics.cascade_snr(camera, lesion(sigma), DOG, FLUENCE, checked=False).snr
    assert by_rays == pytest.approx(fourier_snr(camera, sigma), rel=0.02)
    try:
        optics.cascade_snr(camera, lesion(sigma), DOG, FLUENCE)
    except InputError:
        assert by_rays > 1.1 * truth
    else:
        assert by_rays < 1.15 * truth


ROUTES = {
    "cascade_snr": lambda camera, **how: optics.cascade_snr(camera, lesion(), DOG, FLUENCE, **how),
    "cascade_moments": lambda camera, **how: optics.cascade_moments(camera, lesion(), DOG, **how),
    "field_snr": lambda camera, **how: optics.field_snr(camera, lesion(), DOG, FLUENCE, **how),
    "channel_responses": lambda camera, **how: optics.channel_responses(camera, DOG, **how),
    "dqe": lambda camera, **how: optics.dqe(camera, 0.2 / camera.grid.pixel, **how),
    "quantum_accounting": lambda camera, **how: optics.quantum_accounting(
        camera, 0.2 / camera.grid.pixel, **how
    ),
    "simulate_images": lambda camera, **how: optics.simulate_images(camera, lesion(), **how),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (microscope(POWDER, 0.05), "diffraction"),
        (Camera(Screen(15, 0.2, 22, spread=0), IdealLens(0.6, -1), SENSOR), "depth of field"),
    ],
)
def test_every_route_names_the_cause_unless_the_bare_model_is_asked_for(route, camera, cause):
    with pytest.raises(InputError, match=cause):
        ROUTES[route](camera)
    ROUTES[route](camera, checked=False)


def test_no_lens_is_designed_where_diffraction_rules():
    camera = Camera(Screen(), optics.relay().stopped_to(0.001), Sensor(0.005, shape=(32, 32)))
    with pytest.raises(InputError, match="diffraction"):
        optics.design_for_task(camera, lesion(0.05), DOG, heights=[0], steps=1)


@pytest.mark.parametrize(("na", "index"), [(0.1, 1.84), (0.6, 1.84), (0.4, 1.0)])
def test_a_clear_screen_has_each_depths_defocused_otf(na, index):
    camera = microscope(replace(CRYSTAL, index=index), na)
    found = optics.cascade_snr(camera, lesion(), DOG, FLUENCE, checked=False).snr
    assert found == pytest.approx(fourier_snr(camera), rel=0.02)


def test_a_thin_clear_screen_needs_no_index():
    thin = replace(CRYSTAL, thickness=0.002)
    found = optics.cascade_snr(microscope(replace(thin, index=None), 0.5), lesion(), DOG, FLUENCE)
    assert found.snr == pytest.approx(fourier_snr(microscope(thin, 0.5)), rel=0.02)


def test_photons_traced_from_their_depths_make_the_formulas_image():
    """The lens is focused inside the crystal and looks at it aslant, so every sign counts."""
    crystal = Screen(0.5, 4.0, 3000, spread=0, index=1.5)
    camera = Camera(crystal, optics.relay().defocused(-0.012), Sensor(0.01, shape=(7, 7)))
    task, pixels = Task(objects.Impulse(300.0)), np.eye(49).reshape(49, 7, 7)
    images = optics.simulate_images(camera, task, 200, 50.0, 100, shift_invariant=True, rng=0)
    formula = optics.cascade_snr(camera, task, pixels, 50.0, 100)
    errors = images.mean(axis=0).ravel() - formula.electrons - formula.delta
    assert np.all(np.abs(errors) < 4 * images.std(axis=0).ravel() / np.sqrt(200))
