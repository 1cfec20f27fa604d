"""The library's reference is made from its docstrings, so they must be whole."""

import inspect
import re
from pathlib import Path

import pytest

docstrings = pytest.importorskip("detectability.notebooks.publishing.docstrings")

PAGES = Path(__file__).parents[1] / "book" / "reference" / "library"
PACKAGES = [
    re.search(r"package:: (\S+)", page.read_text("utf-8"))[1] for page in sorted(PAGES.iterdir())
]


def is_method(member):
    """Newer Pythons count a cached property as a routine, though it takes no arguments."""
    return inspect.isfunction(member) or inspect.ismethod(member)


def with_methods(package):
    for name, item in docstrings.public_names(package).items():
        yield name, item
        if inspect.isclass(item):
            for method, function in inspect.getmembers(item, is_method):
                ours = (getattr(function, "__module__", None) or "").startswith("detectability")
                if ours and not method.startswith("_"):
                    yield f"{name}.{method}", function


def faults(item):
    """The arguments that the docstring does not explain, and those that it explains in vain."""
    text = inspect.getdoc(item)
    if not text:
        return ["a docstring"]
    if inspect.isclass(item) and (issubclass(item, Exception) or getattr(item, "_is_protocol", 0)):
        return []
    taken = {n for n in inspect.signature(item).parameters if n != "self" and n[0] != "_"}

    def under(title):
        section = re.search(rf"^{title}:\n((?: +.*\n?)+)", text, re.MULTILINE)
        return set(re.findall(r"^ {4}\**(\w+): +\S", section[1] if section else "", re.MULTILINE))

    return sorted(taken - under("Args") - under("Attributes")) + sorted(under("Args") - taken)


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_argument_is_documented(package):
    found = {name: faults(item) for name, item in with_methods(package)}
    assert found
    assert not {name: wrong for name, wrong in found.items() if wrong}


def test_an_argument_that_is_left_out_or_gone_is_noticed():
    def example(sigma, amplitude):
        """A spot, whose `amplitude` is named only in passing.

        Args:
            sigma: Its width, in millimetres.
            height: No longer an argument.
        """

    assert faults(example) == ["amplitude", "height"]


def test_every_package_has_a_page():
    import detectability

    modules = [n for n in detectability.__all__ if inspect.ismodule(getattr(detectability, n))]
    assert {f"detectability.{name}" for name in modules} <= set(PACKAGES)


def test_equations_are_typeset_and_symbols_in_words_are_no_markup():
    text = docstrings.as_rst("C* and $|w_j|$, so\n\n$$a =\nb^*$$\n\nis `x_`.")
    assert r"C\* and \ :math:`|w_j|`" in text
    assert ".. math:: a = b^*\n" in text
    assert "`x_`" in text


def test_the_first_pages_example_gives_about_the_exact_snr(capsys):
    page = PAGES.with_suffix(".md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    given = (names[name] for name in ("scan", "task", "dog", "beta"))
    exact = names["tomography"].exact_snr(*given, weighting="noise")
    assert float(capsys.readouterr().out) == pytest.approx(exact, rel=0.1)
