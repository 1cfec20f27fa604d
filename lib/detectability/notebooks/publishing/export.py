"""The book's pages as notebooks that read whole in any viewer, before a run and after one.

Text that quotes a recorded number becomes a folded cell that shows it. Every cell gets the
outputs of the book's own run, so nothing is run for the notebooks' sake.
"""

import copy
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any

from nbformat import NotebookNode, v4

from .. import prose, sliders
from ..numbers import GLUE_PREFIX
from .chapters import Chapter, find_pages, has_code, part_titles
from .markdown import Block, Book, Converter, Target, blocks, figure_of, heading_anchor

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_PREFACE = (
    "*A notebook of the book “Can You See It?”. To run it, install the book's library: "
    "`pip install '.[book,files]'` in the folder of the book's repository. "
    "Run All makes the sliders live, and fills the text with your run's numbers.*"
)
_EXAMPLE_ONLY = "example"
"""The tag of a worksheet's cells that are left out of a report on the reader's files."""


class ExportFailed(RuntimeError):
    """A chapter holds something that its notebook could not show."""


def file_name(page: str, is_chapter: bool) -> str:
    """Chapters lie side by side, and the reference keeps its folders."""
    return f"{posixpath.basename(page) if is_chapter else page.removeprefix('book/')}.ipynb"


def notebooks(
    root: Path, runs: Mapping[str, NotebookNode], site: str | None = None, strict: bool = True
) -> dict[str, NotebookNode]:
    """A notebook for each of the `runs` of chapters, and for each page without code, by its name.

    Links lead to the other notebooks. With the address of a `site` they lead to its pages, and
    only the chapters are made. If `strict`, MyST that a chapter's notebook would lack is an error.
    """
    pages = find_pages(root)
    drafts = {n: Chapter((root / f"{n}.md").read_text("utf-8-sig")) for n in runs if n not in pages}
    book = Book(root, pages | drafts)
    files = {name: file_name(name, has_code(page.text)) for name, page in book.pages.items()}

    def address(page: str, to: Target) -> str:
        if to.page != page and site is not None:
            return f"{site}{to.page}.html" + f"#{to.anchor}" * bool(to.anchor)
        path = posixpath.relpath(files[to.page], posixpath.dirname(files[page]) or ".")
        anchor = f"#{heading_anchor(to.heading)}" * bool(to.heading)
        return anchor if anchor and to.page == page else path + anchor

    numbers = {name: _recorded(run.cells) for name, run in runs.items()}
    made, failures, parts = {}, [], part_titles(root)
    for name, page in book.pages.items():
        if name in runs or (site is None and not has_code(page.text)):
            convert = Converter(book, name, partial(address, name), numbers)
            made[name] = _Writer(convert).notebook(runs.get(name) or page.notebook(), parts)
            if strict and name in runs:
                failures += [f"{name}.md: {fault}" for fault in dict.fromkeys(convert.faults)]
    if failures:
        raise ExportFailed("\n".join([*failures, "See “Adding a chapter” in the reference."]))
    return made


class _Writer:
    """Builds the cells of one notebook, in order."""

    def __init__(self, convert: Converter) -> None:
        self.book, self.name = convert.book, convert.page
        self.page = self.book.pages[self.name]
        self.is_chapter, self.is_worksheet = has_code(self.page.text), self.page.is_worksheet
        self.linked = self.plain = convert
        if (
            self.is_worksheet
        ):  # A report travels alone: it counts its own figures, and has no links.
            names = [f.get("name", "") for f in map(figure_of, self.page.notebook().cells) if f]
            self.linked.renumbered = {label: f"Fig. {n}" for n, label in enumerate(names, 1)}
            self.plain = replace(self.linked, address=lambda to: None)
        self.cells: list[NotebookNode] = []
        self.recorded: dict[str, str] = {}
        self.shown: tuple[NotebookNode, bool, str] | None = None  # The last text, to add to.

    def notebook(self, run: NotebookNode, parts: Mapping[str, str]) -> NotebookNode:
        items = list(self._items(run))
        title = next((i for i in items if isinstance(i[0], Block) and i[0].kind == "heading"), None)
        if title and self.is_chapter:
            items.remove(title)
            self._open(items)
        while items:
            item, example = items.pop(0)
            convert = self.linked if example else self.plain
            if isinstance(item, Block) and not (item.is_folded and items and _hidden(items[0][0])):
                self._text(convert.block(item), example)
            elif isinstance(item, Block) or _hidden(item):
                code = [] if isinstance(item, Block) else [item]
                while items and _hidden(items[0][0]):
                    code.append(items.pop(0)[0])
                self._folded(item if isinstance(item, Block) else None, code, convert, example)
            else:
                self._code(item, example)
                self._text(self._caption(item, convert), example)
        self._close(parts)
        code = [cell for cell in self.cells if cell.cell_type == "code"]
        for count, cell in enumerate(code, 1):
            cell.execution_count = count
        for place, cell in enumerate(self.cells):
            cell.id = f"cell-{place}"
        language = {"name": "python", "pygments_lexer": "ipython3"}
        metadata = {"kernelspec": _KERNEL, "language_info": language} if self.is_chapter else {}
        return v4.new_notebook(cells=self.cells, metadata=metadata)

    def _items(self, run: NotebookNode) -> Iterator[tuple[Any, bool]]:
        """Each block of text and each code cell, and whether it is for the example alone."""
        for place, cell in enumerate(copy.deepcopy(run.cells)):
            example = self.is_worksheet and _EXAMPLE_ONLY in _tags(cell)
            if cell.cell_type == "markdown":
                yield from ((block, example) for block in blocks(cell.source))
            elif cell.cell_type == "code":
                if figure := figure_of(cell):
                    figure.setdefault("name", f"{self.name} {place}")
                yield cell, example

    def _open(self, items: list[tuple[Any, bool]]) -> None:
        """The title. A worksheet's is a parameter, so the cells that set and read those lead."""
        if not self.is_worksheet:
            self._text(f"# {self.page.title}\n\n{_PREFACE}")
            return
        for item in [item for item in items if not isinstance(item[0], Block)][:2]:
            items.remove(item)
            self._code(item[0], False)
        source = f"worksheet.heading({self.page.title!r})"
        self._cell(f"# The title\n{source}", [prose.title_bundle(self.page.title)])
        self._text(_PREFACE, True)

    def _close(self, parts: Mapping[str, str]) -> None:
        """The reading order, the references, and the way on."""
        order = [name for name, page in self.book.pages.items() if has_code(page.text)]
        order = order or [self.name]
        if self.name == order[0] and order[1:]:
            lines = ["## The notebooks, in reading order"]
            for place, name in enumerate(order[1:], 1):
                if parts.get(name) != parts.get(order[place - 1]) or place == 1:
                    lines.append(f"\n**{parts[name]}**\n" if parts.get(name) else "")
                lines.append(f"{place}. {self.linked.link('', Target(name))}")
            self._text("\n".join(lines))
        if self.linked.cited:
            self._text(f"## References\n\n{self.linked.references(self.linked.cited)}")
        way = [] if self.name == order[0] else [self.linked.link("Contents", Target(order[0]))]
        if self.name in order[:-1]:
            way.insert(
                0, f"Next: {self.linked.link('', Target(order[order.index(self.name) + 1]))}"
            )
        if way:
            self._text("---\n\n" + " · ".join(way), self.is_worksheet)

    def _text(self, text: str, example: bool = False) -> None:
        last = self.cells[-1] if self.cells else None
        if not text:
            return
        if not (example or prose.NUMBER.search(text)):
            if last and last.cell_type == "markdown" and not text.startswith("#"):
                last.source += f"\n\n{text}"
            else:
                self.cells.append(v4.new_markdown_cell(text))
            return
        if self.shown and self.shown[0] is last and self.shown[1] == example:
            text = f"{self.shown[2]}\n\n{text}"
            self.cells.pop()
        source = _guarded(f"prose.show({_literal(text)})", example)
        shown = {"text/markdown": self._filled(text)}
        self._cell(f"# Text\nfrom detectability.notebooks import prose\n{source}", [shown])
        self.shown = self.cells[-1], example, text

    def _folded(
        self, block: Block | None, code: list[NotebookNode], convert: Converter, example: bool
    ) -> None:
        """A solution and the cells that compute it, as one cell with one folded output."""
        self.recorded |= _recorded(code)
        title = convert.summary(block) if block else "More detail"
        texts = [convert.text(block.text) if block else ""]
        text = "\n\n".join(filter(None, texts + [self._caption(cell, convert) for cell in code]))
        outputs = [output for cell in code for output in _outputs(cell)]
        bundles = [output.get("data", {"text/plain": output.get("text")}) for output in outputs]
        shown = prose.details(title, self._filled(text), bundles)
        body = indent("\n\n".join(cell.source for cell in code), "    ")
        arguments = ", ".join([repr(title), _literal(text)][: 1 + bool(text)])
        source = _guarded(f"with prose.folded({arguments}):\n{body}", example)
        head = f"# {title}: the code\nfrom detectability.notebooks import prose"
        self._cell(f"{head}\n{source}", [{"text/markdown": shown}] * bool(shown))

    def _code(self, cell: NotebookNode, example: bool) -> None:
        self.recorded |= _recorded([cell])
        tags = _tags(cell)
        outputs = [] if tags & {"remove-cell", "remove-output"} else list(_outputs(cell))
        made = v4.new_code_cell(_guarded(cell.source, example), outputs=outputs)
        if "remove-input" in tags and not figure_of(cell):
            # JupyterLab shows the first line of a folded cell.
            made.source = f"# Checks, and numbers for the text\n{made.source}"
        if "parameters" in tags:
            made.metadata.tags = ["parameters"]
        folded = tags & {"hide-input", "remove-input", "remove-cell"} and "parameters" not in tags
        if folded or self.is_worksheet:
            made.metadata.jupyter = {"source_hidden": True}
        self.cells.append(made)

    def _filled(self, text: str) -> str:
        early = [name for name, _ in prose.NUMBER.findall(text) if name not in self.recorded]
        self.linked.faults += [f"the text quotes {n} before any cell records it" for n in early]
        return text if early else prose.filled(text, self.recorded)

    def _caption(self, cell: NotebookNode, convert: Converter) -> str:
        if not (figure := figure_of(cell)):
            return ""
        return f"**{convert.number(figure['name'])}.** {convert.text(figure.get('caption', ''))}"

    def _cell(self, source: str, bundles: Iterable[Mapping[str, str]]) -> None:
        outputs = [v4.new_output("display_data", bundle) for bundle in bundles]
        metadata = {"jupyter": {"source_hidden": True}}
        self.cells.append(v4.new_code_cell(source, outputs=outputs, metadata=metadata))


def _tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


def _hidden(item: Any) -> bool:
    return not isinstance(item, Block) and bool({"hide-cell", "hide-output"} & _tags(item))


def _guarded(source: str, example: bool) -> str:
    """Code that runs on the example alone. The lines of its text keep their margin."""
    if not example:
        return source
    body = f"    {source}" if source.startswith("prose.show(") else indent(source, "    ")
    return f"if worksheet.current.example:\n{body}"


def _literal(text: str) -> str:
    return repr(text) if '"""' in text or text.endswith(('"', "\\")) else f'r"""{text}"""'


def _recorded(cells: Iterable[NotebookNode]) -> dict[str, str]:
    return {
        output.metadata.scrapbook.name: output.data[f"{GLUE_PREFIX}text/plain"]
        for cell in cells
        for output in cell.get("outputs", [])
        if "scrapbook" in output.get("metadata", {})
    }


def _outputs(cell: NotebookNode) -> Iterator[NotebookNode]:
    """What a cell showed on its page, with a picture in the place of a slider's frames."""
    for output in cell.outputs:
        if still := output.get("metadata", {}).get(sliders.STILL_KEY):
            yield from (v4.new_output("display_data", bundle) for bundle in still)
        elif "scrapbook" not in output.get("metadata", {}):
            yield output
