import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from detectability import Grid, InputError, objects

shapes = st.tuples(st.integers(1, 12), st.integers(1, 12))


def test_positions_are_row_then_column_and_flatten_in_c_order():
    grid = Grid((4, 7), pixel=2.0)
    assert (grid.size, grid.centre, grid.position(None)) == (28, (2, 3), (2.0, 3.0))
    assert grid.nearest((-0.5, 5.5)) == (0, 6)
    assert grid.index((1.2, 4.6)) == np.ravel_multi_index((1, 5), grid.shape)
    down, across = grid.offsets((1, 0.5))
    assert down.tolist() == [[-2], [0], [2], [4]]
    assert across.tolist() == [[-1, 1, 3, 5, 7, 9, 11]]
    assert grid.radius((0, 0))[3, 4] == 10


def test_equal_grids_are_one_key_however_they_were_written():
    assert len({Grid((4, 6), 2), Grid([4.0, 6.0], 2.0), Grid(np.array([4, 6]), np.int8(2))}) == 1


def test_a_wave_appears_at_its_frequency_in_cycles_per_millimetre():
    grid = Grid((10, 20), pixel=0.5)
    down, across = grid.offsets()
    transform = np.abs(np.fft.fft2(np.exp(2j * np.pi * (-0.4 * down + 0.3 * across))))
    row, col = np.unravel_index(transform.argmax(), grid.shape)
    found = grid.frequencies()[0][row, 0], grid.frequencies()[1][0, col], grid.rho()[row, col]
    assert_allclose(found, [-0.4, 0.3, 0.5])


@given(shapes)
def test_parseval_holds_on_the_half_plane(shape):
    grid, image = Grid(shape), np.random.default_rng(0).normal(size=shape)
    power = np.abs(np.fft.rfft2(image)) ** 2
    assert grid.rho(half=True).shape == power.shape
    assert_allclose(np.sum(grid.multiplicity() * power) / grid.size, np.sum(image**2))


@pytest.mark.parametrize(
    "field",
    [
        objects.GaussianField(2.0, fwhm=12.0),
        objects.GaussianField(2.0, fwhm=2.0),
        objects.GaussianField(2.0, fwhm=0.1),
        objects.PowerLaw(2.0, exponent=2.3),
        objects.PowerLaw(2.0, exponent=3.0),
        objects.PowerLaw(2.0, exponent=3.0, knee=2.0),
        objects.PowerLaw(2.0, exponent=5.0),
    ],
    ids=repr,
)
def test_eigenvalues_are_the_dft_of_the_sampled_autocovariance(field):
    grid = Grid((48, 45), pixel=2.0)
    expected = np.fft.fft2(np.fft.ifftshift(field.autocovariance(grid.radius()))).real
    assert_allclose(grid.eigenvalues(field.spectrum), expected, rtol=3e-3, atol=1e-9)
    assert_allclose(grid.eigenvalues(field.spectrum, True), expected[:, :23], rtol=3e-3, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Grid(64), "shape must have shape"),
        (lambda: Grid((4, 4, 4)), "shape must have shape"),
        (lambda: Grid((4, 0)), "shape must be a whole number"),
        (lambda: Grid((4, 2.5)), "shape must be a whole number"),
        (lambda: Grid((4, 4), pixel=0), "pixel must be positive"),
        (lambda: Grid((4, 4), pixel=np.nan), "pixel must be finite"),
        (lambda: Grid((10**6, 10**6)), "exceed the limit"),
        (lambda: Grid((1024, 1024)).stack_shape(2049), "2,049 image.* exceed the limit"),
        (lambda: Grid((4, 8)).position((3.5, 0)), r"at=\(3.5, 0\) is outside the image"),
        (lambda: Grid((4, 8)).position((0, -0.6)), "outside the image"),
        (lambda: Grid((4, 8)).position((0, np.nan)), "at must be finite"),
        (lambda: Grid((4, 8)).position(3), "at must have shape"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
