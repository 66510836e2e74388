"""How often each detector drops the clutter spikes and keeps the reflector, over many pings."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active.normalizers import normalized
from pingfield.settings import Several
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.page._stand_in import Scene, batches

TARGET = "extras"


class Parameters(Scene):
    clutter_snr_db: Several[Annotated[float, Field(ge=-100, le=100)]] = Field(
        (8, 10, 12, 14, 16, 18, 20, 22), max_length=100
    )
    """SNRs of the clutter spikes. Each is tried on the same pings."""
    pings: int = Field(600, ge=1, le=10_000_000)
    """Pings at each SNR."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    simulator, detectors = parameters.simulator, parameters.detectors()
    loss_db = parameters.loss_db().sum(axis=0)
    shape = len(detectors), len(parameters.clutter_snr_db)
    alone, kept = np.zeros((2, *shape), int)
    reported = np.zeros((*shape, len(parameters.spike_time_s)), int)
    for column, snr_db in enumerate(parameters.clutter_snr_db):
        echoes = parameters.echoes(snr_db)
        for pings in batches(parameters.pings, len(loss_db)):
            recordings = np.array(
                [simulator.record(stream(seed, "ping", i), echoes) for i in pings]
            )
            power, background = parameters.estimate(simulator.receive(recordings))
            x = normalized(power, background)
            expected_db = parameters.equation.snr_db(loss_db, background)
            for row, detector in enumerate(detectors.values()):
                found = detector.detect(x, expected_db)
                spikes, reflector, others = parameters.score(found, len(pings))
                alone[row, column] += (reflector & ~spikes.any(axis=1) & (others == 0)).sum()
                kept[row, column] += reflector.sum()
                reported[row, column] += spikes.sum(axis=0)

    coords = {
        "detector": list(detectors),
        "clutter_snr_db": list(parameters.clutter_snr_db),
        "spike_time_s": list(parameters.spike_time_s),
    }
    counts = {"reflector_alone": alone, "reflector_reported": kept, "spike_reported": reported}
    shares: dict[str, xr.DataArray] = {}
    for name, count in counts.items():
        labelled = xr.DataArray(count, dims=list(coords)[: count.ndim])
        shares |= proportion(name, labelled, parameters.pings)
    return xr.Dataset(shares, coords, attrs={"pings": parameters.pings})
