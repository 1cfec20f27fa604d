from dataclasses import replace

import numpy as np
import pytest

from detectability import InputError, channels, files, optics

DOG, SPECK = channels.dense_dog(), optics.lesion_task(0.1, textured=False)
SCREEN, SENSOR = optics.Screen(), optics.Sensor(shape=(24, 24))
RELAY, SOFT = optics.relay(), optics.relay(soft=True)


def test_the_tasks_focus_is_the_highest_point_of_a_fine_scan_and_beats_the_least_spot():
    camera = optics.Camera(SCREEN, SOFT.defocused(2.0), replace(SENSOR, pixel=0.02))

    def snr(lens):
        return optics.field_snr(replace(camera, lens=lens), SPECK, DOG, heights=[0])

    found = snr(optics.focused_for_task(camera, SPECK, DOG, heights=[0]))
    least_spot = SOFT.focused([0])
    scan = [snr(least_spot.defocused(shift)) for shift in np.linspace(-0.3, 0.3, 31)]
    assert found > 0.998 * max(scan)
    assert found > 1.2 * snr(least_spot)


def test_lenses_are_judged_over_the_field_that_they_share():
    narrow = SOFT.with_surface(0, semi_diameter=20).stopped_to(0.01)
    ranking = optics.rank_lenses(SCREEN, {"soft": narrow, "sharp": RELAY}, SENSOR, SPECK, DOG)
    assert ranking.heights.tolist() == [0, 10, 14, 20]
    assert [row[1] for row in ranking.table()[1]] == ["sharp", "soft"]


def test_a_lens_that_diffraction_limits_is_named_and_not_ranked():
    sensor, task = replace(SENSOR, pixel=0.005), optics.lesion_task(0.05, textured=False)
    lenses = {"pinhole": RELAY.stopped_to(0.001), "slow": RELAY.stopped_to(0.02)}
    ranking = optics.rank_lenses(SCREEN, lenses, sensor, task, DOG, heights=[0])
    assert [each.name for each in ranking.lenses] == ["slow"]
    assert "diffraction" in ranking.left_out["pinhole"]
    del lenses["slow"]
    with pytest.raises(InputError, match=r"none of the lenses.*pinhole, diffraction"):
        optics.rank_lenses(SCREEN, lenses, sensor, task, DOG, heights=[0])


@pytest.mark.outside_data
def test_the_f_number_is_the_one_that_the_zemax_file_states(outside_data):
    lens = files.read_lens(outside_data / "zemax" / "1975678.zmx")
    assert lens.at_magnification(-0.1).f_number == pytest.approx(1.5, rel=2e-3)
