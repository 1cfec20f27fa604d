import numpy as np
import pytest
from numpy.testing import assert_allclose

from detectability import Grid, InputError
from detectability.objects import Phantom, thorax


@pytest.mark.parametrize(
    ("x", "y", "activity", "attenuation"),
    [
        (10, -35, 4, 0.015),
        (10, 35, 1, 0.015),
        (-85, 65, 0.4, 0.005),
        (125, 0, 0.4, 0.005),
        (-165, 0, 1, 0.015),
        (0, 125, 0, 0),
    ],
)
def test_the_organs_are_in_their_places(x, y, activity, attenuation):
    phantom = thorax(Grid((61, 81), pixel=5.0))
    pixel = 30 + y // 5, 40 + x // 5
    assert (phantom.activity[pixel], phantom.attenuation[pixel]) == (activity, attenuation)


def test_the_total_activity_is_that_of_the_ellipses():
    expected = np.pi * (170 * 120 - 2 * 0.6 * 45 * 70 + 3 * 30**2)
    assert_allclose(thorax(Grid((256, 256), 1.5)).activity.sum() * 1.5**2, expected, rtol=2e-3)


@pytest.mark.parametrize(
    ("activity", "attenuation", "message"),
    [
        (np.ones((3, 2)), np.ones((2, 3)), r"activity must have shape \(2, 3\)"),
        (np.ones((2, 3)), -np.ones((2, 3)), "attenuation must be zero or positive"),
        (np.full((2, 3), np.nan), np.ones((2, 3)), "activity must be finite"),
    ],
)
def test_a_bad_phantom_is_refused(activity, attenuation, message):
    with pytest.raises(InputError, match=message):
        Phantom(activity, attenuation, Grid((2, 3)))
