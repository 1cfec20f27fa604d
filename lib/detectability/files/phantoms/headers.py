"""What a DICOM series records of the scanner and the protocol."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...typed import one_line
from ..images.dicom.frames import is_dicom
from ..images.dicom.pixels import read_header
from ..reading import first_bytes, naming_damage, without_warnings

_WORDS = {
    "scanner": ("Manufacturer", "ManufacturerModelName"),
    "description": ("SeriesDescription",),
    "kernel": ("ConvolutionKernel",),
}
_NUMBERS = {
    "tube voltage": ("KVP", "kV"),
    "monoenergetic image": ("MonoenergeticEnergyEquivalent", "keV"),
    "slice thickness": ("SliceThickness", "mm"),
    "CTDIvol": ("CTDIvol", "mGy"),
}


def protocol(paths: Sequence[Path]) -> dict[str, str]:
    """The scanner, kernel, voltage and dose of these files, in words; of other formats, nothing."""
    if not is_dicom(paths[0], first_bytes(paths[0], 512)):
        return {}
    headers, found = [read_header(path) for path in paths], {}
    with naming_damage(paths[0]), without_warnings():
        for title, keywords in _WORDS.items():
            words = (word for keyword in keywords for word in _values(headers[0], keyword))
            found[title] = one_line(" ".join(dict.fromkeys(map(str, words))))
        for title, (keyword, unit) in _NUMBERS.items():
            # The dose, modulated, changes from file to file. Searching them all in depth is slow.
            among = headers if keyword in headers[0] and headers[0].get(keyword) else headers[:1]
            numbers = [x for one in among for x in _values(one, keyword) if isinstance(x, float)]
            ends = (f"{end(numbers):.3g}" for end in (min, max) if numbers)
            found[title] = " to ".join(dict.fromkeys(ends)) + f" {unit}" * bool(numbers)
    if not found["monoenergetic image"]:
        del found["monoenergetic image"]
    return {title: words or "not recorded" for title, words in found.items()}


def _values(dataset: Any, keyword: str) -> Iterator[Any]:
    """A tag's values. Enhanced and multi-energy files keep them inside sequences."""
    if (value := dataset.get(keyword)) not in (None, ""):
        yield from [value] if isinstance(value, str | float | int) else value
        return
    for tag in list(dataset.keys()):
        if not tag.is_private and tag.group < 0x6000 and dataset[tag].VR == "SQ":
            for item in dataset[tag].value:
                yield from _values(item, keyword)
