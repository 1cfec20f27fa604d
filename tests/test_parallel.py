import joblib
import numpy as np
import pytest

from detectability import InputError, parallel


def simulate(rng, progress=None):
    batches = parallel.in_batches(lambda count, rng: rng.random(count), 25, 10, rng, progress)
    assert list(map(len, batches)) == [10, 10, 5]
    return np.concatenate(batches)


def test_a_sweep_keeps_the_order_and_reports_progress():
    seen = []
    assert parallel.sweep(abs, iter([-3, 1, -2, 0]), seen.append) == [3, 1, 2, 0]
    assert seen == [0.25, 0.5, 0.75, 1.0]


def test_batches_and_seeds_have_streams_of_their_own():
    assert len(set(simulate(0)) | set(simulate(1))) == 50


def test_a_seed_repeats_and_a_generator_moves_on():
    rng = np.random.default_rng(5)
    assert np.array_equal(simulate(rng), simulate(5))
    assert not set(simulate(rng)) & set(simulate(5))


def test_a_generator_put_back_to_an_earlier_state_repeats():
    rng = np.random.default_rng(5)
    state, first = rng.bit_generator.state, simulate(rng)
    rng.bit_generator.state = state
    assert np.array_equal(simulate(rng), first)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_do_not_change_the_result(backend):
    with joblib.parallel_config(backend, n_jobs=2):
        shared, watched = simulate(3), simulate(3, progress=lambda done: None)
    assert np.array_equal(shared, simulate(3))
    assert np.array_equal(watched, shared)


@pytest.mark.parametrize("rng", [-1, 1.5, "seed"])
def test_a_bad_seed_is_refused(rng):
    with pytest.raises(InputError, match="rng must be a seed"):
        simulate(rng)


@pytest.mark.parametrize(
    ("count", "size", "name"), [(0, 5, "count"), (2.5, 5, "count"), (5, 0, "size")]
)
def test_a_bad_count_is_refused(count, size, name):
    with pytest.raises(InputError, match=f"{name} must be a whole number"):
        parallel.in_batches(max, count, size, rng=0)
