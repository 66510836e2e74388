"""`pingfield locate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pingfield.cli.destinations import check_destinations, write_output
from pingfield.cli.options import FigureOption, JsonOption, OutputOption, option
from pingfield.cli.output import note, print_records, progress_bar
from pingfield.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

POSITION = ("range_m", "depth_m", "range_low_m", "range_high_m", "depth_low_m", "depth_high_m")


def locate(
    file: Annotated[
        Path, typer.Argument(help="SAGA covariances, netCDF, .npz, .mat or multichannel WAV.")
    ],
    environment: Annotated[
        str, option("--environment ENV", "A YAML or KRAKEN .env file, or a shipped name.")
    ],
    ranges: Annotated[str, option("--ranges FROM:TO:STEP", "Ranges to search, in m.")],
    depths: Annotated[str, option("--depths FROM:TO:STEP", "Source depths to search, in m.")],
    uncertain: Annotated[
        list[str] | None,
        option(
            "--uncertain NAME=LOW:HIGH",
            "The span of water_depth_m (default ±2%, at most 3 m), array_offset_m (±1 m), "
            "array_tilt_m (±1°) or a seabed value such as bottom.sound_speed_m_s. Repeatable.",
        ),
    ] = None,
    exact_environment: Annotated[
        bool,
        option("--exact-environment", "Take all but the --uncertain values as exact."),
    ] = False,
    tones: Annotated[
        str | None,
        option("--tones HZ,...", "The tones of a WAV file; otherwise those to keep.", "Data"),
    ] = None,
    phone_depths: Annotated[
        str | None,
        option("--phone-depths M,...", "The depth of each channel, or FIRST:LAST:STEP.", "Data"),
    ] = None,
    skip_phones: Annotated[
        str | None, option("--skip-phones N,...", "Phones to leave out, counted from 1.", "Data")
    ] = None,
    snapshots: Annotated[
        int | None,
        option("--snapshots N", "Snapshots behind a covariance (1 unless stated).", "Data"),
    ] = None,
    phone_axis: Annotated[
        int | None,
        option("--phone-axis 2|3", "The phones' axis, if snapshots are as many.", "Data"),
    ] = None,
    conjugate: Annotated[
        bool, option("--conjugate", "The data's time factor is exp(−iωt).", "Data")
    ] = False,
    snapshot_length: Annotated[
        float | None,
        option("--snapshot-length S", "The length of a snapshot (default 1 s).", "WAV"),
    ] = None,
    start: Annotated[float, option("--start S", "Where to start.", "WAV")] = 0.0,
    stop: Annotated[float | None, option("--stop S", "Where to stop.", "WAV")] = None,
    seed: Annotated[int, option("--seed N", "The sampler's seed.")] = 0,
    output: OutputOption = None,
    figure: FigureOption = None,
    as_json: JsonOption = False,
) -> None:
    """Locate a source of tones from a vertical array's data, allowing for an uncertain ocean."""
    check_destinations(output, figure, environment, file)
    settings: dict[str, Any] = {
        "environment": environment,
        "ranges_m": ranges,
        "depths_m": depths,
        "uncertain": _spans(uncertain or []),
        "exact_environment": exact_environment,
        "tones_hz": _numbers(tones, "--tones"),
        "phone_depths_m": _numbers(phone_depths, "--phone-depths"),
        "skip_phones": _numbers(skip_phones, "--skip-phones"),
        "snapshots": snapshots,
        "phone_axis": phone_axis,
        "conjugate": conjugate,
        "snapshot_s": snapshot_length,
        "start_s": start,
        "stop_s": stop,
    }
    from pingfield.api.locate import locate

    with progress_bar("Locating") as progress:
        result = locate(file, **settings, seed=seed, progress=progress)
    (_print_json if as_json else _print_tables)(result)
    for line in result.attrs["notes"].splitlines():
        note(line)
    if output:
        write_output(output, result, _table(result, "peak"), {"data": file, **settings}, seed)
    if figure:
        from pingfield.figures import style
        from pingfield.figures.locate import draw_localization

        style.save(draw_localization(result), figure)


def _spans(options: list[str]) -> dict[str, str]:
    spans = {}
    for given in options:
        name, equals, span = map(str.strip, given.partition("="))
        if not equals:
            raise InputError(f"--uncertain: expected NAME=LOW:HIGH (got {given!r})")
        if name in spans:
            raise InputError(f"--uncertain: {name} is given twice")
        spans[name] = span
    return spans


def _numbers(text: str | None, flag: str) -> list[float] | None:
    """A list such as "10,20,30", in which "10:30:10" stands for the same."""
    if text is None:
        return None
    numbers = []
    try:
        for word in re.findall(r"[^\s,;]+", text):
            first, last, step = map(float, word.split(":") if ":" in word else (word, word, "1"))
            if not abs(last - first) < 10_000 * abs(step):
                raise ValueError
            step = abs(step) if last >= first else -abs(step)
            numbers += [first + n * step for n in range(int((last - first) / step + 1e-9) + 1)]
    except ValueError:
        form = "numbers with commas between them, or FIRST:LAST:STEP"
        raise InputError(f"{flag}: expected {form} (got {text!r})") from None
    return numbers


def _table(result: "xr.Dataset", dimension: str) -> Any:
    """A row for each peak or each tone. What holds for the whole search goes with each peak."""
    shapes = [(dimension,), ()] if dimension == "peak" else [(dimension,)]
    table = result[[name for name in result if result[name].dims in shapes]].to_dataframe()
    flags = {name: bool for name in ("on_edge", "fits_only_conjugated") if name in table}
    return table.astype(flags).reset_index()


def _print_json(result: "xr.Dataset") -> None:
    tones = _table(result, "frequency_hz").to_dict("list")
    print_records([peak | tones for peak in _table(result, "peak").to_dict("records")], True)


def _print_tables(result: "xr.Dataset") -> None:
    from pingfield.mfp.inference.result import interval_names, uncertain_names

    peaks = _table(result, "peak")
    best, ocean = peaks.iloc[0], []
    for name in uncertain_names(result):
        low, high = best[list(interval_names(name))]
        ocean.append({"uncertain": name, "median": best[name], "low": low, "high": high})
    peaks = (
        peaks[["peak", *POSITION]]
        .round(2)
        .assign(probability=peaks.probability.round(3), p_value=f"{best.p_value:.2g}")
    )
    tones = _table(result, "frequency_hz").drop(columns="degrees_of_freedom").round(3)
    print_records(peaks.to_dict("records"), False, digits=8)
    for records in filter(None, [ocean, tones.to_dict("records")]):
        print()
        print_records(records, False, digits=5)
