"""Numbers that the prose quotes, recorded where `{glue:text}` finds them."""

import os
from typing import Any

from IPython.display import display

GLUE_PREFIX = "application/papermill.record/"

MODE_VARIABLE = "DETECTABILITY_RUN"
"""Set by the runner, to "page" or "test". In a live kernel it is absent."""


def record(**values: Any) -> None:
    """Make each value available to the chapter's prose, by its name, through MyST's glue.

    A notebook's prose is not filled in, so a live kernel prints the values under the cell.
    """
    for name, value in values.items():
        metadata = {"scrapbook": {"name": name, "mime_prefix": GLUE_PREFIX}}
        display({f"{GLUE_PREFIX}text/plain": str(value)}, metadata=metadata, raw=True)
    if MODE_VARIABLE not in os.environ:
        print(", ".join(f"{name} = {_short(value)}" for name, value in values.items()))


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
