import numpy as np
import pytest
from matplotlib.figure import Figure

from detectability import plots


def test_a_diagram_keeps_angles_true_in_a_panel_of_any_shape():
    figure = Figure((7, 2))
    drawing = plots.Diagram(figure.subplots(), x=(0, 4), y=(0, 3))
    drawing.line((0, 0), (1, 1))
    figure.draw_without_rendering()
    start, end = drawing.axes.transData.transform(drawing.axes.lines[0].get_xydata())
    across, up = end - start
    assert np.degrees(np.arctan2(up, across)) == pytest.approx(45)
