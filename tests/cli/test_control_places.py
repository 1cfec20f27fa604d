"""The manual's design for one scan of a phantom, on a real scan."""

import zipfile

import pytest

from image_files import result_of

INSERT = "202.3,260"
CONTROLS = "227,278", "258,296", "290,278", "290,242", "258,224", "227,242"


@pytest.mark.outside_data
def test_the_controls_find_nothing_and_the_insert_stands_above_them(
    command, outside_data, tmp_path
):
    with zipfile.ZipFile(outside_data / "catphan" / "cone-beam.zip") as archive:
        archive.extractall(tmp_path)
    design = "--slices", "15:25", "--absent-slices", "2:9", "--remove-mean"
    observer = "--size", 24, "--width", "15mm"
    places = [word for place in (INSERT, *CONTROLS) for word in ("--at", place)]
    found = result_of(command, "measure", tmp_path, *design, *observer, *places)
    insert, *controls = found["lesions"]
    assert all(control["low"] == 0 for control in controls)
    assert insert["low"] > max(control["snr"] for control in controls)
