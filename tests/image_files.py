"""Image files and command runs, for the tests of the readers and of the commands."""

import json
import struct

import h5py
import numpy as np
import SimpleITK as sitk
from PIL import Image
from scipy import io, sparse

CT, ENHANCED_CT, MAMMOGRAM, REPORT = (
    f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("2", "2.1", "1.2", "88.67")
)
SPACING = (0.5, 0.5)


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


def dicom_elements(tags):
    """DICOM's explicit little-endian encoding of {tag: (type, value)}, by the standard alone."""
    encoded = b""
    for tag, (kind, value) in sorted(tags.items()):
        if kind == "SQ":
            items = map(dicom_elements, value)
            data = b"".join(struct.pack("<HHI", 0xFFFE, 0xE000, len(x)) + x for x in items)
        elif kind in ("US", "UL"):
            data = struct.pack("<H" if kind == "US" else "<I", value)
        elif kind == "OW":
            data = value
        else:
            data = "\\".join(map(str, np.atleast_1d(value))).encode("latin-1")
            data += (b"\0" if kind == "UI" else b" ") * (len(data) % 2)
        length = struct.pack("<xxI" if kind in ("SQ", "OW") else "<H", len(data))
        encoded += struct.pack("<HH", *divmod(tag, 2**16)) + kind.encode() + length + data
    return encoded


def save_dicom(path, stored, kind=CT, series=1, depth=0, spacing=SPACING, rescale=(1, 0), more=()):
    """A DICOM file of `stored` values; `more` tags are added, or replace the usual ones."""
    meta = dicom_elements({0x00020002: ("UI", kind), 0x00020010: ("UI", "1.2.840.10008.1.2.1")})
    tags = {0x00080016: ("UI", kind), 0x0020000E: ("UI", f"1.2.3.{series}")}
    if stored is not None:
        tags |= {
            0x0008103E: ("LO", f"Körper {series}"),
            0x00200011: ("IS", series),
            0x00200032: ("DS", [0, 0, depth]),
            0x00200037: ("DS", [1, 0, 0, 0, 1, 0]),
            0x00280002: ("US", 1),
            0x00280004: ("CS", "MONOCHROME2"),
            0x00280008: ("IS", len(stored) if stored.ndim == 3 else 1),
            0x00280010: ("US", stored.shape[-2]),
            0x00280011: ("US", stored.shape[-1]),
            0x00280100: ("US", 16),
            0x00280101: ("US", 16),
            0x00280102: ("US", 15),
            0x00280103: ("US", 0),
            0x7FE00010: ("OW", stored.astype("<u2").tobytes()),
        }
        tags |= {0x00280030: ("DS", spacing)} if spacing else {}
        tags |= _rescale_tags(*rescale) if rescale else {}
    start = bytes(128) + b"DICM" + dicom_elements({0x00020000: ("UL", len(meta))}) + meta
    path.write_bytes(start + dicom_elements(tags | dict(more)))
    return path


def _rescale_tags(slope, intercept):
    return {0x00281053: ("DS", slope), 0x00281052: ("DS", intercept)}


def _rescale_of(index):
    return (1, 0.5, 0.25)[index % 3], -10 * (index % 4)


def _in_folder(path):
    path.mkdir(exist_ok=True)
    return path


def dicom_folder(path, stack, **options):
    """Names with no extension, out of slice order; a slope for each slice; and stray files."""
    names = np.random.default_rng(0).permutation(len(stack))
    for index, image in enumerate(stack):
        slope, intercept = _rescale_of(index)
        name = f"IM{options.get('series', 1)}{names[index]:04d}"
        stored = (image.astype(float) - intercept) / slope
        place = {"depth": 2.5 * index - 20, "rescale": (slope, intercept)}
        save_dicom(_in_folder(path) / name, stored, **place | options)
    (path / "README.TXT").write_text("Exported.")
    (path / "._IM10000").write_bytes(b"resource fork")
    save_dicom(path / "IM99999", None, kind=REPORT)
    return path


def monochrome1_folder(path, stack):
    for index, image in enumerate(stack):
        slope, intercept = _rescale_of(index)
        stored = (4095.0 - image - intercept) / slope
        sense = {0x00280004: ("CS", "MONOCHROME1")}
        name = _in_folder(path) / f"{index}.DCM"
        # Stored so that 65535 less the rescaled value is the image.
        save_dicom(name, stored, MAMMOGRAM, 1, index, SPACING, (slope, intercept + 61440), sense)
    return path


def enhanced_dicom(path, stack):
    """One multi-frame file whose frames each have their own slope and intercept."""
    rescales = [_rescale_of(index) for index in range(len(stack))]
    frames = [
        {
            0x00209113: ("SQ", [{0x00200032: ("DS", [0, 0, index])}]),
            0x00209116: ("SQ", [{0x00200037: ("DS", [1, 0, 0, 0, 1, 0])}]),
            0x00289145: ("SQ", [_rescale_tags(*rescale)]),
        }
        for index, rescale in enumerate(rescales)
    ]
    shared = [{0x00289110: ("SQ", [{0x00280030: ("DS", SPACING), 0x00180050: ("DS", 1)}])}]
    stored = np.array([(x * 1.0 - b) / a for x, (a, b) in zip(stack, rescales, strict=True)])
    groups = {0x52009229: ("SQ", shared), 0x52009230: ("SQ", frames)}
    return save_dicom(path, stored, ENHANCED_CT, spacing=None, rescale=None, more=groups)


def save_itk(path, pixels, compressor=None, spacing=SPACING):
    image = sitk.GetImageFromArray(pixels)
    image.SetSpacing([*spacing[::-1], 1.0][: pixels.ndim])
    writer = sitk.ImageFileWriter()
    writer.SetFileName(str(path))
    writer.SetUseCompression(compressor is not None)
    writer.SetCompressor(compressor or "")
    writer.Execute(image)
    return path


def metaimage_list(path, stack, entry="LIST"):
    """A header, and a big-endian file for each image."""
    names = [f"slice_{index + 1:03d}.raw" for index in range(len(stack))]
    for name, image in zip(names, stack, strict=True):
        image.astype(">i2").tofile(_in_folder(path) / name)
    entry = "\n".join(["LIST", *names]) if entry == "LIST" else f"{entry} 1 {len(stack)} 1"
    (path / "stack.mhd").write_text(
        f"ObjectType = Image\nNDims = 3\nDimSize = {' '.join(map(str, stack.shape[::-1]))}\n"
        "ElementType = MET_SHORT\nElementSpacing = 0.5 0.5 1\nElementByteOrderMSB = True\n"
        f"ElementDataFile = {entry}\n"
    )
    return path


def _each(name, save):
    def write(path, stack):
        for index, image in enumerate(stack):
            save(_in_folder(path) / name.format(index), image)
        return path

    return write


def _pages(path, stack):
    first, *rest = map(Image.fromarray, stack)
    first.save(path, "TIFF", save_all=True, append_images=rest, dpi=(72, 72))


WITH_SPACING = {
    "dicom": dicom_folder,
    "monochrome1": monochrome1_folder,
    "jpeg2000": _each("{}.dcm", lambda path, image: _compressed(path, image, "JPEG2000")),
    "lossless-jpeg": _each("{}.dcm", lambda path, image: _compressed(path, image, "JPEG")),
    "frames.dcm": save_dicom,
    "enhanced": enhanced_dicom,
    "list": metaimage_list,
    "pattern": lambda path, stack: metaimage_list(path, stack, "slice_%03d.raw"),
    "plain.mha": save_itk,
    "packed.mha": lambda path, stack: save_itk(path, stack, ""),
    "plain.nii": save_itk,
    "packed.nii.gz": save_itk,
    "plain.nrrd": save_itk,
    "packed.nrrd": lambda path, stack: save_itk(path, stack, ""),
    "itk.tif": save_itk,
}
WITHOUT_SPACING = {
    "no-spacing": lambda path, stack: dicom_folder(path, stack, spacing=None),
    "PAGES.TIFF": _pages,
    "png": _each("slice{}.PNG", lambda path, image: Image.fromarray(image).save(path)),
    "five.mat": lambda path, x: io.savemat(path, {"x": np.moveaxis(x, 0, -1), "z": [1, 2]}),
    "seven.mat": lambda path, stack: save_mat73(path, x=np.moveaxis(stack, 0, -1)),
    "stack.npy": np.save,
    "fortran.npy": lambda path, stack: np.save(path, np.asfortranarray(stack[..., None])),
    "slices": _each("{}.npy", np.save),
    "stack.npz": lambda path, stack: np.savez_compressed(path, x=stack, dose=3),
}
FORMS = WITH_SPACING | WITHOUT_SPACING
"""Each writes a stack of uint16, below 4096, to a file or a folder of its name."""


def _compressed(path, image, compressor):
    """SimpleITK's own writer, which is told to keep the slices in one series."""
    slice_ = sitk.GetImageFromArray(image)
    slice_.SetSpacing(SPACING)
    for tag, value in {"0008|0060": "CT", "0020|000e": "1.2.3", "0020|0013": path.stem}.items():
        slice_.SetMetaData(tag, value)
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    writer.SetFileName(str(path))
    writer.UseCompressionOn()
    writer.SetCompressor(compressor)
    writer.Execute(slice_)


def noisy_images(count, amplitude=0.0, at=(20, 27.5), seed=0, shape=(40, 48), spacing=(1, 1)):
    """White noise of sd 20 on 1000, and a Gaussian spot of σ = 2 units of `spacing`."""
    rows, cols = np.indices(shape)
    squares = ((rows - at[0]) * spacing[0]) ** 2 + ((cols - at[1]) * spacing[1]) ** 2
    noise = np.random.default_rng(seed).normal(1000, 20, (count, *shape))
    return np.round(noise + amplitude * np.exp(-squares / 8)).astype("uint16")


def saved(folder, **stacks):
    """The paths of the stacks, saved as .npy files."""
    for name, stack in stacks.items():
        np.save(folder / name, stack)
    return [folder / f"{name}.npy" for name in stacks]


def result_of(command, *arguments):
    """The JSON object that a command prints, which must succeed."""
    status, output, errors = command(*arguments, "--json")
    assert status == 0, errors
    return json.loads(output)


def refusal_of(command, *arguments):
    """The one line with which a command must stop."""
    status, output, errors = command(*arguments, "--json")
    assert (status, output) == (2, "")
    assert "Traceback" not in errors
    last = errors.splitlines()[-1]  # On a slow machine a progress bar comes first.
    assert last.startswith("error: ")
    return last
