"""`make notebook-check`: run docs/example.ipynb in an empty folder, and look at what it shows."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).resolve().parents[1] / "docs/example.ipynb"


def main():
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share/jupyter"))  # this Python's kernel
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output["data"]["text/plain"] for output in outputs if "data" in output]
    assert any(text.startswith("<Model: linear regression") for text in shown)
    assert any(text.startswith("<Study in results: 5 points") for text in shown)
    print("The notebook runs.")


if __name__ == "__main__":
    main()
