"""Sonar detection research: the Page test and Bayesian matched-field processing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pingfield.api.check_method import check_method
    from pingfield.api.design import design
    from pingfield.api.detect import detect
    from pingfield.api.invert import invert
    from pingfield.api.locate import locate
    from pingfield.api.modes import modes
    from pingfield.api.new import new
    from pingfield.api.plot import plot
    from pingfield.api.reproduce import reproduce
    from pingfield.api.sweep import sweep
    from pingfield.api.track import track

__version__ = "0.3.0"
__all__ = [
    "check_method",
    "design",
    "detect",
    "invert",
    "locate",
    "modes",
    "new",
    "plot",
    "reproduce",
    "sweep",
    "track",
]

# glibc hands each freed array back to the system, and faults its pages in again, until it has seen
# a larger one freed; see M_MMAP_THRESHOLD in mallopt(3). That can be a quarter of a study's time.
bytes(31 << 20)


def __getattr__(name: str) -> Any:
    """Import each function on first use, so that none pays for another's libraries."""
    if name == "SNAKEFILE":  # For Snakemake's `module` statement.
        return import_module("pingfield.runtime.resources").ROOT / "Snakefile"
    if name in __all__:
        function = getattr(import_module(f"pingfield.api.{name}"), name)
        return import_module("pingfield.runtime.progress").with_progress_bar(function)
    raise AttributeError(f"module 'pingfield' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "SNAKEFILE"})
