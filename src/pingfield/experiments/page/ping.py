"""One simulated ping, from the raw time series to the echoes of AH-Page and SST-Page."""

from typing import cast

import numpy as np
import xarray as xr

from pingfield.active.detectors import SstPage
from pingfield.active.normalizers import normalized
from pingfield.experiments.page._stand_in import SST_PAGE, TWO_WAY_SPEED_M_S, Scene
from pingfield.settings import assumed
from pingfield.streams import stream


class Parameters(Scene):
    spike_snr_db: float = assumed(14.0, ge=-100, le=100)
    """SNR of each clutter spike."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    simulator, detectors = parameters.simulator, parameters.detectors()
    recording = simulator.record(stream(seed, "ping"), parameters.echoes(parameters.spike_snr_db))
    power, background = parameters.estimate(simulator.receive(recording))
    x, loss_db = normalized(power, background), parameters.loss_db()
    expected_db = parameters.equation.snr_db(loss_db.sum(axis=0), background)

    reports = [detector.detect(x, expected_db) for detector in detectors.values()]
    scores = [parameters.score(echoes, pings=1) for echoes in reports]
    spikes, reflector, others = map(np.concatenate, zip(*scores, strict=True))
    in_echo = np.zeros((len(detectors), len(x)), np.int8)
    for state, echoes in zip(in_echo, reports, strict=True):
        for start, stop in echoes[["start", "stop"]]:
            state[start : stop + 1] = 1

    sst, series = cast(SstPage, detectors[SST_PAGE]), ("detector", "time_s")
    rate_hz = simulator.front_end.cell_rate_hz
    cells = parameters.reflector.cells(rate_hz)
    return xr.Dataset(
        {
            "spikes_reported": ("detector", spikes.sum(axis=1)),
            "reflector_reported": ("detector", reflector.astype(int)),
            "other_echoes": ("detector", others),
            "statistic": (series, [each.statistic(x, expected_db) for each in detectors.values()]),
            "in_echo": (series, in_echo),
            "output_db": ("time_s", 10 * np.log10(power)),
            "background_db": ("time_s", 10 * np.log10(background)),
            "normalized_db": ("time_s", 10 * np.log10(x / 2)),
            "expected_snr_db": ("time_s", expected_db),
            "tuned_snr_db": ("time_s", sst.tuned_snr_db(expected_db)),
            "loss_db": (("leg", "time_s"), loss_db),
        },
        coords={
            "detector": list(detectors),
            "time_s": parameters.times_s,
            "range_km": ("time_s", TWO_WAY_SPEED_M_S * parameters.times_s / 1000),
            "leg": ["transmitter", "receiver"],
            "depth_m": ("leg", [parameters.transmitter_depth_m, parameters.receiver_depth_m]),
        },
        attrs={
            "threshold": sst.threshold,
            "end_threshold": sst.end_threshold,
            "floor_db": sst.design_snr_db,
            "spike_time_s": parameters.spike_time_s,
            "reflector_span_s": (np.array([cells.start, cells.stop]) - 0.5) / rate_hz,
            "frequency_hz": simulator.pulse.centre_hz,
            "environment": parameters.environment.model_dump_json(),
        },
    )
