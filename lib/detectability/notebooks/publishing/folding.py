"""What a page folds away: the code of each check, and the cells of each solution."""

from docutils import nodes
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.application import Sphinx

from .. import check
from .markdown import blocks

# myst-nb gives a cell the class "tag_" + name for each of its tags.
_IN_DROPDOWN = "in-dropdown"


def put_code_in_checks(cell: NotebookNode) -> None:
    """Make the line of each check that `cell` shows open to the cell's code."""
    for output in cell.get("outputs", []):
        if check.METADATA_KEY in output.get("metadata", {}):
            code = highlight(cell.source, PythonLexer(), HtmlFormatter())
            opening = output.data["text/html"].removesuffix("</details>")
            output.data["text/html"] = f"{opening}{code}</details>"


def mark_cells_of_dropdowns(cells: list[NotebookNode]) -> None:
    """Mark the hidden cells that directly follow a dropdown, such as a solution, as part of it."""
    follows_dropdown = False
    for cell in cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            last = list(blocks(cell.source))[-1:]
            follows_dropdown = any(b.is_folded and b.kind == "admonition" for b in last)
        elif follows_dropdown and "hide-cell" in tags:
            tags[tags.index("hide-cell")] = _IN_DROPDOWN
        else:
            follows_dropdown = False


def move_cells_into_dropdowns(app: Sphinx, page: nodes.document) -> None:
    """Move each marked cell into the dropdown above it, so that one click opens them all."""
    for cell in list(page.findall(nodes.container)):
        if f"tag_{_IN_DROPDOWN}" in cell["classes"]:
            siblings = cell.parent
            dropdown = siblings[siblings.index(cell) - 1]
            siblings.remove(cell)
            dropdown += cell
