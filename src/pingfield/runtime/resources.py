"""What ships with the package: the workflow and configs."""

from importlib.resources import files
from pathlib import Path

PAPERS = ("page", "mfp")
STATE = ".pingfield"
"""In an output folder, the folder of recipes, sweep points and other working files."""
PACKAGE = Path(str(files("pingfield")))
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
"""The folder of the Snakefile, `workflow/` and `config/`: inside the wheel, or the checkout."""
