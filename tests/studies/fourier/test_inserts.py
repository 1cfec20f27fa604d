"""The contrast of a faint insert whose centre is known only roughly."""

import numpy as np
import pytest

from detectability import InputError, studies
from detectability.studies.fourier.inserts import fit_insert
from made_phantoms import PIXEL, noise, rod

AT = 20.3, 19.6


@pytest.fixture(scope="module")
def edge():
    return studies.transfer_function(rod(66, (33, 33), 25, 100), (33, 33), 25, PIXEL)


def test_seeking_the_centre_does_not_bias_a_faint_inserts_contrast(edge):
    rng, insert = np.random.default_rng(0), rod(40, AT, 4, 12)
    scans = [insert + noise(rng, 12, 40) for _ in range(40)]
    found = [fit_insert(scan, (22, 20), 4, PIXEL, edge, 0.95) for scan in scans]
    known = [fit_insert(scan, AT, 4, PIXEL, edge, 0.95, fit_centre=False) for scan in scans]
    excess = np.array([a.contrast - b.contrast for a, b in zip(found, known, strict=True)])
    assert abs(excess.mean()) < 4 * excess.std() / np.sqrt(len(scans))
    assert np.mean([abs(one.contrast - 12) < one.half_width for one in found]) >= 0.85


@pytest.mark.parametrize("out", [5, 6, 7, 8])
def test_a_centre_that_is_too_far_out_gives_no_contrast(edge, out):
    images = rod(40, AT, 4, 15) + noise(np.random.default_rng(out), 60, 40)
    with pytest.raises(InputError, match="centre"):
        fit_insert(images, (AT[0] + out, AT[1]), 4, PIXEL, edge, 0.95)
