"""Options in a panel of the help, and those that take a list of numbers."""

from typing import Any

import typer


def option(panel: str, text: str, metavar: str, *names: str) -> Any:
    """An option that the help lists under `panel`."""
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


def numbers(flag: str, text: str | None) -> list[float] | None:
    """The numbers in text such as "0.1,1,10"."""
    from ..errors import InputError

    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError as error:
        raise InputError(f"{flag} must be numbers with commas between, not {text!r}") from error
