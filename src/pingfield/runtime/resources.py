"""What ships with the package: the workflow and configs, and the modules of each paper."""

import pkgutil
from functools import cache
from importlib.resources import files
from pathlib import Path

PAPERS = ("page", "mfp")
PACKAGE = Path(str(files("pingfield")))
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
"""The folder of the Snakefile, `workflow/` and `config/`: inside the wheel, or the checkout."""


@cache
def paper_modules(subpackage: str) -> list[str]:
    """The public modules of `subpackage`, as in "page.thresholds", found without importing any."""
    return [
        f"{paper}.{module.name}"
        for paper in PAPERS
        for module in pkgutil.iter_modules([str(PACKAGE / subpackage / paper)])
        if not module.name.startswith("_")
    ]
