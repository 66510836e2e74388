"""What ships with the package: the workflow, configs and the template of a project."""

from importlib.resources import files
from pathlib import Path

PAPERS = ("page", "mfp")
STATE = ".pingfield"
"""In an output folder, the folder of recipes, sweep points and other working files."""
PACKAGE = Path(str(files("pingfield")))
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
"""The folder of the `BUNDLED` files: inside the wheel, or the checkout."""
BUNDLED = ("Snakefile", "config", "profiles", "template", "workflow")


def files_under(folder: Path, *names: str) -> dict[str, bytes]:
    """The content of each file in a folder, or in these parts of it, by relative path."""
    tops = [folder / name for name in names] or [folder]
    paths = (path for top in tops for path in [top, *sorted(top.rglob("*"))] if path.is_file())
    relative = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: p.read_bytes() for name, p in relative.items() if "__pycache__" not in name}
