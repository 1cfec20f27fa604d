"""The tags that apply to one frame of a DICOM file, wherever the file keeps them."""

import math
from collections.abc import MutableSequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Tags:
    """The tags of the frame with this `index`.

    An enhanced file keeps most of them in functional `groups`: first the frame's own, and then
    those that all frames share. Other files have them all in the `header`.
    """

    header: Any
    groups: list[Any]
    index: int = 0

    def get(self, keyword: str, group: str = "") -> Any:
        """A tag's value, from the sequence `group` if the frame has it there; None if absent."""
        for holder in (*self.groups, self.header) if group else ():
            if (items := holder.get(group)) and keyword in items[0]:
                return items[0].get(keyword)
        return self.header.get(keyword)

    def items(self, sequence: str) -> list[Any]:
        """The items of a sequence, from the first place that has any."""
        found = (holder.get(sequence) for holder in (*self.groups, self.header))
        return list(next(filter(None, found), []))

    def text(self, keyword: str, group: str = "") -> str:
        """A tag as text, which is empty if the tag is absent."""
        return " ".join(self.words(keyword, group))

    def words(self, keyword: str, group: str = "") -> list[str]:
        """Each of a tag's values as text."""
        return [str(value).strip() for value in _as_list(self.get(keyword, group))]

    def numbers(self, keyword: str, count: int, group: str = "") -> list[float] | None:
        """A tag's `count` numbers; None if it is absent, empty or malformed."""
        try:
            numbers = [float(value) for value in _as_list(self.get(keyword, group))]
        except (TypeError, ValueError):
            return None
        return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else None

    def number(self, keyword: str, group: str = "") -> float:
        """A tag's one number, or 0 if it has none."""
        return (self.numbers(keyword, 1, group) or [0.0])[0]

    def entry(self, vector: str) -> int:
        """This frame's entry in one of nuclear medicine's vectors, which count from 1."""
        entries = _as_list(self.header.get(vector)) or [1]
        return int(entries[self.index % len(entries)])

    def private(self, group: int, creator: str, element: int) -> float | None:
        """The first number in one of a maker's private tags; None if it has none."""
        try:
            return float(_as_list(self.header.get_private_item(group, element, creator).value)[0])
        except (KeyError, IndexError, TypeError, ValueError):
            return None


def _as_list(value: Any) -> Any:
    """pydicom gives a single value as itself, and several as a sequence."""
    if value is None:
        return []
    return value if isinstance(value, MutableSequence) else [value]
