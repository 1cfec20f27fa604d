"""NIfTI-1, NIfTI-2 and their forerunner Analyze, through nibabel."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from ...errors import InputError
from ..reading import damaged, naming_damage, needed_for, open_bytes
from .matching import same_spacing
from .stack import MILLIMETRES, Axis, Spacing, Stack, not_grey, stack_shape, volume

_TO_PATIENT = np.array([-1, -1, 1])  # NIfTI counts towards the right and the front.


def open_nifti(path: Path, image_axis: int | None) -> Stack:
    """A .nii file, or a .hdr file with its .img. The stored axes (k, j, i) are [image, row, col].

    `nibabel.load` is passed by, since it goes by the name's letter case and prints its repairs.
    """
    nibabel = needed_for(path, "nibabel")
    single = ".nii" in path.name.lower()[-7:]
    data = path if single else partner(path, ".img")
    with naming_damage(path):
        with open_bytes(path) as stream:
            start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
        kinds = nibabel.Nifti2Header, nibabel.Nifti1Header, nibabel.Spm2AnalyzeHeader
        kind = next((kind for kind in kinds if kind.may_contain_header(start)), None)
        if kind is None:
            raise damaged(path, "it has no NIfTI or Analyze header")
        header = kind.from_fileobj(io.BytesIO(start[: kind.sizeof_hdr]), check=False)
        sides, dtype = header.get_data_shape(), header.get_data_dtype()
        if dtype.kind not in "iuf":
            raise not_grey(path)
        shape = stack_shape(path, sides[::-1])
        offset = max(header.get_data_offset(), (kind.sizeof_hdr + 4) * single)
        slope, intercept = header.get_slope_inter()
        layout = shape[::-1], dtype, offset, float(slope or 1), float(intercept or 0)
        unit, affine = _geometry(header)
        if "sform_code" not in header:
            affine = _spm_affine(path.with_suffix(".mat"))
        steps = np.array(header.get_zooms(), dtype=float) * (unit or 1)
        columns = [] if affine is None else list(affine[:3, :3].T * _TO_PATIENT)
        directions = [*columns, *[None] * len(sides)]
        axes = [Axis(int(n), *rest) for n, *rest in zip(sides, steps, directions, strict=False)]

    def read(indices: Sequence[int]) -> Iterator[Any]:
        with naming_damage(data), open_bytes(data) as stream:
            voxels = nibabel.arrayproxy.ArrayProxy(stream, layout, mmap=False)
            for index in indices:
                yield voxels[:, :, index].T
            stream.read(1)  # At its end, gzip tests its checksum.

    origin = None if affine is None else affine[:3, 3] * _TO_PATIENT * (unit or 1)
    stack = volume(path, axes[::-1], read, image_axis, origin, states_unit=bool(unit))
    if not ("sform_code" in header and header["sform_code"] > 0):
        return stack
    lengths = np.linalg.norm(columns, axis=1) * (unit or 1)
    scaled = [axis._replace(step=length) for axis, length in zip(axes, lengths, strict=False)]
    by_sform = volume(path, [*scaled, *axes[3:]][::-1], read, image_axis).spacing
    return _checked_against(stack, by_sform)


def _checked_against(stack: Stack, by_sform: Spacing) -> Stack:
    """The sform records the pixel size a second time, and programs differ on which to believe."""
    if not (stack.spacing and by_sform) or same_spacing(stack.spacing, by_sform):
        return stack
    sizes = ["{:g} × {:g} mm".format(*spacing) for spacing in (stack.spacing, by_sform)]
    doubt = f"records two pixel sizes, {sizes[0]} in its pixdim and {sizes[1]} in its sform"
    return replace(stack, spacing=None, spacing_doubt=doubt)


def partner(path: Path, suffix: str) -> Path:
    """The other file of a .hdr and .img pair, in either letter case and perhaps packed."""
    stem = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    for ending in (suffix, suffix.upper(), f"{suffix}.gz"):
        if stem.with_suffix(ending).is_file():
            return stem.with_suffix(ending)
    raise InputError(f"{stem.with_suffix(suffix)} is missing, and {path.name} needs it")


def _spm_affine(path: Path) -> Any:
    """SPM keeps an Analyze file's orientation beside it, for voxels counted from 1."""
    if not path.is_file():
        return None
    with naming_damage(path):
        held = loadmat(path, variable_names=["mat"])
        if "mat" not in held:  # The older `M` leaves left and right to a setting of SPM's.
            return None
        affine = np.atleast_3d(held["mat"])[..., 0].astype(float)
        affine[:, 3] = affine.sum(axis=1)
        return affine


def _geometry(header: Any) -> tuple[float | None, Any]:
    """The mm in a unit of length, and the affine, each if stated. Analyze has no orientation."""
    if "sform_code" not in header:
        return MILLIMETRES.get(header["vox_units"].item().decode("latin-1").strip("\0 .")), None
    unit = {1: 1e3, 2: 1.0, 3: 1e-3}.get(int(header["xyzt_units"]) % 8)
    if header["sform_code"] > 0:
        return unit, header.get_sform()
    header = header.copy()
    header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, 1, 1, 1  # Directions alone.
    return unit, header.get_qform() if header["qform_code"] > 0 else None
