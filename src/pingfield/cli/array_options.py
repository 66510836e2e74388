"""The options of the commands that read array data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pingfield.cli.options import option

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
    """Those of a command's `options` that say how to read the data."""
    from pingfield.io.array_data import Reading

    return {name: options[name] for name in Reading.model_fields if name in options}
