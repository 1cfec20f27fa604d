"""Writers of image files, for the tests of the readers and of the commands."""

import h5py
import numpy as np
from scipy import sparse


def save_mat73(path, **variables):
    """A MAT file of version 7.3: HDF5 behind a 512-byte header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if sparse.issparse(value):
                item = file.create_group(name)
                item.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
                item["data"], item["ir"], item["jc"] = value.data, value.indices, value.indptr
            else:
                item = file.create_dataset(name, data=value.T.astype(float))
            item.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
