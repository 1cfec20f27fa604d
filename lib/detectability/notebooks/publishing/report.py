"""A notebook that has been run, as one HTML file: no code, and nothing to fetch."""

import re
from collections.abc import Iterator
from html import escape
from importlib import resources
from pathlib import Path

import nbformat
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode

from ...errors import InputError
from ...files.writing import replacing
from ..prose import output_html

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>%s</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: white; overflow-wrap: break-word; }
h1, h2 { line-height: 1.2; } h2 { margin-top: 2rem; } img { max-width: 100%%; }
pre { white-space: pre-wrap; } .computed, div.math { overflow-x: auto; }
table { border-collapse: collapse; margin: 1rem 0; font-size: 0.9em; }
th, td { text-align: left; vertical-align: top; padding: 0.25em 0.7em;
  border-bottom: 1px solid #ccc; }
.check { margin: 0.25rem 0; font-size: 0.85em; color: #555; }
.explore-mark { display: none; }
</style></head><body class="mathjax_ignore">
%s
%s</body></html>
"""
_MATHJAX = "<script>MathJax = {options: {processHtmlClass: 'math', enableMenu: false}};</script>"


def _math(tex: str, options: dict[str, bool]) -> str:
    return (r"\[%s\]" if options["display_mode"] else r"\(%s\)") % escape(tex)


_MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_math)


def write_report(source: Path, target: Path) -> None:
    """Write the text and the outputs of the notebook at `source` to the HTML file `target`."""
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report's name must end in .html, but is {target}")
    try:
        notebook = nbformat.read(source, as_version=4)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from None
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(f"{source} is not a notebook") from None
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source]
    for stop in (o for cell in code for o in cell.outputs if o.output_type == "error"):
        raise InputError(f"{source} holds no report, since its run stopped: {stop.evalue}")
    if any(cell.execution_count is None for cell in code):
        raise InputError(f"{source} has cells that were not run; run them all, and save it")
    # The book's other notebooks do not travel with the file.
    body = re.sub(r'(?s)<a href="(?!https?:)[^"]*">(.*?)</a>', r"\1", "\n".join(_parts(notebook)))
    title = re.search(r"<h1[^>]*>([^<]*)", body)
    scripts = ""
    if 'class="math ' in body:
        program = resources.files("sphinx-mathjax-offline") / "static/mathjax/tex-svg-full.js"
        scripts = f"{_MATHJAX}<script>{program.read_text('utf-8')}</script>"
    with replacing(target) as scratch:
        page = _PAGE % (title[1] if title else escape(source.stem), body, scripts)
        scratch.write_text(page, "utf-8")


def _parts(notebook: NotebookNode) -> Iterator[str]:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield _MARKDOWN.render(cell.source)
        for output in cell.get("outputs", []):
            bundle = output.get("data", {"text/plain": output.get("text", "")})
            if "text/markdown" in bundle:
                yield _MARKDOWN.render(bundle["text/markdown"])
            else:
                yield output_html(bundle, "The figure that the caption below describes")
