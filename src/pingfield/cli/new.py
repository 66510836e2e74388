"""`pingfield new`."""

import shlex

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.options.workflow import NewOptions


@command(NewOptions)
def new(given: Given) -> None:
    folder = pingfield.new(**given)
    print(f"The project is in {folder}, and its README says what to change. To run it:")
    print(f"  cd {shlex.quote(str(folder))} && pingfield reproduce --record")
