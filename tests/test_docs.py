"""Every code sample runs, and the generated pages are current."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from support import run_python

import fastact

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = {name: getattr(fastact, name) for name in fastact.__all__}
for module in ("grad", "special"):
    inner = PUBLIC.pop(module)
    PUBLIC |= {f"{module}.{name}": getattr(inner, name) for name in inner.__all__}


def run_examples(text, name):
    for library in re.findall(r">>> (?:import|from) (\S+)", text):
        pytest.importorskip(library.removeprefix("fastact."))
    test = doctest.DocTestParser().get_doctest(text, {"fastact": fastact, "np": np}, name, name, 0)
    result = doctest.DocTestRunner().run(test)
    assert not result.failed
    return result.attempted


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_an_example_that_runs(name):
    text = inspect.getdoc(PUBLIC[name])
    assert "$" not in text
    assert run_examples(text, name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_samples_run_and_its_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    for link in re.findall(r"\]\(([\w./]+)\)", text):
        assert (page.parent / link).exists()
    for script in re.findall(r"(?s)```python\n(.*?)```", text):
        exec(script, {})
    run_examples("\n".join(re.findall(r"(?s)```pycon\n(.*?)```", text)), page.name)


def test_the_generated_pages_are_current():
    pytest.importorskip("onnx")
    for path, text in runpy.run_path(str(ROOT / "tools/write_reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run `make docs`"


def test_the_type_stubs_are_current():
    for path, text in runpy.run_path(str(ROOT / "tools/write_stubs.py"))["stubs"]().items():
        assert path.read_text("utf-8") == text, "run `make docs`"


def test_the_demo():
    code = "import runpy; runpy.run_module('fastact', run_name='__main__')"
    printed = run_python(code, FASTACT_NUM_THREADS="2")
    assert "fastact on 2 threads" in printed
    assert printed.startswith(f"fastact {fastact.__version__}\nback end: {fastact.backends()[0]}")
    assert re.search(r"\nlayer_norm( +[\d.]+){3}x +[\d.]+$", printed)
