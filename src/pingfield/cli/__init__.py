"""The `pingfield` command. Only the subcommand that is named is imported."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from pingfield import __version__
from pingfield.cli.printing import note
from pingfield.runtime.caches import before_compiling, share_cache_folder
from pingfield.runtime.process import collect_garbage_rarely, exit_on_error

COMMANDS = {
    "reproduce": "Reproduce the papers, or your project: data, figures, verdicts and a report.",
    "new": "Start a paper's repository: a method, a study, a sweep, claims and their CI.",
    "sweep": "Run an experiment over a grid of its parameters: netCDF, a tidy CSV and a plot.",
    "design": "Find the Page test's threshold for a false-alarm probability, or the reverse.",
    "modes": "List the normal modes of a waveguide; draw their shapes and the transmission loss.",
    "detect": "Find the echoes in a recording, at a stated rate of false alarms.",
    "locate": "Locate a source of tones from an array's data, allowing for an uncertain ocean.",
    "invert": "Find the seabed, the water's profile and the array's shape from a source of tones.",
    "track": "Follow a moving source of tones through a whole recording, learning the ocean on the "
    "way.",
}
"""Each is the function of that name in the module of that name."""


def _version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"pingfield {__version__}")
        raise typer.Exit


def main() -> None:
    collect_garbage_rarely()
    app = typer.Typer(
        help="Page-test sonar detection and Bayesian matched-field localization.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback(invoke_without_command=True)(_version)
    for name, summary in COMMANDS.items():
        module = import_module(f"pingfield.cli.{name}") if name in sys.argv[1:] else None
        app.command(name, help=summary)(getattr(module, name) if module else lambda: None)
    before_compiling.append(note)
    with exit_on_error():
        share_cache_folder()
        app()
