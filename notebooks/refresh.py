"""Runs every notebook and stores its outputs, then redraws the README's picture.

python notebooks/refresh.py
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from graphmem import Memory

HERE = Path(__file__).parent


def executed(file: Path) -> nbformat.NotebookNode:
    """Warnings and progress bars are not stored: they tell of the machine that ran the notebook."""
    notebook = nbformat.read(file, as_version=4)
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False)
    client.execute(cwd=file.parent, env=os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"})
    for cell in notebook.cells:
        for warning in [output for output in cell.get("outputs", []) if output.get("name") == "stderr"]:
            print(warning.text, file=sys.stderr)
            cell.outputs.remove(warning)
    return notebook


def readme_picture() -> str:
    with TemporaryDirectory() as folder, Memory(folder) as memory:
        memory.ingest(HERE.parent / "data" / "demo.jsonl")
        return memory.trace_cause("why is the staging deploy failing?", k=3)._repr_mimebundle_()["image/svg+xml"]


if __name__ == "__main__":
    for file in sorted(HERE.glob("*.ipynb")):
        nbformat.write(executed(file), file)
    (HERE.parent / "docs" / "trace.svg").write_text(readme_picture() + "\n", encoding="utf-8")
