"""JupyterLab, started as `make lab` starts it, on a copy of the book."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from small_book import ROOT

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("lab")]


@pytest.fixture
def lab(browser, tmp_path):
    """The address of a server of our own, and the query that lets a browser in."""
    root, runtime, log = tmp_path / "copy", tmp_path / "runtime", tmp_path / "lab.log"
    shutil.copytree(ROOT / "book", root / "book")
    shutil.copy(ROOT / "_toc.yml", root)
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    private = {"JUPYTER_RUNTIME_DIR": str(runtime), "JUPYTER_CONFIG_DIR": str(tmp_path / "config")}
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "detectability.notebooks", "lab", *options],
            cwd=root,
            env=os.environ | private,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 300
        while "is running at" not in log.read_text("utf-8"):
            assert server.poll() is None, log.read_text("utf-8")
            assert time.monotonic() < deadline, log.read_text("utf-8")
            time.sleep(0.2)
        details = json.loads(next(runtime.glob("jpserver-*.json")).read_text("utf-8"))
        yield details["url"], f"?token={details['token']}"
    finally:
        server.terminate()
        server.wait(120)


@pytest.mark.parametrize("place", ["", "lab/tree/book/welcome.md"], ids=["notebook", "source"])
def test_a_chapter_opens_and_runs_and_its_slider_redraws(lab, tab, place):
    address, query = lab
    # Tall enough for the slider, since JupyterLab draws only the cells in view.
    tab.set_viewport_size({"width": 1280, "height": 3000})
    tab.goto(address + place + query)
    notebook = tab.locator(".jp-NotebookPanel:visible")
    expect(notebook.locator("h1")).to_contain_text("Can You See It?")
    # Until the kernel is there, Run All passes over the code. The toolbar says "idle" even then.
    expect(tab.get_by_role("button", name="Python 3 (ipykernel) | Idle")).to_be_visible()
    tab.get_by_role("menuitem", name="Run", exact=True).click()
    tab.locator('.lm-Menu [data-command="runmenu:run-all"]').click()

    expect(notebook.locator(".check").first).to_be_attached()
    picture = notebook.locator("img.widget-image").first
    pixels = """async (image) => {
        await image.decode();
        const canvas = Object.assign(document.createElement("canvas"), {width: 600, height: 300});
        canvas.getContext("2d").drawImage(image, 0, 0, 600, 300);
        return canvas.toDataURL();
    }"""
    source, before = picture.get_attribute("src"), picture.evaluate(pixels)
    notebook.locator(".noUi-handle").first.press("ArrowRight")
    expect(picture).not_to_have_attribute("src", source)
    assert hash(picture.evaluate(pixels)) != hash(before)
    assert notebook.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count() == 0
