"""The book's chapters: pages of MyST Markdown that hold code cells."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode

from ..errors import InputError


@dataclass(frozen=True)
class Chapter:
    """A chapter's text.

    Under `detectability`, its front matter may give a `variation` (the parameters of its second
    run in the tests) and `inputs` (the parameters that name a reader's own files).
    """

    text: str

    @property
    def title(self) -> str:
        """The first heading."""
        heading = re.search(r"^# (.+)", self.text, re.MULTILINE)
        return heading[1] if heading else "untitled"

    @property
    def variation(self) -> dict[str, Any]:
        """Another seed and another setting, under which every check must hold too."""
        return dict(self._settings().get("variation", {}))

    def notebook(self) -> NotebookNode:
        """The chapter as a notebook that has not been run."""
        return jupytext.reads(self.text, "md:myst")

    def defaults(self) -> dict[str, str]:
        """The source of each value in the `parameters` cell."""
        cells = [c for c in self.notebook().cells if "parameters" in c.metadata.get("tags", [])]
        return {
            ast.unparse(line.targets[0]): ast.unparse(line.value)
            for cell in cells
            for line in ast.parse(cell.source).body
            if isinstance(line, ast.Assign)
        }

    def reads_own_files(self, parameters: Mapping[str, Any] | None = None) -> bool:
        """Whether, run with `parameters`, it reads files that the cache cannot watch."""
        values = self.defaults() | {k: repr(v) for k, v in (parameters or {}).items()}
        return any(
            values[name] not in ("None", "''") for name in self._settings().get("inputs", [])
        )

    def _settings(self) -> dict[str, Any]:
        return self.notebook().metadata.get("detectability", {})


def has_code(text: str) -> bool:
    """Whether a page is a chapter: it names a kernel in its front matter."""
    return text.startswith("---") and "kernelspec:" in text.split("\n---", 1)[0]


def find_chapters(root: Path) -> dict[str, Chapter]:
    """The chapters of the book at `root`, in reading order, by their names in `_toc.yml`."""
    contents = root / "_toc.yml"
    if not contents.is_file():
        raise InputError(f"{root} holds no book: {contents.name} is missing")
    names = _page_names(yaml.safe_load(contents.read_text("utf-8")))
    texts = {name: (root / f"{name}.md").read_text("utf-8") for name in names}
    return {name: Chapter(text) for name, text in texts.items() if has_code(text)}


def write_notebooks(root: Path, folder: Path) -> list[Path]:
    """Write each chapter to `folder` as an .ipynb file, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, chapter in find_chapters(root).items():
        notebook = chapter.notebook()
        notebook.metadata.pop("jupytext", None)
        paths.append(folder / f"{Path(name).name}.ipynb")
        nbformat.write(notebook, paths[-1])
    return paths


def _page_names(entry: Any) -> Iterator[str]:
    if isinstance(entry, dict):
        for key, value in entry.items():
            yield from [value] if key in ("root", "file") else _page_names(value)
    elif isinstance(entry, list):
        for item in entry:
            yield from _page_names(item)
