"""What every command shares: its two output options, tables, progress bars and plots."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

_PLOT_FORMATS = (".png", ".pdf", ".svg")
_QUIET_SECONDS = 1.0


def _plot_target(path: Path | None) -> Path | None:
    """Refuse a plot that cannot be written before the work is done, not after."""
    from ..errors import InputError

    if path and path.suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"--plot {path}: the name must end in {', '.join(_PLOT_FORMATS)}")
    if path and not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no folder {path.parent}")
    return path


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Plot = Annotated[
    Path | None,
    typer.Option(help="Draw the result (.png, .pdf, .svg).", metavar="FILE", callback=_plot_target),
]


def print_json(result: dict[str, Any]) -> None:
    """Print `result`, which may hold numpy values, as strict JSON."""
    print(json.dumps(result, allow_nan=False, default=lambda value: value.tolist()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table. Its cells are plain text, never markup."""
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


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


def save_plot(path: Path | None, draw: Callable[[], Any]) -> None:
    """If a plot was asked for, write the figure that `draw` returns."""
    if path is None:
        return
    import matplotlib

    from ..files.writing import replacing
    from ..plots import use_style

    matplotlib.use("agg")
    use_style()
    with replacing(path) as scratch:
        draw().savefig(scratch)
