"""Tables of named columns as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .reading import MAX_TEXT_BYTES, read_text

_DELIMITERS = ",;\t|"
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # Is 1,250 one and a quarter?
# What a spreadsheet shows for a failed formula, in any of its languages, or for a narrow column.
_FAULT = re.compile(
    r"#[¡¿]?[^\sa-z#]+[!?]|#\w/\w|#N/A .*|#{2,}|#(?i:NV|NB|YOK|GETTING_DATA|HIÁNYZIK"
    r"|NENÍ_K_DISPOZICI|(DIV/0|VALUE|REF|NAME|NUM|NULL|ERROR)[!?]|DIV/0|ERROR)|#VALUE"
)
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d{{1,40}}|[1-9]\d{{0,2}}([{group} '’]\d{{3}}){{1,9}})([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Row:
    """One row of a table. `where` names its file and line, and `cells` has every known column."""

    where: str
    cells: Mapping[str, str]
    decimal_marks: Collection[str]

    def number(self, column: str, default: float | None = None) -> float:
        """The cell as a number, which may be infinite. An empty cell gives `default`, if any."""
        cell = _plain(self.cells[column])
        if not cell and default is not None:
            return default
        if _INFINITY.fullmatch(cell):
            return float(cell.replace("∞", "inf"))
        marks = _possible_marks(cell)
        if not marks:
            found = repr(cell[:40]) if cell else "empty"
            raise InputError(f"{self.where}: {column} must be a number, but is {found}")
        mark = marks[0]
        if either := _EITHER_WAY.fullmatch(cell):
            mark = either[1]
            if set(self.decimal_marks) != {mark}:
                raise InputError(
                    f"{self.where}: {column} is {cell}, where '{mark}' may mark decimals or "
                    "thousands; use one decimal mark throughout, and no thousands separator"
                )
        return float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", "."))


@dataclass(frozen=True)
class Table:
    """The `rows` under a table's header, and the titles of the columns that were left `unread`."""

    rows: Sequence[Row]
    unread: Sequence[str]


def read_table(
    path: str | Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    limit: int = MAX_TEXT_BYTES,
) -> Table:
    """Read a table whose header names the `required` columns, in any order.

    Titles match whatever their case, spaces and punctuation; `aliases` maps other titles to a
    column. Lines above the header, empty rows, and comments that start with # are passed over.
    The file may have up to `limit` bytes.
    """
    titles = {name: name for name in (*required, *optional)} | dict(aliases or {})
    known = {_key(title): name for title, name in titles.items()}
    delimiter, (first, header), body = _split(path, read_text(path, limit), required, known)
    names = [known.get(_key(title)) for title in header]
    if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
        raise InputError(f"{path}, line {first}: there are two columns for {twice[0]}")
    width = max(place for place, title in enumerate(header) if title) + 1
    places = {name: place for place, name in enumerate(names) if name}
    lengths = {name for name in places if name.endswith("_mm")}
    records: dict[int, dict[str, str]] = {}
    for line, cells in body:
        if not any(cells) or _is_comment(cells) or cells == header:
            continue
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: the row has more cells than the header's {width}"
                + ("; decimal commas need semicolons between cells" if delimiter == "," else "")
            )
        found = {name: cells[place] for name, place in places.items() if place < len(cells)}
        for name, cell in found.items():
            if _FAULT.fullmatch(cell):
                raise InputError(
                    f"{path}, line {line}: {name} is {cell}, a spreadsheet's error; mend the cell"
                )
        for name in found.keys() & lengths:  # "12 mm", or "(mm)" in a row of units.
            found[name] = re.sub(r"[(\[]?mm[)\]]?$", "", found[name]).strip()
        if records or any(cell.strip("-") for cell in found.values()):
            records[line] = dict.fromkeys((*required, *optional), "") | found
    marks = _decimal_marks([_plain(c) for row in records.values() for c in row.values()], delimiter)
    return Table(
        [Row(f"{path}, line {line}", cells, marks) for line, cells in records.items()],
        [title for title, name in zip(header, names, strict=True) if title and not name],
    )


_Line = tuple[int, list[str]]


def _split(
    path: str | Path, text: str, required: Sequence[str], known: Mapping[str, str]
) -> tuple[str, _Line, list[_Line]]:
    """The delimiter under which some line is the header, that line, and the lines below it."""
    lines = io.StringIO(text, newline=None).readlines()
    nearest = list(required)
    for start, line in enumerate(lines[:200]):
        for delimiter in _DELIMITERS:
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            try:
                header = next(csv.reader([line], reader.dialect))
                found = {known.get(_key(title)) for title in header}
                missing = [name for name in required if name not in found]
                if not missing:
                    rows = [(start + reader.line_num, [c.strip() for c in row]) for row in reader]
                    return delimiter, rows[0], rows[1:]
            except csv.Error as error:
                raise InputError(f"{path} is not a CSV table: {error}") from error
            nearest = min(nearest, missing, key=len)
    lacking = f"; the nearest lacks {', '.join(nearest)}" if len(nearest) < len(required) else ""
    raise InputError(f"{path} has no header line that names {', '.join(required)}{lacking}")


def _is_comment(cells: Sequence[str]) -> bool:
    rule = not "".join(cells).strip("#")
    return cells[0].startswith("#") and (rule or not _FAULT.fullmatch(cells[0]))


def _key(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _plain(cell: str) -> str:
    """A cell with typographic minus signs and spaces made plain."""
    return " ".join(cell.replace("−", "-").split())


def _possible_marks(cell: str) -> list[str]:
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]


def _decimal_marks(cells: Sequence[str], delimiter: str) -> set[str]:
    """The decimal marks that some cell shows beyond doubt; failing that, the delimiter's own."""
    shown = {marks[0] for marks in map(_possible_marks, cells) if len(marks) == 1}
    return shown or {"," if delimiter == ";" else "."}
