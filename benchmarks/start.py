"""How long the command line takes to answer, by the wall clock."""

import shutil
import subprocess
import sysconfig
import timeit

from .report import Row, wait


def rows() -> list[Row]:
    command = [shutil.which("detectability", path=sysconfig.get_path("scripts")), "--help"]
    seconds = timeit.repeat(
        lambda: subprocess.run(command, check=True, capture_output=True), repeat=7, number=1
    )
    return [wait("`detectability --help`", seconds, 0.5)]
