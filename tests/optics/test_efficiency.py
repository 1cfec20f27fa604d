import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectability import InputError, Task, objects, optics
from detectability.optics import Camera, IdealLens, Screen, Sensor

ABSORBED = 1 - np.exp(-13 * 0.084)


def test_a_gaussian_lens_has_the_closed_forms():
    sensor = Sensor(read_noise=30, efficiency=0.5)
    camera = Camera(Screen(spread=0), IdealLens(0.04, -0.1, blur=0.06), sensor)
    rho = np.array([0, 0.2, 0.5])
    lens, pixel = np.exp(-((2 * np.pi * 0.6 * rho) ** 2)), np.sinc(0.5 * rho) ** 2
    stages = optics.quantum_accounting(camera, rho)
    assert stages["emitted"] == pytest.approx(1000 * ABSORBED)
    assert stages["collected"] == pytest.approx(1.6 * ABSORBED * lens)
    assert stages["detected"] == pytest.approx(0.8 * ABSORBED * lens * pixel)
    electrons = 1e4 * 0.25 * 0.8 * ABSORBED
    noise = 1.249 * lens * pixel + (1 + 900 / electrons) / 0.8
    assert optics.dqe(camera, rho, 1e4) == pytest.approx(ABSORBED * lens * pixel / noise)


def test_the_dqe_has_the_noise_spectrum_of_simulated_photons():
    camera = Camera(Screen(gain=3000), IdealLens(0.05, -0.1, 0.01), Sensor(shape=(32, 32)))
    images = optics.simulate_images(camera, Task(objects.Impulse(0)), 1500, 1.0, rng=0)
    power = np.abs(np.fft.rfft(images.sum(axis=1)))[:, 4::4] ** 2 / 32**2
    rho = np.fft.rfftfreq(32, 0.5)[4::4]
    quanta = optics.quantum_accounting(camera, rho)["detected"]
    expected = 0.25 * quanta * ABSORBED * 7.5 / optics.dqe(camera, rho, 1.0)
    assert np.all(np.abs(power.mean(0) - expected) < 4 * power.std(0) / np.sqrt(1500))


@given(st.floats(0.005, 0.055), st.floats(0, 1), st.floats(0, 190), st.floats(0.1, 1))
def test_no_stage_lets_through_more_than_its_quanta(na, rho, height, swank):
    camera = Camera(Screen(swank=swank), optics.relay().stopped_to(na), Sensor())
    stages = optics.quantum_accounting(camera, rho, height)
    assert 0 <= optics.dqe(camera, rho, height=height) <= min(stages.values())


@pytest.mark.parametrize("function", [optics.dqe, optics.quantum_accounting])
@pytest.mark.parametrize(("rho", "words"), [(-1, "rho"), (1.5, "Nyquist frequency, 1 cycles")])
def test_impossible_frequencies_are_refused(function, rho, words):
    with pytest.raises(InputError, match=words):
        function(Camera(Screen(), optics.relay(), Sensor()), rho)
