"""Where the Snakefile, `workflow/` and `config/` are: inside the wheel, or atop a checkout."""

from importlib.resources import files
from pathlib import Path

PACKAGE = Path(str(files("pingfield")))
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
