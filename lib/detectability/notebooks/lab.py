"""Opening the chapters in JupyterLab."""

import json
import os
import sys
from pathlib import Path


def open_lab(root: Path, options: list[str]) -> None:
    """Become JupyterLab, set to open the chapters' Markdown files as notebooks."""
    # Settings of the book's own, so that the reader's other projects keep theirs.
    settings = root.resolve() / "_build" / "lab"
    viewers = settings / "@jupyterlab" / "docmanager-extension" / "plugin.jupyterlab-settings"
    viewers.parent.mkdir(parents=True, exist_ok=True)
    notebook = dict.fromkeys(("markdown", "myst"), "Jupytext Notebook")
    viewers.write_text(json.dumps({"defaultViewers": notebook}), "utf-8")
    command = [
        *(sys.executable, "-m", "jupyterlab"),
        f"--ServerApp.root_dir={root.resolve()}",
        f"--LabApp.user_settings_dir={settings}",
        "--LabApp.default_url=/lab/tree/book/welcome.md",
        *options,
    ]
    os.execv(sys.executable, command)
