"""What the commands give back: JSON, tables, notes, progress bars and plots."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

_QUIET_SECONDS = 1.0


def prepare_streams() -> None:
    """Make sure that d′, σ and the names of files can be printed, wherever the output goes."""
    streams: list[Any] = [sys.stdout, sys.stderr]
    for stream in streams:
        # Windows gives a pipe or a file a code page that lacks these signs, so we write UTF-8
        # there. A terminal keeps its own encoding, and shows a question mark for what it lacks.
        encoding = stream.encoding if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="replace")


def print_json(result: dict[str, Any]) -> None:
    """Print `result`, which may hold numpy values, as strict JSON."""
    print(json.dumps(result, allow_nan=False, default=lambda value: value.tolist()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table and an empty line. Its cells are plain text, never markup."""
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
    print()


def print_conventions(conventions: Mapping[str, str]) -> None:
    """What was read, and every choice on which tools differ."""
    print("\nConventions")
    width = max(map(len, conventions))
    for name, words in conventions.items():
        print(f"  {name:{width}}  {words}")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. Quick work shows no bar."""
    bar = Progress(console=Console(stderr=True), redirect_stdout=False)
    task, begun = bar.add_task(label, total=1.0), time.monotonic()

    def advance(done: float) -> None:
        bar.update(task, completed=done)
        if time.monotonic() - begun > _QUIET_SECONDS:
            bar.start()

    try:
        yield advance
        bar.update(task, completed=1.0)
    finally:
        if bar.live.is_started:
            bar.stop()


def spare_inputs(flag: str, target: Path | None, read: Iterable[Path]) -> None:
    """Refuse to write over a file that was `read`, or to add a picture to a folder of images."""
    from ..errors import InputError

    if target is None:
        return
    for path in filter(Path.exists, read):  # What was unpacked from a zip is gone by now.
        if target.exists() and target.samefile(path):
            raise InputError(f"{flag} {target} would replace a file that is read; give a new name")
        both_png = target.suffix.lower() == path.suffix.lower() == ".png"
        if both_png and target.parent.samefile(path.parent):
            raise InputError(f"{flag} {target} would lie among the images; choose another folder")


def save_plot(path: Path | None, draw: Callable[[], Any], read: Iterable[Path] = ()) -> None:
    """If a plot was asked for, write the figure that `draw` returns, sparing the files `read`."""
    if path is None:
        return
    spare_inputs("--plot", path, read)
    import matplotlib

    from ..files.writing import replacing
    from ..plots import use_style

    matplotlib.use("agg")
    use_style()
    with replacing(path) as scratch:
        draw().savefig(scratch)
