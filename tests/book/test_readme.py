"""The README's examples, run as they are printed."""

import re
import shlex
import subprocess
import sys

import pytest

from small_book import ROOT

pytestmark = pytest.mark.book


def blocks(language):
    readme = (ROOT / "README.md").read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", readme, re.MULTILINE | re.DOTALL)


def test_the_examples_run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "\n".join(blocks("python"))
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"\d\.\d", done.stdout)

    examples = [block for block in blocks("bash") if block.startswith("detectability measure")]
    assert examples
    for line in "".join(examples).replace("\\\n", " ").splitlines():
        arguments = shlex.split(line, comments=True)[1:]
        status, output, errors = command(*arguments)
        assert status == 0, errors
        assert "SNR" in output
        if "--plot" in arguments:
            assert (tmp_path / arguments[arguments.index("--plot") + 1]).is_file()
