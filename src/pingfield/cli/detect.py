"""`pingfield detect`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from pingfield.active.recording import defaults
from pingfield.cli.destinations import check_destinations, write_output
from pingfield.cli.options import FigureOption, JsonOption, OutputOption, option
from pingfield.cli.output import note, print_records
from pingfield.runtime.progress import progress_bar

_FILE, _PULSE, _BACKGROUND, _TEST = "Recording", "Pulse", "Background", "Detector"
_SST = "Signal-strength tuning (SST)"
_OWN_PARAMETERS = ("file", "output", "figure", "trace_ping", "as_json")


def detect(
    file: Annotated[
        Path, typer.Argument(help="WAV, .npy, .npz, .mat, netCDF or CSV, of (ping, beam, sample).")
    ],
    sample_rate_hz: Annotated[
        float | None, option("--sample-rate HZ", "Unless the file states it.", _FILE)
    ] = None,
    variable: Annotated[
        str | None, option("--variable NAME", "The array or column, or REAL,IMAG.", _FILE)
    ] = None,
    channel: Annotated[int | None, option("--channel N", "Only this row, from 0.", _FILE)] = None,
    iq: Annotated[bool, option("--iq", "The two channels are I and Q.", _FILE)] = False,
    transpose: Annotated[bool, option("--transpose", "A column is a ping.", _FILE)] = False,
    power: Annotated[
        str | None, option("--power linear|db", "The samples are power alone.", _FILE)
    ] = None,
    sound_speed_m_s: Annotated[
        float | None, option("--sound-speed M/S", "For ranges, unless the file states it.", _FILE)
    ] = None,
    ping_interval_s: Annotated[
        float | None, option("--ping-interval S", "Cut a continuous recording into pings.", _FILE)
    ] = None,
    blank_s: Annotated[
        float | None, option("--blank S", "Ignore this much of each ping's start.", _FILE)
    ] = None,
    replica: Annotated[
        Path | None,
        option(
            "--replica FILE",
            "The transmitted pulse. With no pulse, complex samples are matched-filter output.",
            _PULSE,
        ),
    ] = None,
    replica_variable: Annotated[
        str | None, option("--replica-variable NAME", "The array in that file.", _PULSE)
    ] = None,
    pulse: Annotated[
        str | None, option("--pulse lfm|hfm|cw", "Describe the pulse instead.", _PULSE)
    ] = None,
    duration_s: Annotated[float | None, option("--duration S", "Its length.", _PULSE)] = None,
    taper: Annotated[
        float | None, option("--taper SHARE", "Its share under cosine ramps.", _PULSE)
    ] = None,
    descending: Annotated[bool, option("--descending", "It sweeps downwards.", _PULSE)] = False,
    centre_frequency_hz: Annotated[
        float | None, option("--centre-frequency HZ", "The carrier.", _PULSE)
    ] = None,
    carrier: Annotated[
        str | None, option("--carrier removed|kept", "In complex samples of that pulse.", _PULSE)
    ] = None,
    bandwidth_hz: Annotated[
        float | None,
        option("--bandwidth HZ", "The sweep, and the rate of cells; else measured.", _PULSE),
    ] = None,
    max_speed_m_s: Annotated[
        float | None, option("--max-speed M/S", "Search Doppler up to this speed.", _PULSE)
    ] = None,
    clutter: Annotated[
        str,
        option("--clutter fitted|rayleigh", "The tail: the data's, or the paper's.", _BACKGROUND),
    ] = defaults.CLUTTER,
    window: Annotated[
        int, option("--window CELLS", "A level lasts this long; an echo is shorter.", _BACKGROUND)
    ] = defaults.WINDOW,
    guard: Annotated[
        int, option("--guard CELLS", "Cells beside an echo that are not clutter.", _BACKGROUND)
    ] = defaults.GUARD,
    normalizer: Annotated[
        str,
        option(
            "--normalizer KIND",
            "fitted, or the paper's trimmed_mean, cell_averaging or order_statistic.",
            _BACKGROUND,
        ),
    ] = defaults.NORMALIZER,
    pfa: Annotated[
        float | None,
        option("--pfa P", f"Of a false alarm in one ping of one beam ({defaults.PFA}).", _TEST),
    ] = None,
    threshold: Annotated[
        float | None, option("--threshold H", "The threshold itself, in place of --pfa.", _TEST)
    ] = None,
    detector: Annotated[
        str, option("--detector NAME", "page, matched_filter, or your own as file.py:name.", _TEST)
    ] = defaults.DETECTOR,
    design_snr_db: Annotated[
        float, option("--design-snr DB", "Lower favours long, weak echoes.", _TEST)
    ] = defaults.DESIGN_SNR_DB,
    bias: Annotated[
        str, option("--bias RULE", "optimal, or dyson for a stricter SST.", _TEST)
    ] = defaults.BIAS,
    end_threshold: Annotated[
        float | None, option("--end-threshold H", "Higher bridges gaps in an echo.", _TEST)
    ] = None,
    source_level_db: Annotated[
        float | None, option("--source-level DB", "Re 1 µPa at 1 m. Selects SST-Page.", _SST)
    ] = None,
    target_strength_db: Annotated[
        float | None, option("--target-strength DB", "Of the weakest target of interest.", _SST)
    ] = None,
    calibration_db: Annotated[
        float | None, option("--calibration DB", "Re 1 µPa, of samples of mean square 1.", _SST)
    ] = None,
    water_depth_m: Annotated[
        float | None, option("--water-depth M", "For Marsh–Schulkin loss.", _SST)
    ] = None,
    environment: Annotated[
        str | None, option("--environment ENV", "For loss from normal modes.", _SST)
    ] = None,
    source_depth_m: Annotated[
        float | None, option("--source-depth M", "With --environment.", _SST)
    ] = None,
    receiver_depth_m: Annotated[
        float | None, option("--receiver-depth M", "If not the source's.", _SST)
    ] = None,
    output: OutputOption = None,
    figure: FigureOption = None,
    trace_ping: Annotated[int, option("--figure-ping N", "The ping to draw.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Find the echoes in a recording, at a stated rate of false alarms."""
    # The parameters are the function's keywords, and those left out take its defaults.
    options = {name: value for name, value in locals().items() if value is not None}
    options = {name: value for name, value in options.items() if name not in _OWN_PARAMETERS}
    check_destinations(output, figure, environment, file, replica)
    from pingfield.api.detect import detect

    with progress_bar("Detecting") as progress:
        result = detect(
            file, trace_ping=trace_ping if figure else None, progress=progress, **options
        )
    table = result.drop_dims(set(result.dims) - {"echo"}).to_dataframe()
    decimals = max(math.ceil(math.log10(result.attrs["cell_rate_hz"])), 0) + 1
    places = {"start_s": decimals, "stop_s": decimals, "peak_s": decimals, "peak_snr_db": 1}
    places["range_m"] = max(decimals - 3, 0)
    if "closing_speed_m_s" in table:
        places["closing_speed_m_s"] = 2
    text = {name: table[name].map(f"{{:.{count}f}}".format) for name, count in places.items()}
    print_records((table if as_json else table.assign(**text)).to_dict("records"), as_json)
    for line in result.attrs["notes"].splitlines() + ["no echoes"] * (table.empty and not as_json):
        note(line)
    if output:
        write_output(output, result, table, {"recording": file, **options})
    if figure:
        from pingfield.figures import style
        from pingfield.figures.detect import draw_echoes

        style.save(draw_echoes(result), figure)
