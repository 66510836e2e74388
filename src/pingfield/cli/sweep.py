"""`pingfield sweep`."""

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.options.workflow import SweepOptions


@command(SweepOptions)
def sweep(given: Given) -> None:
    data = pingfield.sweep(**given)
    print(f"{data.attrs['new_points']} of the {data.attrs['points']} points are new")
    if data:
        print(f"The results are {data.attrs['file']}, with .csv, .pdf and .png beside it")
