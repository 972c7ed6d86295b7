"""Runs the manual's Python: each page's blocks in order, and the notebook."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

import runnel

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUNNEL_BACKEND", device.backend)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    text, names = page.read_text(), {}
    for block in BLOCK.finditer(text):
        if "import moderngl" not in block[1] and "mpi4py" not in block[1]:
            exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)
    assert names["runnel"] is runnel


def test_the_example_with_moderngl_runs():
    pytest.importorskip("moderngl", reason="moderngl comes with tools/check --python")
    [block] = [
        code for code in BLOCK.findall((ROOT / "docs/python.md").read_text()) if "import moderngl" in code
    ]
    names = {}
    exec(f"import numpy as np, runnel\n{block}", names)
    assert names["points"].shape == (2, 3)


def test_the_notebook_runs_and_its_results_display_themselves():
    path = ROOT / "docs/examples/python/tour.ipynb"
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": path.parent}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    html = "".join(data.get("text/html", "") for data in shown)
    assert "Stream of float32" in html
    assert "<th>Backend</th>" in html
    assert any("image/png" in data for data in shown)
