"""The pixels of a DICOM file: decoding them, and the values that they stand for."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ....errors import InputError
from ...reading import damaged, naming_damage, needed_for, without_warnings
from ..stack import grey, stack_shape

PIXEL_TAGS = {
    0x7FE00010: "PixelData",
    0x7FE00008: "FloatPixelData",
    0x7FE00009: "DoubleFloatPixelData",
}
# By the end of the transfer syntax's UID. pydicom's own plug-ins lack 12-bit JPEG, or print.
_CODECS = {
    **dict.fromkeys(["4.50", "4.51", "4.57", "4.70"], "jpeg_decode"),
    **dict.fromkeys(["4.80", "4.81"], "jpegls_decode"),
    **dict.fromkeys(["4.90", "4.91", "4.201", "4.202", "4.203"], "jpeg2k_decode"),
}
_SYNTAX_ROOT = "1.2.840.10008.1.2"


def read_header(path: Path) -> Any:
    """A file's pydicom `Dataset`, with its pixels left on disk."""
    pydicom = needed_for(path, "pydicom")
    with naming_damage(path), without_warnings():
        return pydicom.dcmread(path, defer_size=2**12, force=True)


def holds_pixels(path: Path) -> bool:
    """Whether a DICOM file is an image, rather than a report, an index or the like."""
    header = read_header(path)
    return any(tag in header for tag in PIXEL_TAGS)


@dataclass(frozen=True, slots=True)
class Pixels:
    """Where a file's pixels `start`, and all that decoding needs, so that it is parsed only once.

    `tabled` values go through a Modality LUT or a palette.
    """

    path: Path
    start: int
    syntax: Any
    options: dict[str, Any]
    tabled: bool

    @classmethod
    def of(cls, path: Path, header: Any, tag: int) -> Self:
        """From a file's header, and the tag that holds its pixels."""
        pydicom = needed_for(path, "pydicom")
        implicit, little = header.original_encoding
        syntax = header.file_meta.get("TransferSyntaxUID") or pydicom.uid.UID(
            _SYNTAX_ROOT + ("" if implicit else ".1" if little else ".2")
        )
        element = header.get_item(tag, keep_deferred=True)
        options = pydicom.pixels.as_pixel_options(header, pixel_keyword=PIXEL_TAGS[tag])
        options = {"samples_per_pixel": 1, "photometric_interpretation": "MONOCHROME2"} | options
        options["pixel_vr"] = element.VR or "OW"
        shape = [options[key] for key in ("number_of_frames", "rows", "columns")]
        stack_shape(path, shape)
        known = syntax.removeprefix(f"{_SYNTAX_ROOT}.") in (*_CODECS, "5")
        if not syntax.is_transfer_syntax or (syntax.is_encapsulated and not known):
            raise InputError(f"{path} is encoded as {syntax.name}; export it uncompressed")
        if not syntax.is_encapsulated and not syntax.is_deflated:
            held = min(element.length, path.stat().st_size - element.value_tell)
            if 8 * held < math.prod(shape) * options["bits_allocated"]:
                raise damaged(path, f"it is too short for {shape[0]} image(s)")
        palette = options["photometric_interpretation"] == "PALETTE COLOR"
        tabled = palette or bool(header.get("ModalityLUTSequence"))
        return cls(path, element.value_tell, syntax, options, tabled)

    @property
    def count(self) -> int:
        """The number of frames."""
        return self.options["number_of_frames"]

    def stored(self, indices: Sequence[int]) -> Iterator[Any]:
        """The frames as they are stored, one at a time."""
        pydicom = needed_for(self.path, "pydicom")
        codec = _CODECS.get(self.syntax.removeprefix(f"{_SYNTAX_ROOT}."))
        with self._stream() as stream:
            if codec:
                decode = getattr(needed_for(self.path, "imagecodecs"), codec)
                frames = pydicom.encaps.generate_frames(stream, number_of_frames=self.count)
                wanted = set(indices)
                yield from (self._signed(decode(x)) for i, x in enumerate(frames) if i in wanted)
                return
            decoder, start = pydicom.pixels.get_decoder(self.syntax), stream.tell()
            for index in indices:
                stream.seek(start)
                yield decoder.as_array(stream, index=index, **self.options)[0]

    def values(self, stored: Any, slope: float, intercept: float) -> Any:
        """What a stored frame stands for. MONOCHROME1 is turned over, so that bright is high."""
        sense = self.options["photometric_interpretation"]
        if self.tabled:
            tables = needed_for(self.path, "pydicom").pixels
            apply = tables.apply_color_lut if "PALETTE" in sense else tables.apply_modality_lut
            stored, slope, intercept = apply(stored, read_header(self.path)), 1.0, 0.0
        image = grey(self.path, stored.reshape(self.options["rows"], self.options["columns"], -1))
        if sense == "MONOCHROME1":
            signed = self.options.get("pixel_representation", 1)
            top = -1 if signed else 2 ** self.options["bits_stored"] - 1
            slope, intercept = -slope, top - intercept
        values = np.multiply(image, slope, dtype=float)
        values += intercept
        return values

    def _stream(self) -> Any:
        if self.syntax.is_deflated:
            return io.BytesIO(read_header(self.path)[self.options["pixel_keyword"]].value)
        stream = self.path.open("rb")
        stream.seek(self.start)
        return stream

    def _signed(self, decoded: Any) -> Any:
        """A codec knows nothing of DICOM's sign, nor of the bits that it leaves unused."""
        spare = 64 - self.options["bits_stored"]
        wide = decoded.astype("i8" if self.options["pixel_representation"] else "u8")
        return wide << spare >> spare
