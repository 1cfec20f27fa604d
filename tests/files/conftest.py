import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import strategies as st

from detectability import InputError

ODD_WORDS = ["", "0", "1", "-1", "2", "4", "inf", "-INFINITY", "nan", "1e308", "-1e308", "1e-320"]
ODD_WORDS += ["1e11", "1e-8", "9" * 400, "1,5", "1_0", "٣", '"', "\n", "\x00", "STOP", "MIRROR"]


@pytest.fixture(scope="session")
def damaged():
    """For a text file, a strategy: its bytes with words replaced, lines lost, or the end cut."""

    @st.composite
    def strategy(draw, text):
        pieces = re.split(r"([ ,;\n])", text)
        for _ in range(draw(st.integers(1, 3))):
            place = draw(st.integers(0, len(pieces) // 2)) * 2
            pieces[place] = draw(st.sampled_from(ODD_WORDS) | st.floats().map(repr) | st.text())
        lines = "".join(pieces).splitlines(keepends=True)
        lost = draw(st.sets(st.integers(0, 3 * len(lines)), max_size=2))
        kept = "".join(line for place, line in enumerate(lines) if place not in lost)
        data = kept.encode(draw(st.sampled_from(["utf-8", "utf-16"])))
        if draw(st.integers(0, 5)) < 5:
            return data
        return data[: draw(st.integers(0, len(data)))] + draw(st.binary())

    return strategy


@pytest.fixture(scope="session")
def exercise():
    """Use a lens as the command would: each step gives finite numbers or an InputError."""

    def use(lens):
        with suppress(InputError):
            assert np.isfinite([x for x in lens.summary().values() if x is not None]).all()
        with suppress(InputError):
            spot = lens.at_magnification(-0.1).stopped_to(1e-3).spot(lens.full_field)
            assert np.isfinite([spot.rms, spot.collected]).all()

    return use
