"""`pingfield sweep`."""

from pathlib import Path

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.options.workflow import SweepOptions


@command(SweepOptions)
def sweep(given: Given) -> None:
    data = pingfield.sweep(**given)
    print(f"{data.attrs['new_points']} of the {data.attrs['points']} points are new")
    if data:
        file = Path(data.attrs["file"])
        *others, last = sorted(
            {p.suffix for p in file.parent.iterdir() if p.stem == file.stem} - {".nc"}
        )
        print(f"The results are {file}, with {', '.join(others)} and {last} beside it")
