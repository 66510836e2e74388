"""The options of the commands that read array data."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from pingfield.cli.options import option
from pingfield.errors import InputError

ArrayFile = Annotated[
    Path, typer.Argument(help="SAGA covariances, netCDF, .npz, .mat or multichannel WAV.")
]
EnvironmentOption = Annotated[
    str, option("--environment ENV", "A YAML or KRAKEN .env file, or a shipped name.")
]
SeedOption = Annotated[int, option("--seed N", "The sampler's seed.")]
Tones = Annotated[
    str | None,
    option("--tones HZ,...", "The tones of a WAV file; otherwise those to keep.", "Data"),
]
PhoneDepths = Annotated[
    str | None,
    option("--phone-depths M,...", "The depth of each channel, or FIRST:LAST:STEP.", "Data"),
]
SkipPhones = Annotated[
    str | None, option("--skip-phones N,...", "Phones to leave out, counted from 1.", "Data")
]
Snapshots = Annotated[
    int | None, option("--snapshots N", "Snapshots behind a covariance (1 unless stated).", "Data")
]
PhoneAxis = Annotated[
    int | None, option("--phone-axis 2|3", "The phones' axis, if snapshots are as many.", "Data")
]
Conjugate = Annotated[bool, option("--conjugate", "The data's time factor is exp(−iωt).", "Data")]
SnapshotLength = Annotated[
    float | None, option("--snapshot-length S", "The length of a snapshot (default 1 s).", "WAV")
]
Start = Annotated[float, option("--start S", "Where to start.", "WAV")]
Stop = Annotated[float | None, option("--stop S", "Where to stop.", "WAV")]


def reading(options: dict[str, Any]) -> dict[str, Any]:
    """The fields of `io.array_data.Reading`, from a command's parsed `options`."""
    return {
        "tones_hz": numbers(options["tones"], "--tones"),
        "phone_depths_m": numbers(options["phone_depths"], "--phone-depths"),
        "skip_phones": numbers(options["skip_phones"], "--skip-phones"),
        "snapshots": options["snapshots"],
        "phone_axis": options["phone_axis"],
        "conjugate": options["conjugate"],
        "snapshot_s": options["snapshot_length"],
        "start_s": options["start"],
        "stop_s": options["stop"],
    }


def numbers(text: str | None, flag: str) -> list[float] | None:
    """A list such as "10,20,30", in which "10:30:10" stands for the same."""
    if text is None:
        return None
    values = []
    try:
        for word in re.findall(r"[^\s,;]+", text):
            first, last, step = map(float, word.split(":") if ":" in word else (word, word, "1"))
            if not abs(last - first) < 10_000 * abs(step):
                raise ValueError
            step = abs(step) if last >= first else -abs(step)
            values += [first + n * step for n in range(int((last - first) / step + 1e-9) + 1)]
    except ValueError:
        form = "numbers with commas between them, or FIRST:LAST:STEP"
        raise InputError(f"{flag}: expected {form} (got {text!r})") from None
    return values
