"""`pingfield locate`."""

from typing import TYPE_CHECKING, Annotated, Any

from pingfield.cli import array_options as array
from pingfield.cli.destinations import check_destinations, write_output
from pingfield.cli.options import FigureOption, JsonOption, OutputOption, option
from pingfield.cli.output import note, print_records
from pingfield.runtime.progress import progress_bar

if TYPE_CHECKING:
    import xarray as xr

POSITION = ("range_m", "depth_m", "range_low_m", "range_high_m", "depth_low_m", "depth_high_m")
FLAGS = ("on_edge", "fits", "withheld", "fits_only_conjugated")


def locate(
    file: array.ArrayFile,
    environment: array.EnvironmentOption,
    ranges_m: Annotated[str, option("--ranges FROM:TO:STEP", "Ranges to search, in m.")],
    depths_m: Annotated[str, option("--depths FROM:TO:STEP", "Source depths to search, in m.")],
    uncertain: Annotated[
        list[str] | None,
        option(
            "--uncertain NAME=LOW:HIGH",
            "A uniform prior for water_depth_m, array_tilt_m, bottom.sound_speed_m_s or any other "
            "named value, in place of its default. Repeatable.",
        ),
    ] = None,
    exact_environment: Annotated[
        bool,
        option("--exact-environment", "Take all but the --uncertain values as exact."),
    ] = False,
    tones_hz: array.Tones = None,
    phone_depths_m: array.PhoneDepths = None,
    skip_phones: array.SkipPhones = None,
    snapshots: array.Snapshots = None,
    phone_axis: array.PhoneAxis = None,
    conjugate: array.Conjugate = False,
    snapshot_s: array.SnapshotLength = None,
    start_s: array.Start = 0.0,
    stop_s: array.Stop = None,
    seed: array.SeedOption = 0,
    output: OutputOption = None,
    figure: FigureOption = None,
    as_json: JsonOption = False,
) -> None:
    """Locate a source of tones from an array's data, allowing for an uncertain ocean."""
    check_destinations(output, figure, environment, file)
    settings: dict[str, Any] = {
        "environment": environment,
        "ranges_m": ranges_m,
        "depths_m": depths_m,
        "uncertain": uncertain,
        "exact_environment": exact_environment,
        **array.reading(locals()),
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


def _table(result: "xr.Dataset", dimension: str) -> Any:
    """A row for each peak or each tone. What holds for the whole search goes with each peak."""
    shapes = [(dimension,), ()] if dimension == "peak" else [(dimension,)]
    table = result[[name for name in result if result[name].dims in shapes]].to_dataframe()
    return table.astype({name: bool for name in FLAGS if name in table}).reset_index()


def _print_json(result: "xr.Dataset") -> None:
    tones = _table(result, "frequency_hz").to_dict("list")
    print_records([peak | tones for peak in _table(result, "peak").to_dict("records")], True)


def _print_tables(result: "xr.Dataset") -> None:
    from pingfield.inference.localization import interval_names, uncertain_names

    if result.withheld:
        print("no position is given")
        return
    peaks = _table(result, "peak")
    best, ocean = peaks.iloc[0], []
    for name in uncertain_names(result):
        median, low, high = (round(best[key], 3) for key in (name, *interval_names(name)))
        ocean.append({"uncertain": name, "median": median, "low": low, "high": high})
    peaks = (
        peaks[["peak", *POSITION]]
        .round(2)
        .assign(probability=peaks.probability.round(3), p_value=f"{best.p_value:.2g}")
        .assign(outside=round(best.outside_probability, 3))
    )
    tones = (
        _table(result, "frequency_hz")
        .drop(columns=["degrees_of_freedom", "surface_noise_share"])
        .round(3)
    )
    print_records(peaks.to_dict("records"), False, digits=8)
    for records in filter(None, [ocean, tones.to_dict("records")]):
        print()
        print_records(records, False, digits=5)
