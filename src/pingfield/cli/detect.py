"""`pingfield detect`."""

import math

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.cli.output import Output
from pingfield.cli.printing import note, print_notes, print_records, with_decimals
from pingfield.options.detect import DetectOptions


@command(DetectOptions, Output)
def detect(given: Given, shell: Output) -> None:
    shell.check(given)
    ping = given.pop("trace_ping", 0)
    result = pingfield.detect(**given, trace_ping=ping if shell.figure else None)
    table = result.drop_dims(set(result.dims) - {"echo"}).to_dataframe()
    decimals = max(math.ceil(math.log10(result.attrs["cell_rate_hz"])), 0) + 1
    places = dict.fromkeys(["start_s", "stop_s", "peak_s"], decimals)
    places |= {"peak_snr_db": 1, "range_m": max(decimals - 3, 0), "closing_speed_m_s": 2}
    shown = table if shell.as_json else with_decimals(table, places)
    print_records(shown.to_dict("records"), shell.as_json)
    print_notes(result)
    if table.empty and not shell.as_json:
        note("no echoes")
    used = DetectOptions.defaults() | ({"pfa": None} if "threshold" in given else {}) | given
    shell.save(result, table, {name: value for name, value in used.items() if value is not None})
    shell.draw(result)
