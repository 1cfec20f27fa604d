"""The scale of values and the size of pixels that a header records are those that are used."""

import imagecodecs
import nibabel
import numpy as np
import pytest
from pydicom import encaps, uid

from detectability import InputError
from detectability.files import Setup, measure_images, read_images
from detectability.files.images.opening import open_stack
from image_files import save_itk
from saved_images import ABSENT, LOOK, PRESENT, dataset, dicom, interfile, item, nifti

STACK = PRESENT[:6]
FLOATS = "!number format := float", "!number of bytes per pixel := 4", "!matrix size [3] := 6"
SIEMENS = "scale factor (mm/pixel) [1] := 0.5"


def saved(path, ds):
    ds.save_as(path, enforce_file_format=True)
    return path


def mapping(first=0, last=65535, units="Bq/ml", **tags):
    found = item(MeasurementUnitsCodeSequence=[item(CodeValue=units)], **tags)
    found.add_new("RealWorldValueFirstValueMapped", "US", first)
    found.add_new("RealWorldValueLastValueMapped", "US", last)
    return found


def line(slope, intercept=0.0, **tags):
    return mapping(RealWorldValueSlope=slope, RealWorldValueIntercept=intercept, **tags)


@pytest.mark.parametrize("place", ["header", "shared", "per frame"])
def test_a_real_world_mapping_replaces_the_slope_and_intercept(tmp_path, place):
    ds = dataset(STACK, RescaleSlope=7, RescaleIntercept=-100)
    slopes = np.arange(1.0, 7) if place == "per frame" else np.full(6, 0.25)
    groups = [item(RealWorldValueMappingSequence=[line(slope, 3.0)]) for slope in slopes]
    if place == "header":
        ds.update(groups[0])
    elif place == "shared":
        ds.SharedFunctionalGroupsSequence = groups[:1]
    else:
        ds.PerFrameFunctionalGroupsSequence = groups
    stack = open_stack(saved(tmp_path / "a", ds))
    np.testing.assert_array_equal(stack.pixels(), STACK * slopes[:, None, None] + 3)
    assert stack.units == "Bq/ml"


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("last", [1000, 20_000])  # The longer table is too long for its usual type.
@pytest.mark.filterwarnings("ignore:The value for the data element")
def test_a_real_world_mapping_may_be_a_table(tmp_path, syntax, last):
    table = mapping(100, last, RealWorldValueLUTData=np.sqrt(np.arange(100, last + 1)).tolist())
    ds = dataset(STACK, RealWorldValueMappingSequence=[table])
    ds.file_meta.TransferSyntaxUID = syntax
    np.testing.assert_array_equal(read_images(saved(tmp_path / "a", ds)).pixels, np.sqrt(STACK))


def test_further_mappings_cover_other_numbers_or_offer_other_units(tmp_path):
    pieces = [line(2.0, last=599), line(9.0, units="g/ml"), line(3.0, first=600)]
    path = saved(tmp_path / "a", dataset(STACK, RealWorldValueMappingSequence=pieces))
    np.testing.assert_array_equal(read_images(path).pixels, STACK * np.where(STACK < 600, 2, 3))


def test_ct_is_in_hu_unless_it_says_otherwise(tmp_path):
    rescale = {"RescaleSlope": 1, "RescaleIntercept": -1024}
    assert open_stack(dicom(tmp_path / "a", STACK, **rescale)).units == "HU"
    assert open_stack(dicom(tmp_path / "b", STACK, RescaleType="US", **rescale)).units is None
    mapped = {"RealWorldValueMappingSequence": [line(1.0, -1024.0, units="[hnsf'U]")]}
    assert open_stack(dicom(tmp_path / "d", STACK, **mapped)).units == "HU"
    assert open_stack(dicom(tmp_path / "c", STACK, Modality="MR", **rescale)).units is None


def compressed(path, frame, syntax, **tags):
    ds = dataset(STACK[0], **tags)
    ds.PixelData = encaps.encapsulate([bytes(frame)])
    ds.file_meta.TransferSyntaxUID = syntax
    return read_images(saved(path, ds)).pixels[0]


@pytest.mark.parametrize(
    ("syntax", "encode", "options"),
    [
        (uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode, {"codecformat": "j2k"}),
        (uid.JPEGLosslessSV1, imagecodecs.ljpeg_encode, {}),
    ],
)
def test_signed_values_in_a_codestream_narrower_than_the_header(tmp_path, syntax, encode, options):
    values = STACK[0] - 620
    frame = encode((values % 4096).astype("u2"), bitspersample=12, **options)
    found = compressed(tmp_path / "a", frame, syntax, PixelRepresentation=1)
    np.testing.assert_array_equal(found, values)


def test_white_that_lossy_coding_overshoots_stays_white(tmp_path):
    image = np.zeros(STACK[0].shape, "u2")
    image[8:20, 8:20] = 4095
    frame = imagecodecs.jpeg2k_encode(image, 70, codecformat="j2k", reversible=False)
    assert imagecodecs.jpeg2k_decode(frame).max() > 4095
    found = compressed(tmp_path / "a", frame, uid.JPEG2000, BitsStored=12, HighBit=11)
    np.testing.assert_allclose(found, image, atol=0.05 * 4095)


@pytest.mark.parametrize(
    ("tags", "size"),
    [
        ({"EstimatedRadiographicMagnificationFactor": 1.8}, 0.05),
        ({"DistanceSourceToDetector": 660, "DistanceSourceToPatient": 440}, 0.06),
        ({"EstimatedRadiographicMagnificationFactor": 1.8, "PixelSpacing": [0.09, 0.09]}, 0.05),
        ({"EstimatedRadiographicMagnificationFactor": 1.8, "PixelSpacing": [0.048, 0.048]}, 0.048),
        ({"EstimatedRadiographicMagnificationFactor": 1.04}, 0.09),
    ],
)
def test_a_magnified_view_has_the_pixel_size_in_the_patient(tmp_path, tags, size):
    tags = {"Modality": "MG", "PixelSpacing": None, "ImagerPixelSpacing": [0.09, 0.09]} | tags
    assert read_images(dicom(tmp_path, STACK, **tags)).spacing == (size, size)


def tomosynthesis(path, stack):
    planes = [
        item(PixelMeasuresSequence=[item(PixelSpacing=[round(size, 5)] * 2)])
        for size in np.linspace(0.52, 0.48, len(stack))
    ]
    return saved(path, dataset(stack, Modality="MG", PerFrameFunctionalGroupsSequence=planes))


def tomosynthesis_by_the_slice(path, stack):
    path.mkdir()
    for k, image in enumerate(stack):
        place = {"ImagePositionPatient": [0, 0, k], "PixelSpacing": [(520 - k) / 1000] * 2}
        saved(path / f"{k}.dcm", dataset(image, Modality="MG", **place))
    return path


def with_a_stale_pixdim(path, stack):
    path = nifti(path, stack)
    header = nibabel.load(path).header
    header.set_zooms((2, 2, 5))
    path.write_bytes(header.binaryblock + path.read_bytes()[header.sizeof_hdr :])
    return path


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (tomosynthesis, "its own pixel size, from 0.48 to 0.52 mm"),
        (tomosynthesis_by_the_slice, "its own pixel size"),
        (with_a_stale_pixdim, "2 × 2 mm in its pixdim and 0.5 × 0.5 mm in its sform"),
    ],
)
def test_among_several_pixel_sizes_the_user_states_one(tmp_path, save, cause):
    paths = save(tmp_path / "p", PRESENT), save(tmp_path / "a", ABSENT)
    with pytest.raises(InputError, match=f"{cause}.*with pixel"):
        measure_images(*paths, Setup(**LOOK))
    plain = dicom(tmp_path / "plain p", PRESENT), dicom(tmp_path / "plain a", ABSENT)
    expected = measure_images(*plain, Setup(**LOOK)).estimates[0].snr
    assert measure_images(*paths, Setup(pixel=0.5, **LOOK)).estimates[0].snr == expected


@pytest.mark.parametrize(
    ("unit", "step", "size"), [("cm", 0.05, 0.5), ("um", 500, 0.5), ("mm", 1, 1)]
)
def test_metaimage_s_distance_units(tmp_path, unit, step, size):
    path = save_itk(tmp_path / "a.mhd", STACK, spacing=(step, step))
    path.write_text(f"DistanceUnits = {unit}\n{path.read_text()}")
    assert read_images(path).spacing == (size, size)


@pytest.mark.parametrize(
    "lines",
    [
        ("%image slope := 0.5", "%image intercept := 0"),
        ("quantification units := 0.5", "image scaling factor[1] := 1"),
        ("quantification units := 0.5", "data rescale slope := 1"),
        ("quantification units := 0.5", "image scaling factor[1] := 0.5"),
    ],
)
def test_interfile_s_slope_is_applied_once_under_any_of_its_names(tmp_path, lines):
    path = interfile(tmp_path / "a", (2 * STACK).astype(">f4").tobytes(), *FLOATS, *lines)
    np.testing.assert_array_equal(read_images(path).pixels, STACK)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("quantification units := 0.5", "image scaling factor[1] := 3"), "one scale as its"),
        (("number of images in time window := 2",), "several gates"),
        (("number of frame groups := 2",), "own duration"),
    ],
)
def test_interfile_with_two_scales_or_kinds_is_refused(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_images(interfile(tmp_path / "a", STACK.astype(">f4").tobytes(), *FLOATS, *lines))


def test_siemens_interfile_needs_no_last_line(tmp_path):
    data = (STACK - 7).astype(">f4").tobytes()
    path = interfile(tmp_path / "a", data, *FLOATS, SIEMENS, "%image intercept := 7")
    path.write_bytes(path.read_bytes().partition(b"!END")[0])
    np.testing.assert_array_equal(read_images(path).pixels, STACK)
