"""Execute notebooks in the current folder, and check that each shows a figure.

Usage: notebooks.py NOTEBOOK...
"""

import sys

import nbclient
import nbformat

for name in sys.argv[1:]:
    notebook = nbclient.execute(nbformat.read(name, 4), timeout=600)
    nbformat.write(notebook, name)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    if not any("image/png" in output.get("data", {}) for output in outputs):
        sys.exit(f"{name} shows no figure")
    print(f"{name} ran")
