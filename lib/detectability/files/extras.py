"""The libraries that the `files` extra installs."""

import importlib
from pathlib import Path
from typing import Any

from ..errors import InputError


def needed_for(path: Path, library: str) -> Any:
    """The module `library`, or an error that says how to install it."""
    try:
        return importlib.import_module(library)
    except ImportError as error:
        raise InputError(
            f"reading {path} needs {library}, which comes with the `files` extra: "
            "run `pip install '.[files]'` in detectability's folder, "
            "or `pip install SimpleITK pymatreader`"
        ) from error
