"""The `pingfield` command. Each subcommand imports the science only once it runs."""

from importlib import import_module

import typer

from pingfield import __all__ as COMMANDS
from pingfield.errors import exit_on_error


def main() -> None:
    """Run a subcommand; print a known failure as one line, without a traceback."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(lambda: None)
    for name in COMMANDS:
        try:
            app.command(name)(getattr(import_module(f"pingfield.cli.{name}"), name))
        except ModuleNotFoundError:
            continue
    with exit_on_error():
        app()
