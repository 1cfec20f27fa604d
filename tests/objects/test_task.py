import numpy as np
import pytest

from detectability import Grid, InputError, Task, objects

GRID = Grid((2, 3))


def test_a_signal_object_follows_the_position():
    assert Task(objects.Impulse()).signal_image(GRID, (0, 2)).tolist() == [[0, 0, 1], [0, 0, 0]]


def test_an_array_is_used_as_it_is():
    image = [[1, 2, 3], [4, 5, 6]]
    assert Task(image, objects.GaussianField(1, 2)).signal_image(GRID, (0, 0)).tolist() == image


def test_a_signal_of_the_users_own_serves():
    class Cone:
        def image(self, grid, at=None):
            return 3 - grid.radius(at)

    assert Task(Cone()).signal_image(GRID, (0, 0))[0].tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Task(np.ones(6)), r"an image \[row, col\], but has shape \(6,\)"),
        (lambda: Task(None), "signal must hold real numbers"),
        (lambda: Task([[np.nan]]), "signal must be finite"),
        (lambda: Task(objects.Impulse), r"write Impulse\(...\)"),
        (lambda: Task(objects.Impulse(), objects.PowerLaw), r"write PowerLaw\(...\)"),
        (lambda: Task(objects.Impulse(), np.ones((2, 3))), "background must be None or have"),
        (lambda: Task(np.ones((3, 2))).signal_image(GRID), r"signal must have shape \(2, 3\)"),
        (lambda: Task(np.ones((2, 3))).signal_image(GRID, (2, 0)), "outside the image"),
    ],
)
def test_a_bad_task_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
