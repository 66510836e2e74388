"""`pingfield design`."""

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.cli.output import Printing
from pingfield.cli.printing import print_records
from pingfield.options.design import DesignOptions


@command(DesignOptions, Printing)
def design(given: Given, shell: Printing) -> None:
    print_records([pingfield.design(**given, as_dict=True)], shell.as_json)
