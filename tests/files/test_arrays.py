import sys

import numpy as np
import pytest
from scipy import io, sparse

from detectability import InputError
from detectability.files.arrays import read_arrays
from image_files import save_mat73

STACK = np.arange(24.0).reshape(2, 3, 4)
MATRIX = sparse.random_array((7, 5), density=0.3, format="csc", rng=0)
WRITERS = {
    "five.mat": lambda path, **arrays: io.savemat(path, arrays),
    "packed.mat": lambda path, **arrays: io.savemat(path, arrays, do_compression=True),
    "seven.mat": save_mat73,
    "plain.npz": np.savez,
    "packed.npz": np.savez_compressed,
    "stack.npy": lambda path, stack: np.save(path, stack),
}


@pytest.mark.parametrize("name", WRITERS)
def test_arrays_keep_their_names_and_axes(tmp_path, name):
    WRITERS[name](tmp_path / name, stack=STACK)
    arrays = read_arrays(tmp_path / name)
    assert list(arrays) == ["stack"]
    np.testing.assert_array_equal(arrays["stack"], STACK)


@pytest.mark.parametrize("name", ["five.mat", "seven.mat"])
def test_sparse_matrices_stay_sparse(tmp_path, name):
    WRITERS[name](tmp_path / name, A=MATRIX)
    found = read_arrays(tmp_path / name)["A"]
    assert sparse.issparse(found)
    np.testing.assert_array_equal(found.toarray(), MATRIX.toarray())


def test_structs_and_cells_are_opened_and_text_is_left_out(tmp_path):
    cells = np.empty(2, object)
    cells[:] = list(STACK)
    io.savemat(tmp_path / "a.mat", {"scan": {"n": 3, "unit": "HU"}, "cells": cells})
    arrays = read_arrays(tmp_path / "a.mat")
    assert set(arrays) == {"scan.n", "cells"}
    np.testing.assert_array_equal(arrays["cells"], np.moveaxis(STACK, 0, -1))


@pytest.mark.parametrize("kept", [0, 0.1, 0.6, 0.95])
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_named(tmp_path, name, kept):
    path = tmp_path / name
    WRITERS[name](path, stack=np.random.default_rng(0).random((9, 9, 9)))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        read_arrays(path)


@pytest.mark.parametrize("name", ["plain.npz", "stack.npy"])
def test_pickles_are_refused(tmp_path, name):
    WRITERS[name](tmp_path / name, stack=np.array([{}, {}]))
    with pytest.raises(InputError, match="pickled"):
        read_arrays(tmp_path / name)


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="limit"):
        read_arrays(tmp_path / "a.npy")


def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch):
    io.savemat(tmp_path / "a.mat", {"stack": STACK})
    monkeypatch.setitem(sys.modules, "pymatreader", None)
    with pytest.raises(InputError, match=r"pip install '.\[files\]'"):
        read_arrays(tmp_path / "a.mat")
