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
from .scales import Scale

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
_LOSSY = ("4.50", "4.51", "4.81", "4.91", "4.203")
_JPEG_START = b"\xff\xd8"
_JPEG_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)  # JPEG's four processes, and JPEG-LS.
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
                for index, frame in enumerate(frames):
                    if index in wanted:
                        yield self._in_range(decode(frame), self._precision(frame))
                return
            decoder, start = pydicom.pixels.get_decoder(self.syntax), stream.tell()
            for index in indices:
                stream.seek(start)
                yield decoder.as_array(stream, index=index, **self.options)[0]

    def values(self, stored: Any, scale: Scale) -> Any:
        """What a stored frame stands for. MONOCHROME1 is turned over, so that bright is high."""
        sense = self.options["photometric_interpretation"]
        shape = self.options["rows"], self.options["columns"], -1
        if self.tabled and not scale.is_mapping:
            tables = needed_for(self.path, "pydicom").pixels
            apply = tables.apply_color_lut if "PALETTE" in sense else tables.apply_modality_lut
            looked_up = apply(stored, read_header(self.path))
            values = grey(self.path, looked_up.reshape(shape)).astype(float)
        else:
            values = scale.values(grey(self.path, stored.reshape(shape)))
        if sense != "MONOCHROME1":
            return values
        signed = self.options.get("pixel_representation", 1)
        top = -1 if signed else 2 ** self.options["bits_stored"] - 1
        return top - values

    def _stream(self) -> Any:
        if self.syntax.is_deflated:
            return io.BytesIO(read_header(self.path)[self.options["pixel_keyword"]].value)
        stream = self.path.open("rb")
        stream.seek(self.start)
        return stream

    def _precision(self, frame: bytes) -> int:
        """The bits a pixel that a compressed frame declares, which need not be the header's."""
        if frame.startswith(_JPEG_START):
            return _jpeg_precision(frame)
        utilities = needed_for(self.path, "pydicom.pixels.utils")
        return utilities.get_j2k_parameters(frame).get("precision", self.options["bits_stored"])

    def _in_range(self, decoded: Any, precision: int) -> Any:
        """What a codec gave, as numbers with the sign and the number of bits of the header."""
        bits = min(precision, self.options["bits_stored"])
        signed = bool(self.options["pixel_representation"])
        lowest = -(2 ** (bits - 1)) if signed else 0
        wide = decoded.astype("i8")
        lossy = self.syntax.removeprefix(f"{_SYNTAX_ROOT}.") in _LOSSY
        if lossy and signed == (decoded.dtype.kind == "i"):
            # Lossy coding overshoots at an edge, and white that is too bright must stay white.
            return np.clip(wide, lowest, lowest + 2**bits - 1)
        # Otherwise the codec kept a pattern of bits, in which the highest may stand for the sign.
        return (wide - lowest) % 2**bits + lowest


def _jpeg_precision(frame: bytes) -> int:
    """Each segment has a marker and a length, and the frame's header starts with the precision."""
    start = len(_JPEG_START)
    while frame[start + 1] not in _JPEG_FRAME_MARKERS:
        is_padding = frame[start + 1] == 0xFF
        start += 1 if is_padding else 2 + int.from_bytes(frame[start + 2 : start + 4])
    return frame[start + 4]
