"""Run the library's docstring examples and each command's help, with the core install alone."""

import doctest
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import typer

import detectability
from detectability.cli import app

package = Path(detectability.__file__).parent
names = [
    module.name
    for module in pkgutil.walk_packages([str(package)], "detectability.")
    if not module.name.startswith("detectability.notebooks")
]
results = [
    doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS) for name in names
]
failed, tried = map(sum, zip(*results, strict=True))
print(f"{tried - failed} of {tried} examples passed, in {package}")

commands = list(typer.main.get_command(app).commands)
for arguments in [[], *([name] for name in commands)]:
    program = Path(sys.executable).with_name("detectability")
    subprocess.run([program, *arguments, "--help"], check=True, stdout=subprocess.DEVNULL)
print(f"--help works for {', '.join(commands)}")
sys.exit(bool(failed or not tried))
