"""The `pingfield` command. Each subcommand imports the science only once it runs."""

import typer

from pingfield.cli import design, detect, locate, modes, reproduce, sweep
from pingfield.process import collect_garbage_rarely, exit_on_error


def main() -> None:
    app = typer.Typer(
        help="Page-test sonar detection and Bayesian matched-field localization.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    commands = reproduce.reproduce, sweep.sweep, design.design, modes.modes
    for command in *commands, detect.detect, locate.locate:
        app.command()(command)
    collect_garbage_rarely()
    with exit_on_error():
        app()
