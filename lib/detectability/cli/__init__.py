"""The `detectability` command. Commands import the library only when they run, so help is quick."""

import sys

import typer

from . import book, dose, lens, plan, pwls, studies

app = typer.Typer(
    help="How well can an observer detect a signal in your images, scanner or lens?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (studies, plan, dose, pwls, lens, book):
    app.add_typer(module.app)


def main() -> None:
    """Run the command. Bad input gets one line and exit status 2."""
    # An old terminal or a pipe on Windows may have no σ or ∝, and a file's name may be any bytes.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except ValueError as error:
        from ..errors import InputError

        if not isinstance(error, InputError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
