"""What a worksheet calls: reading its parameters, and writing its report."""

import ast
import difflib
from collections.abc import Iterable, Mapping
from html import escape
from types import SimpleNamespace
from typing import Any

from IPython import get_ipython
from IPython.display import display

from .. import typed
from ..errors import InputError, whole
from . import check
from .prose import title_bundle

current = SimpleNamespace(example=False, title=None)
"""Whether the worksheet that this kernel runs is on its example, and the title given to it."""

# The phantom's worksheet of format version 2 asks for every field of its task, and has no profile.
_MISSING_FROM_STORED_WORKSHEETS = {"profile": None}


def read(namespace: Mapping[str, Any], *, files: str, **kinds: str) -> SimpleNamespace:
    """The parameters, read as people type them. From here on, bad input shows no traceback.

    Each argument lists names, with spaces between, and every parameter must be in one list.

    Args:
        namespace: The notebook's `globals()`.
        files: The reader's file, without which the worksheet takes its example; and then the
            parameters that mean nothing without it.
        **kinds: The parameters that are `text`, a `number`, a `whole` number, several `numbers`,
            a `switch`, `lists` typed with semicolons, or `other`, which are left as they are.
            None stays None.

    Returns:
        Each parameter by its name, and `example`, which is true if no file is named.
    """
    check.policy.always_stop = True
    if shell := get_ipython():
        shell.set_custom_exc((InputError, check.CheckFailed), _show_cause_alone)
    main, *dependent = files.split()
    readers = dict.fromkeys([main, *dependent], _READERS["other"]) | {main: _READERS["text"]}
    readers |= {name: _READERS[kind] for kind, names in kinds.items() for name in names.split()}
    for name in sorted(_assigned(namespace.get("In", []), set(readers)) - set(readers)):
        near = difflib.get_close_matches(name.lower(), readers, 1)
        hint = f"did you mean {near[0]}?" if near else f"it has {', '.join(readers)}"
        raise InputError(f"this worksheet has no parameter {name}; {hint}")
    values: dict[str, Any] = {name: namespace.get(name) for name in readers}
    for name in (main, *dependent):
        if isinstance(values[name], str) and not values[name].strip():
            raise InputError(f"`{name}` is empty; give it a value, or leave it out")
        if values[name] is not None and values[main] is None:
            raise InputError(f"`{name}` is given, but `{main}` names no file")
    values = {name: v if v is None else readers[name](name, v) for name, v in values.items()}
    current.example, current.title = values[main] is None, values.get("title")
    return SimpleNamespace(**_MISSING_FROM_STORED_WORKSHEETS | values, example=current.example)


def say(*paragraphs: str | None, lead: bool = False) -> None:
    """Show paragraphs of plain text, in which the reader's names for things stay as they are.

    Args:
        *paragraphs: The text. Any that is None or empty is left out.
        lead: Whether the first is the conclusion, to be set in bold.
    """
    texts = [text for text in paragraphs if text]
    parts = [escape(text) for text in texts]
    parts[:lead] = [f"<b>{part}</b>" for part in parts[:lead]]
    if parts:
        html = "".join(f'<p class="mathjax_ignore">{part}</p>' for part in parts)
        display({"text/html": html, "text/plain": "\n\n".join(texts)}, raw=True)


def heading(default: str) -> None:
    """Show the report's title.

    Args:
        default: The title to show if the reader has given none.
    """
    display(title_bundle(current.title or default), raw=True)


def _one_number(name: str, given: Any) -> float:
    found = typed.numbers(name, given)
    if found.size != 1 or isinstance(given, bool):
        raise InputError(f"`{name}` must be one number, not {given!r}")
    return given if isinstance(given, int) else found.item()


_READERS: dict[str, Any] = {
    "text": lambda name, given: str(given),
    "number": _one_number,
    "numbers": typed.numbers,
    "whole": lambda name, given: whole(name, given, least=0),
    "lists": lambda name, given: (
        [part.strip() for part in given.split(";")] if isinstance(given, str) else given
    ),
    "switch": typed.switch,
    "other": lambda name, given: given,
}


def _assigned(history: list[str], known: set[str]) -> set[str]:
    """The names set by the latest run of the parameters cell, and by papermill's cell after it."""
    for place in reversed(range(len(history) - 1)):
        names = _names_set([history[place]])
        if 2 * len(names & known) > len(known):
            injected = history[place + 1].startswith("# Parameters\n")
            return _names_set(history[place : place + 1 + injected])
    return set()


def _names_set(cells: Iterable[str]) -> set[str]:
    """Those that are assigned and not used: a reader may name a folder once for two paths."""
    try:
        names = [n for n in ast.walk(ast.parse("\n".join(cells))) if isinstance(n, ast.Name)]
    except SyntaxError:
        return set()
    return {n.id for n in names} - {n.id for n in names if isinstance(n.ctx, ast.Load)}


def _show_cause_alone(shell: Any, kind: type, error: Any, trace: Any, **_: Any) -> None:
    # IPython asks an error for the lines to show, under this name.
    vars(error)["_render_traceback_"] = lambda: [f"The worksheet has stopped: {error}"]
    shell.showtraceback((kind, error, trace))
