"""Running chapters through papermill, once, for both the pages and the tests."""

import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import nbformat
import papermill
from nbformat import NotebookNode

from ..files.writing import replacing
from . import check
from .chapters import Chapter
from .numbers import MODE_VARIABLE

_MOST_WORKERS = 4  # A chapter may take 2 GB.
_SHAPES_RESULTS = ("numpy", "scipy", "matplotlib", "scikit-image", "papermill", "jupytext")


class ChapterFailed(RuntimeError):
    """A chapter stopped, on a failed check or on any other error."""


@dataclass(frozen=True)
class Run:
    """A `chapter` of the book at `root`, with `parameters`, and slider `frames` or none."""

    chapter: Chapter
    root: Path
    parameters: Mapping[str, Any] = field(default_factory=dict)
    frames: bool = True

    @property
    def stored(self) -> Path | None:
        """Where the result is cached, under a name that changes with all that it depends on."""
        if self.chapter.reads_own_files(self.parameters):
            return None
        title = re.sub(r"\W+", "-", self.chapter.title.lower())
        setting = _digest(sorted(self.parameters.items()), self.frames)
        sources = _digest(self.chapter.text, _library_digest())
        return self.root / "_build" / "runs" / f"{title}.{setting}.{sources}.ipynb"

    def result(self) -> NotebookNode:
        """The executed notebook, from the cache if it is there."""
        path = self.stored
        if path and path.exists():
            return nbformat.read(path, as_version=4)
        notebook = self._execute()
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            for outdated in path.parent.glob(f"{path.stem.rpartition('.')[0]}.*"):
                outdated.unlink(missing_ok=True)
            with replacing(path) as scratch:
                nbformat.write(notebook, scratch)
        return notebook

    def _execute(self) -> NotebookNode:
        os.environ[MODE_VARIABLE] = "page" if self.frames else "test"
        try:
            return papermill.execute_notebook(
                self.chapter.notebook(),
                None,
                parameters=dict(self.parameters),
                cwd=self.root,
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=300,
                extra_arguments=["--IPKernelApp.log_level=ERROR"],
            )
        except papermill.PapermillExecutionError as error:
            setting = f" with {dict(self.parameters)}" if self.parameters else ""
            message = f"Chapter “{self.chapter.title}”{setting}, cell {error.exec_count}: "
            if error.ename == check.CheckFailed.__name__:
                raise ChapterFailed(message + error.evalue) from None
            trace = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(error.traceback))
            raise ChapterFailed(f"{message}{error.ename}: {error.evalue}\n{trace}") from None
        finally:
            del os.environ[MODE_VARIABLE]


def fill_cache(runs: list[Run]) -> None:
    """Execute, several at a time, the runs that are not yet cached, and report progress."""
    waiting = [run for run in runs if run.stored and not run.stored.exists()]
    print(f"{len(waiting)} of {len(runs)} chapters to run", file=sys.stderr)
    workers = min(joblib.cpu_count(), _MOST_WORKERS)
    pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
    for done, line in enumerate(pool(joblib.delayed(_timed)(run) for run in waiting), 1):
        print(f"[{done}/{len(waiting)}] {line}", file=sys.stderr)


def outputs(notebook: NotebookNode) -> Iterator[NotebookNode]:
    """Every output of every cell."""
    for cell in notebook.cells:
        yield from cell.get("outputs", [])


def checks(notebook: NotebookNode) -> list[dict[str, str]]:
    """The checks that an executed chapter passed."""
    entries = (output.get("metadata", {}).get(check.METADATA_KEY) for output in outputs(notebook))
    return [entry for entry in entries if entry]


def _timed(run: Run) -> str:
    begun = time.monotonic()
    passed = len(checks(run.result()))
    return f"{run.chapter.title}: {passed} checks passed in {time.monotonic() - begun:.0f} s"


@cache
def _library_digest() -> str:
    package = Path(__file__).parents[1]
    sources = sorted(path for path in package.rglob("*.py") if path.parent != package / "cli")
    versions = [metadata.version(name) for name in _SHAPES_RESULTS]
    return _digest([path.read_bytes() for path in sources], versions, sys.version)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
