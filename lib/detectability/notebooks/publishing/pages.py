"""The Sphinx extension that turns executed chapters into pages."""

import copy
import json
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from nbformat import NotebookNode, v4
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.osutil import relative_uri

from ..check import KINDS
from ..prose import label_html
from ..sliders import STILL_KEY
from . import folding
from .chapters import Chapter, find_chapters, has_code
from .export import notebooks
from .markdown import figure_of
from .runner import ChapterFailed, Run, checks, fill_cache

_book: dict[str, Path] = {}  # myst-nb hands a reader the page's text, and nothing of where it is.

_uncached: dict[str, NotebookNode] = {}  # Runs on a reader's own files, by their chapters' text.

# A browser shows a linked notebook as JSON text, and a page opened from disk may fetch nothing
# but scripts. So a script holds the notebook, and points its links at wherever the book is.
_SITE = "BOOK-ROOT/"
_ASK_FOR_NOTEBOOK = """<script>
document.querySelector(".btn-download-notebook-button").addEventListener("click", (event) => {
  event.preventDefault();
  document.head.append(Object.assign(document.createElement("script"), {src: %s}));
});
</script>"""
_SAVE_NOTEBOOK = """{
const site = new URL(%s, document.currentScript.src).href.replace(/[()]/g, escape);
const text = %s.replaceAll(%s, () => site);
const href = URL.createObjectURL(new Blob([text], {type: "application/x-ipynb+json"}));
Object.assign(document.createElement("a"), {download: %s, href}).click();
}"""


def read(text: str) -> NotebookNode:
    """A page's text as a notebook, executed if it is a chapter."""
    if not has_code(text):
        return v4.new_notebook(cells=[v4.new_markdown_cell(text)])
    chapter = Chapter(text)
    try:
        notebook = Run(chapter, _book["root"]).result()
    except ChapterFailed as error:  # A run on a reader's own files is first tried here.
        logging.getLogger(__name__).error("%s", error)
        return chapter.notebook()
    if chapter.reads_own_files():
        _uncached[text] = copy.deepcopy(notebook)
    # Recorded numbers are invisible outputs. Left in place they would draw empty boxes.
    numbers = v4.new_code_cell(metadata={"tags": ["remove-cell"]})
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        for output in list(cell.get("outputs", [])):
            if "scrapbook" in output.get("metadata", {}):
                cell.outputs.remove(output)
                numbers.outputs.append(output)
        folding.put_code_in_checks(cell)
    notebook.cells = [part for cell in notebook.cells for part in _figure_alone(cell)] + [numbers]
    folding.mark_cells_of_dropdowns(notebook.cells)
    notebook.metadata = {key: notebook.metadata[key] for key in ("kernelspec", "language_info")}
    return notebook


def _figure_alone(cell: NotebookNode) -> list[NotebookNode]:
    """A figure's cell with its picture, and then its checks, which would each get the caption."""

    def is_picture(output: NotebookNode) -> bool:
        return "image/png" in output.get("data", {}) or STILL_KEY in output.get("metadata", {})

    others = [output for output in cell.get("outputs", []) if not is_picture(output)]
    if not (others and figure_of(cell)):
        return [cell]
    cell.outputs = list(filter(is_picture, cell.outputs))
    # A cell with no source would be dropped, with its outputs.
    tags = ["remove-input", *{"hide-cell"}.intersection(cell.metadata.get("tags", []))]
    return [cell, v4.new_code_cell("pass", outputs=others, metadata={"tags": tags})]


class CheckedNumbers(SphinxDirective):
    """`{checked-numbers}`: every check of every chapter, as this build found it."""

    def run(self) -> list[nodes.Node]:
        """The counts by kind, and then one table for each chapter."""
        self.env.note_reread()
        sections: list[nodes.Node] = []
        counts: Counter[str] = Counter()
        for name, run in _runs().items():
            if not run.stored:  # A report on the reader's own files is no claim of the book's.
                continue
            entries = checks(run.result())
            counts.update(entry["kind"] for entry in entries)
            page = relative_uri(f"{self.env.docname}.html", f"{name}.html")
            section = nodes.section(ids=[nodes.make_id(f"checks-{name}")])
            section += nodes.title(text=run.chapter.title)
            rows = [_row(entry, page) for entry in entries]
            section += _table(["Claim", "Kind", "Found", "Expected", "Against"], rows)
            sections.append(section)
        rows = [[_label(kind), str(counts[kind])] for kind in KINDS]
        return [_table(["Kind", "Checks"], [*rows, ["all", str(counts.total())]]), *sections]


def _label(kind: str) -> str:
    return f'<small class="check-kind {kind}">{KINDS[kind]}</small>'


def _row(entry: dict[str, str], page: str) -> list[str]:
    link = f'<a href="{escape(page)}#{entry["anchor"]}">{label_html(entry["claim"])}</a>'
    texts = entry["value"], f"{entry['expected']} {entry['tolerance']}".strip(), entry["against"]
    return [link, _label(entry["kind"]), *map(label_html, texts)]


def _table(header: list[str], rows: list[list[str]]) -> nodes.raw:
    """A table whose cells are given as HTML."""
    head = "".join(f"<th>{title}</th>" for title in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    table = f'<table class="table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return nodes.raw("", f'<div class="computed mathjax_ignore">{table}</div>', format="html")


def _runs() -> dict[str, Run]:
    root = _book["root"]
    return {name: Run(chapter, root) for name, chapter in find_chapters(root).items()}


def _outdated(app: Sphinx, env: Any, *_: Any) -> list[str]:
    """Run what needs running, and name the chapters whose results are new to Sphinx."""
    runs = _runs()
    fill_cache(list(runs.values()))
    before, env.runs = getattr(env, "runs", {}), {name: run.stored for name, run in runs.items()}
    return [name for name, path in env.runs.items() if not path or path != before.get(name)]


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], *_: Any) -> None:
    """Jupyter Book links Thebe, which loads from the network, even when it is switched off."""
    for key in ("script_files", "css_files"):
        linked = context.get(key, [])
        linked[:] = [f for f in linked if "thebe" not in f"{f.filename}{f.attributes}".lower()]


def _write_downloads(app: Sphinx, env: Any) -> None:
    runs = {
        n: r.result() if r.stored else _uncached.get(r.chapter.text) for n, r in _runs().items()
    }
    done = {name: run for name, run in runs.items() if run}
    # A page built alone lacks the others, so the build has looked for faults already.
    for name, notebook in notebooks(_book["root"], done, _SITE, strict=False).items():
        path, text = _download(app, name), nbformat.writes(notebook)
        site = "../" * (name.count("/") + 1)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(_SITE, site), "utf-8")
        script = _SAVE_NOTEBOOK % tuple(map(json.dumps, (site, text, _SITE, path.name)))
        path.with_suffix(".js").write_text(script, "utf-8")


def _offer_download(
    app: Sphinx, page: str, template: str, context: dict[str, Any], *_: Any
) -> None:
    """Put a chapter's notebook in the theme's download menu."""
    if page in getattr(app.env, "runs", {}):
        context["ipynb_source"] = f"{page}.ipynb"
        script = context["pathto"](f"_sources/{page}.js", resource=True)
        context["body"] += _ASK_FOR_NOTEBOOK % json.dumps(script)


def _download(app: Sphinx, page: str) -> Path:
    return Path(app.outdir, "_sources", f"{page}.ipynb")


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    _book["root"] = Path(app.srcdir)
    app.add_directive("checked-numbers", CheckedNumbers)
    app.connect("doctree-read", folding.move_cells_into_dropdowns)
    app.connect("env-get-outdated", _outdated)
    app.connect("env-updated", _write_downloads)
    app.connect("html-page-context", _offer_download)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": False}
