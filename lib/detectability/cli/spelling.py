"""The arguments that the library's messages name, written as the running command's options."""

from typing import Any


def as_typed(text: str, command: Any) -> str:
    """`text` with `count=2` written as --count 2, where `command` has such an option.

    Inside a command, that is the `command` of its `typer.Context`.
    """
    from ..errors import as_python, spelled

    flags = {option.name: option.opts[0] for option in command.params if option.opts[0][0] == "-"}

    def spelling(name: str, value: str | None) -> str:
        if name not in flags:
            return as_python(name, value)
        if value is None or value == "True":
            return flags[name]
        return flags[name] + " " + value.strip("'\"")

    return spelled(text, spelling)
