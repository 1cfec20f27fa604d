import numpy as np
import pytest
from numpy.testing import assert_allclose

from detectability import InputError
from detectability.observers import sample_moments, sampled_snr


def outputs(rng, snr=1.5, channels=4):
    """Two classes of unlike size, whose true Hotelling SNR is `snr`."""
    return rng.normal(snr / np.sqrt(channels), 1, (150, channels)), rng.normal(size=(90, channels))


def test_the_covariance_is_pooled_by_degrees_of_freedom():
    present, absent = outputs(np.random.default_rng(0))
    delta, covariance = sample_moments(1e6 + present, 1e6 + 2 * absent)
    assert_allclose(delta, present.mean(0) - 2 * absent.mean(0), atol=1e-8)
    assert_allclose(
        covariance, (149 * np.cov(present.T) + 89 * np.cov(2 * absent.T)) / 238, atol=1e-8
    )


def test_the_square_is_unbiased_and_the_standard_error_is_the_spread():
    rng, trials = np.random.default_rng(0), 2000
    found = [sampled_snr(*outputs(rng, snr=2.5)) for _ in range(trials)]
    snr = np.array([one.snr for one in found])
    assert abs(np.mean(snr**2) - 2.5**2) < 4 * np.std(snr**2) / np.sqrt(trials)
    stated = np.mean([one.standard_error for one in found])
    assert_allclose(stated, snr.std(), rtol=4 / np.sqrt(2 * trials))


@pytest.mark.parametrize(
    "extra",
    [lambda v: 0 * v, lambda v: 0 * v + 0.1, lambda v: v + v[:, ::-1]],
    ids=["empty", "constant", "dependent"],
)
def test_channels_that_bring_nothing_change_nothing(extra):
    classes = outputs(np.random.default_rng(0))
    padded = [np.hstack([values, extra(values)]) for values in classes]
    assert_allclose(sampled_snr(*padded).snr, sampled_snr(*classes).snr)


def test_equal_classes_give_zero():
    _, absent = outputs(np.random.default_rng(0))
    assert sampled_snr(absent, absent).snr == 0


@pytest.mark.parametrize(
    ("present", "absent", "message"),
    [
        (np.ones(5), np.ones(5), r"must be \[image, channel\]"),
        (np.ones((5, 2)), np.ones((5, 3)), "with the same channels"),
        (np.ones((1, 2)), np.ones((5, 2)), "two or more images; found 1, 5"),
        (np.ones((5, 2)), np.full((5, 2), np.nan), "absent must be finite"),
        (np.eye(4), np.eye(4)[:3], "4 channels need 8 images or more; found 7"),
    ],
)
def test_bad_samples_are_refused(present, absent, message):
    with pytest.raises(InputError, match=message):
        sampled_snr(present, absent)
