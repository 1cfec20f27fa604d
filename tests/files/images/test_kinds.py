"""DICOM images of unlike kinds are listed and chosen among, and those that are alike are pooled."""

import numpy as np
import pytest
from pydicom import uid

from detectability import InputError
from detectability.files import read_images
from saved_images import PRESENT, dataset, dicom, item

STACK = PRESENT[:6]


def window(lower):
    limits = item(EnergyWindowLowerLimit=lower, EnergyWindowUpperLimit=lower + 20)
    return [item(EnergyWindowRangeSequence=[limits])]


def assert_divided(source, cause, names, parts):
    for name in ("", "::Body"):
        with pytest.raises(InputError, match=f"they differ in {cause}.*choose one"):
            read_images(f"{source}{name}")
    for name, part in zip(names, parts, strict=True):
        np.testing.assert_array_equal(read_images(f"{source}::{name}").pixels, part)


@pytest.mark.parametrize(
    ("keyword", "values", "cause", "names"),
    [
        ("ActualFrameDuration", (30_000, 300_000), "duration", ("duration 30", "duration 300")),
        ("TriggerTime", (0, 400), "gate", ("trigger 0", "trigger 400")),
        ("NominalPercentageOfCardiacPhase", (40, 75), "cardiac", ("cardiac 40", "cardiac 75")),
        ("MonoenergeticEnergyEquivalent", (40, 70), "photon energy", ("keV 40", "keV 70")),
        ("SliceThickness", (1, 5), "slice thickness", ("thickness 1", "thickness 5")),
        ("KVP", (80, 140), "tube voltage", ("kV 80", "kV 140")),
        ("ConvolutionKernel", ("B30", ["Br64", "3"]), "kernel", ("kernel B30", "kernel Br64 3")),
        ("InversionTime", (100, 900), "inversion time", ("TI 100", "TI 900")),
        ("ImageType", (["A", "WATER"], ["A", "FAT"]), "image type", ("type A water", "type A fat")),
        (
            "PresentationIntentType",
            ("FOR PROCESSING", "FOR PRESENTATION"),
            "presentation intent",
            ("for processing", "for presentation"),
        ),
        (
            "EnergyWindowInformationSequence",
            (window(110), window(130)),
            "energy window",
            ("limits 110-130", "limits 130-150"),
        ),
    ],
)
def test_one_series_is_divided_by_what_its_files_record(tmp_path, keyword, values, cause, names):
    parts = np.split(STACK, 2)
    for part, value in zip(parts, values, strict=True):
        dicom(tmp_path, part, "1.2", SeriesType=["GATED", "IMAGE"], **{keyword: value})
    assert_divided(tmp_path, cause, names, parts)


@pytest.mark.parametrize(
    ("vector", "word"), [("TimeSlotVector", "gate"), ("PhaseVector", "dynamic phase")]
)
def test_the_frames_of_a_spect_file_are_divided_by_its_vectors(tmp_path, vector, word):
    ds = dataset(STACK, Modality="NM", EnergyWindowVector=[1] * 6, **{vector: [1, 1, 1, 2, 2, 2]})
    ds.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert_divided(tmp_path / "a.dcm", word, (f"{word} 1", f"{word} 2"), np.split(STACK, 2))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("group", "creator", "element", "kind", "values"),
    [
        (0x19, "SIEMENS MR HEADER", 0x0C, "IS", (0, 1000)),
        (0x43, "GEMS_PARM_01", 0x39, "IS", ([0, 8, 0, 0], [1_000_001_000, 8, 0, 0])),
        (0x2001, "Philips Imaging DD 001", 0x03, "FL", (0.0, 1000.0)),
    ],
)
def test_b_values_in_private_tags(tmp_path, syntax, group, creator, element, kind, values):
    for k, image in enumerate(STACK):
        ds = dataset(image, Modality="MR", SeriesInstanceUID="1.2", InstanceNumber=k)
        ds.private_block(group, creator, create=True).add_new(element, kind, values[k % 2])
        ds.file_meta.TransferSyntaxUID = syntax
        ds.save_as(tmp_path / f"{k}.dcm", enforce_file_format=True)
    assert_divided(tmp_path, "b-value", ("b 0", "b 1000"), (STACK[::2], STACK[1::2]))


def test_time_frames_of_nearly_one_duration_are_repeats(tmp_path):
    dicom(tmp_path, STACK[:3], "1.2", ActualFrameDuration=29_990, AcquisitionNumber=1)
    dicom(tmp_path, STACK[3:], "1.2", ActualFrameDuration=30_010, AcquisitionNumber=2)
    np.testing.assert_array_equal(read_images(tmp_path).pixels, STACK)


def test_one_pass_along_the_body_may_change_its_duration_and_its_folder(tmp_path):
    for k, image in enumerate(STACK):
        ds = dataset(image, ImagePositionPatient=[0, 0, k], ActualFrameDuration=60_000 * (k + 1))
        (tmp_path / f"{k // 3}").mkdir(exist_ok=True)
        ds.save_as(tmp_path / f"{k // 3}" / f"{k}.dcm", enforce_file_format=True)
    np.testing.assert_array_equal(read_images(tmp_path).pixels, STACK)


@pytest.mark.parametrize("series", ["1.2", "each"])
def test_classes_in_two_folders_are_not_pooled_by_the_search(tmp_path, series):
    dicom(tmp_path / "present", STACK[:3], series)
    dicom(tmp_path / "absent", STACK[3:], series)
    with pytest.raises(InputError, match="DICOM series"):
        read_images(tmp_path)


def test_a_list_joins_settings_that_the_user_takes_to_be_alike(tmp_path):
    dicom(tmp_path, STACK[:3], "1.2", KVP=28)
    dicom(tmp_path, STACK[3:], "1.2", KVP=29)
    np.testing.assert_array_equal(read_images(f"{tmp_path}::kV 28,kV 29").pixels, STACK)
