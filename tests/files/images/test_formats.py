"""Each format as its programs write it gives the pixels that were saved, and their size."""

import gzip
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import nibabel
import nrrd as pynrrd
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from detectability import InputError
from detectability.files import read_images
from detectability.files.images.opening import open_stack
from image_files import save_itk
from saved_images import PRESENT, dicom, imagej, interfile, nifti, nrrd, tiff

STACK = PRESENT[:6]
SHORTS = STACK.astype("u2")
STIR = "imagedata byte order := LITTLEENDIAN", "!matrix size [3] := 6"
FLOATS = "!number format := float", "!number of bytes per pixel := 4"


def renamed(path, name):
    return path.rename(path.with_name(name))


def page_by_page(path):
    for image in SHORTS:
        tiff(path, image, append=True)
    return path.with_suffix(".tif")


def pynrrd_file(path, **header):
    pynrrd.write(f"{path}.nrrd", SHORTS, {"spacings": [0.5, 0.5, 5]} | header, index_order="C")
    return f"{path}.nrrd"


def nrrd_list(path):
    for index, image in enumerate(SHORTS):
        image.tofile(path.parent / f"é{index}.raw")
    path.with_suffix(".nhdr").write_text(
        "NRRD0004\ntype: ushort\ndimension: 3\nsizes: 40 32 6\nspacings: 0.5 0.5 5\n"
        "endian: little\nencoding: raw\ndata file: é%d.raw 0 5 1\n",
        "utf-8",
    )
    return path.with_suffix(".nhdr")


def stir_folder(path):
    for suffix in (".hv", ".ahv"):
        interfile(path, STACK.astype("<f4").tobytes(), *STIR, *FLOATS, suffix=suffix)
    return path.parent


WRITERS = {
    "tiled TIFF": lambda p: tiff(p, SHORTS, tile=(16, 16)),
    "16-bit float TIFF": lambda p: tiff(p, STACK.astype("f2")),
    "64-bit LZMA TIFF": lambda p: tiff(p, STACK, compression="lzma"),
    "big-endian LZW BigTIFF": lambda p: tiff(
        p, SHORTS, compression="lzw", bigtiff=True, byteorder=">"
    ),
    "TIFF, page by page": page_by_page,
    "TIFF of one page and all the data": lambda p: tiff(p, SHORTS, truncate=True),
    "TIFF volume": lambda p: tiff(p, SHORTS, volumetric=True, tile=(2, 16, 16)),
    "TIFF in three equal colours": lambda p: tiff(p, np.stack([SHORTS] * 3, -1), photometric="rgb"),
    "ImageJ": lambda p: imagej(p, STACK),
    "ImageJ in microns": lambda p: imagej(p, STACK, "CYX", "micron", 1 / 500),
    "OME-TIFF": lambda p: tiff(
        p,
        SHORTS,
        ome=True,
        resolution=None,
        resolutionunit=None,
        metadata={"axes": "ZYX", "PhysicalSizeX": 500, "PhysicalSizeY": 500},
    ),
    "NIfTI-2": lambda p: nifti(p, STACK, kind=nibabel.Nifti2Image),
    "NIfTI as a pair": lambda p: nifti(p, STACK, kind=nibabel.Nifti1Pair, suffix=".img"),
    "NIfTI in mixed case": lambda p: renamed(nifti(p, STACK), "a.Nii"),
    "NIfTI of a tilted gantry": lambda p: nifti(p, STACK, [[0.5, 0, 0], [0, 0.5, 2], [0, 0, 5]]),
    "NIfTI of one slice in time": lambda p: nifti(p, STACK[:, None]),
    "Analyze": lambda p: nifti(p, STACK, kind=nibabel.AnalyzeImage, suffix=".hdr").parent,
    "NRRD in micrometres": lambda p: nrrd(
        p,
        STACK,
        "space dimension: 3",
        "space directions: (500, 0, 0) (0,500,0) (0,0,5000)",
        'space units: "µm" "um" "um"',
    ),
    "NRRD list": lambda p: nrrd(
        p,
        np.moveaxis(STACK, 0, -1),
        "kinds: list domain domain",
        "space dimension: 2",
        "space directions: none (0.5,0) (0,0.5)",
    ),
    "NRRD in bzip2": lambda p: pynrrd_file(p, encoding="bzip2"),
    "NRRD in many files": nrrd_list,
    "STIR's Interfile": stir_folder,
    "Interfile with a scale for each plane": lambda p: interfile(
        p,
        bytes(10) + (STACK * np.c_[[1, 2, 4, 1, 2, 4]][..., None]).astype("<i2").tobytes(),
        *STIR,
        "!number format := signed integer",
        "!number of bytes per pixel := 2",
        "data offset in bytes[1] := 10",
        "image scaling factor[1] := {1, 0.5, 0.25, 1, 0.5, 0.25}",
    ),
    "Interfile 3.3, big-endian by default": lambda p: interfile(
        p,
        bytes(2048) + (2 * STACK - 200).astype(">u2").tobytes(),
        "!Total Number of Images := 6",
        "!number of bytes per pixel := 2",
        "!data starting block := 1",
        "quantification units := +5.0e-01",
        "NUD/rescale slope := +5.0e-01",
        "NUD/rescale intercept := 100",
        suffix=".hdr",
    ),
}


@pytest.mark.parametrize("form", WRITERS)
def test_the_pixels_and_their_size_are_those_saved(tmp_path, capfd, form):
    images = read_images(WRITERS[form](tmp_path / "a"))
    np.testing.assert_array_equal(images.pixels, STACK)
    assert images.spacing == (0.5, 0.5)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("tag", range(2, 9))
def test_a_tiff_is_turned_as_viewers_show_it_with_all_its_bits(tmp_path, tag):
    shown = Image.fromarray(SHORTS[0])
    shown.getexif()[274] = tag
    path = tiff(tmp_path / "a", SHORTS[0], extratags=[(274, "H", 1, tag, False)])
    np.testing.assert_array_equal(read_images(path).pixels[0], ImageOps.exif_transpose(shown))


@pytest.mark.parametrize("count", [3, 4])
def test_a_few_images_that_tifffile_took_for_colours_are_images(tmp_path, count):
    path = tiff(tmp_path / "a", SHORTS[:count], photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_images(path).pixels, STACK[:count])


def test_channels_are_not_pooled(tmp_path):
    with pytest.raises(InputError, match="2 channels"):
        read_images(imagej(tmp_path / "a", np.stack([STACK, STACK // 2], 1), "ZCYX"))
    (tmp_path / "each").mkdir()
    for index in range(3):
        imagej(tmp_path / "each" / f"{index}", STACK[index : index + 2], "CYX")
    with pytest.raises(InputError, match="several channels"):
        read_images(tmp_path / "each")


def test_a_tiff_cut_between_pages_is_refused(tmp_path):
    path = page_by_page(tmp_path / "a")
    with tifffile.TiffFile(path) as file:
        os.truncate(path, file.pages[4].offset)
    with pytest.raises(InputError, match="breaks off after 4"):
        read_images(path)


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"tile": (16, 16)}])
def test_a_tiff_cut_within_its_pixels_is_refused_before_they_are_read(tmp_path, options):
    # New versions of tifffile fill in the missing pixels with zeros, so reading would not show it.
    path = tiff(tmp_path / "a", SHORTS if "truncate" in options else SHORTS[0], **options)
    os.truncate(path, path.stat().st_size - 100)
    with pytest.raises(InputError, match="truncated"):
        open_stack(path)


def test_channels_are_found_whatever_tifffile_calls_them(tmp_path, monkeypatch):
    # The keys of `sizes` are words in some versions of tifffile, and letters in others.
    monkeypatch.setattr(tifffile.TiffPageSeries, "sizes", {"C": 2, "Y": 32, "X": 40})
    for index in range(3):
        imagej(tmp_path / f"{index}", STACK[index : index + 2], "CYX")
    with pytest.raises(InputError, match="several channels"):
        read_images(tmp_path)


@pytest.mark.parametrize(
    "save",
    [
        lambda p: save_itk(p.with_suffix(".mhd"), STACK),
        lambda p: save_itk(p.with_suffix(".nhdr"), STACK),
        lambda p: interfile(p, STACK.astype("<f4").tobytes(), *STIR, *FLOATS),
    ],
)
def test_a_header_in_latin_1_finds_its_data_file(tmp_path, save):
    header = save(tmp_path / "scan")
    (data,) = set(tmp_path.iterdir()) - {header}
    data.rename(data.with_stem("Körper"))
    header.write_bytes(header.read_bytes().replace(b"scan.", "Körper.".encode("latin-1")))
    np.testing.assert_array_equal(read_images(header).pixels, STACK)


def test_a_png_keeps_its_pixel_size_and_loses_its_opacity(tmp_path):
    grey, path = (STACK[0] // 4).astype("u1"), tmp_path / "a.png"
    Image.fromarray(grey).convert("LA").save(path, dpi=(50.8, 25.4))
    np.testing.assert_array_equal(read_images(path).pixels, [grey])
    assert read_images(path).spacing == (1.0, 0.5)
    Image.fromarray(grey).save(path, dpi=(96, 96))
    assert read_images(path).spacing is None
    assert read_images(save_itk(path, grey, spacing=(0.4, 0.7))).spacing == (0.4, 0.7)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("number of time frames := 2",), "two or three axes"),
        (("number of energy windows := 2",), "energy windows"),
        (("!matrix size [1] := 64",), "both 40 and 64"),
        (("data offset in bytes := 4",), "a.v is truncated"),
    ],
)
def test_interfile_that_is_no_one_stack_is_refused(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_images(
            interfile(tmp_path / "a", STACK.astype("<f4").tobytes(), *STIR, *FLOATS, *lines)
        )


@pytest.mark.parametrize(
    ("stored", "order", "message"),
    [
        ("<f8", STIR[0], "describes only 30,720"),
        ("<f4", "", "gives no byte order"),
        ("<f4", "imagedata byte order := INTEL", "not LITTLEENDIAN"),
    ],
)
def test_interfile_that_misdescribes_its_data_is_refused(tmp_path, stored, order, message):
    data = STACK.astype(stored).tobytes()
    with pytest.raises(InputError, match=message):
        read_images(interfile(tmp_path / "a", data, order, STIR[1], *FLOATS))


def test_an_interfile_header_cut_before_its_scale_is_refused(tmp_path):
    data, scale = (2 * STACK).astype(">f4").tobytes(), "image scaling factor[1] := 0.5"
    path = interfile(tmp_path / "a", data, STIR[1], *FLOATS, scale)
    renamed(tmp_path / "a.v", "A.V")
    np.testing.assert_array_equal(read_images(path).pixels, STACK)
    os.truncate(path, path.read_bytes().index(scale.encode()))
    with pytest.raises(InputError, match="truncated"):
        read_images(path)


def test_a_packed_nifti_with_a_wrong_checksum_is_refused(tmp_path):
    data = bytearray(gzip.compress(nifti(tmp_path / "a", STACK).read_bytes()))
    data[-6] ^= 1
    (tmp_path / "b.nii.gz").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_images(tmp_path / "b.nii.gz")


def test_reading_in_threads_leaves_output_and_warnings_as_they_were(tmp_path, capfd):
    folder = dicom(tmp_path / "a", STACK)
    read_images(folder)
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert all((x.pixels == STACK).all() for x in pool.map(read_images, [folder] * 8))
    os.write(1, b"heard")
    assert (capfd.readouterr().out, warnings.filters) == ("heard", filters)
