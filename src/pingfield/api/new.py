"""`pingfield.new`: start a paper's repository."""

import sys
from pathlib import Path

from pingfield.errors import InputError
from pingfield.io.files import atomic
from pingfield.options.function import takes
from pingfield.options.workflow import NewOptions
from pingfield.pipeline.pinning import pinned_environment
from pingfield.runtime.resources import ROOT, files_under


@takes(NewOptions)
def new(options: NewOptions) -> Path:
    """Write a project that runs at once, and return its folder.

    It has a config, a method, a study with claims, a sweep, a README, the versions of all that is
    installed for pingfield, and a GitHub workflow. The folder may exist, but no file is replaced.
    """
    folder, files = options.folder, files_under(ROOT / "template") | pinned_environment()
    python = f'"{sys.version_info.major}.{sys.version_info.minor}"'.encode()
    for name in files:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already; choose another folder")
    for name, content in files.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(
                content.replace(b'"3.11"', python) if ".github" in name else content
            )
    return folder
