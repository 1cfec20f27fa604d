"""Input past a limit is refused before it is allocated.

Each call runs in a process that is short of memory, where a late refusal is a MemoryError.
"""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

PROGRAM = """
import json, resource, sys
from pathlib import Path
import numpy as np
from scipy import sparse
from detectability import Grid, Task, channels, files, objects, optics, studies, tomography

grid, point, bands = Grid((64, 64), 6.0), Task(objects.Impulse()), channels.dyadic(3)
phantom = objects.thorax(grid)
scan = tomography.spect_scan(phantom, views=16)
wide = tomography.Scan(sparse.eye_array(513 * 512), 1.0, Grid((513, 512)))
blurred = tomography.spect_scan(objects.thorax(Grid((256, 256), 1.5)), 32, blur=(200, 0, 0))
camera = optics.Camera(optics.Screen(), optics.relay(), optics.Sensor())
surfaces = camera.lens.surfaces + 185 * (optics.Surface(np.inf, 0.01),)

def stack(count):
    return np.broadcast_to(1.0, (count, 64, 64))

def huge(name):
    with open(name, "wb") as file:
        file.truncate(2**32)
    return name

def written(name, text):
    Path(name).write_text(text)
    return name

table = "radius_mm,thickness_mm,index,semi_diameter_mm,stop\\n" + 201 * "inf,1,1,10,0\\n"

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, used + 2**28))
outcomes = {}
for call in sys.argv[1:]:
    try:
        eval(call)
        outcomes[call] = "accepted"
    except Exception as error:
        outcomes[call] = f"{type(error).__name__}: {error}"
print(json.dumps(outcomes))
"""

REFUSED = {
    "Grid((2**16, 2**15 + 1))": "2³¹",
    "objects.GaussianField(1.0, 9.0).sample(grid, 2**19 + 1)": "2³¹",
    "objects.PowerLaw(1.0).sample(grid, 2**19 + 1)": "2³¹",
    "objects.Lumpy().sample(grid, 2**19 + 1)": "2³¹",
    "objects.ClusteredLumpy().sample(grid, 2**19 + 1)": "2³¹",
    "studies.estimate(stack(2**19 + 1), stack(9), bands)": "2³¹",
    "optics.simulate_images(camera, point, 2**17 + 1)": "2³¹",
    "channels.laguerre_gauss(2048, 8.0).profiles(Grid((1025, 1024)))": "2³¹",
    "channels.dyadic(2049)": "2,048",
    "channels.laguerre_gauss(10**9, 8.0)": "2,048",
    "channels.gabor(4, 10**9)": "2,048",
    "tomography.local_snr(scan, point, stack(2049), 1.0)": "2,048",
    "studies.estimate(stack(9), stack(9), stack(10**5))": "2,048",
    "optics.Lens(surfaces)": "200 surfaces",
    "files.read_lens(written('long.csv', table))": "200 surfaces",
    "files.read_lens(written('padded.csv', table.ljust(2**20 + 1)))": "1 MB",
    "files.read_lens(huge('huge.csv'))": "1 MB",
    "files.read_lens(huge('huge.zmx'))": "1 MB",
    "tomography.exact_snr(wide, point, bands, 1.0)": "512 × 512",
    "tomography.reconstruct(wide, wide.variance, 1.0)": "512 × 512",
    "tomography.simulated_snr(wide, point, bands, 1.0)": "512 × 512",
    "tomography.simulate_scans(scan, point, 2**18 + 1)": "2³¹",
    "tomography.simulate_scans(scan, point, 10**15)": "2³¹",
    "tomography.simulated_snr(scan, point, bands, 1.0, count=10**15)": "10,000,000",
    "tomography.spect_scan(phantom, views=400_000)": "4,096",
    "tomography.spect_scan(objects.thorax(Grid((2, 10**5), 0.004)))": "2,048 pixels a side",
    "tomography.Radon(grid, 10**9, 64)": "4,096",
    "blurred.matrix": "2²⁹",
    "blurred.fisher_matrix": "2³¹",
}
AT_THE_LIMIT = [
    "Grid((2**16, 2**15))",
    "channels.dyadic(2048)",
    "optics.Lens(surfaces[:200])",
    # The formula alone. Its check is a rough exact solution, which takes most of the cap.
    "tomography.local_snr(wide, point, bands, 1.0, checked=False)",
]
TOO_LARGE_FOR_THE_CAP = "np.ones(2**26)"


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *REFUSED, *AT_THE_LIMIT, TOO_LARGE_FOR_THE_CAP],
        cwd=tmp_path_factory.mktemp("limits"),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread would reserve memory.
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("call", REFUSED)
def test_input_past_a_limit_is_refused_with_that_limit(outcomes, call):
    assert outcomes[call].startswith("InputError")
    assert REFUSED[call] in outcomes[call]


@pytest.mark.parametrize("call", AT_THE_LIMIT)
def test_input_within_its_limit_is_accepted(outcomes, call):
    assert outcomes[call] == "accepted"


def test_the_cap_bites(outcomes):
    assert "MemoryError" in outcomes[TOO_LARGE_FOR_THE_CAP]
