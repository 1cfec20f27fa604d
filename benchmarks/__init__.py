"""The library's speed, beside what one would use instead. Run by `make bench`."""

import os

# One thread for every route and baseline. This must come before numpy is imported.
for _library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "agg"
