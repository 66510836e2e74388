"""The `pingfield` command. Each subcommand imports the science only once it runs."""

import typer

from pingfield.cli import design, detect, invert, locate, modes, reproduce, sweep, track
from pingfield.cli.keywords import for_shell
from pingfield.cli.output import note
from pingfield.runtime.caches import before_compiling, share_cache_folder
from pingfield.runtime.process import collect_garbage_rarely, exit_on_error


def main() -> None:
    app = typer.Typer(
        help="Page-test sonar detection and Bayesian matched-field localization.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    commands = reproduce.reproduce, sweep.sweep, design.design, modes.modes
    for command in *commands, detect.detect, locate.locate, invert.invert, track.track:
        app.command()(for_shell(command))
    collect_garbage_rarely()
    before_compiling.append(note)
    with exit_on_error():
        share_cache_folder()
        app()
