"""One simulated ping, from the raw time series to the echoes of AH-Page and SST-Page."""

from typing import cast

import numpy as np
import xarray as xr

from pingfield.active.detectors import SstPage
from pingfield.active.normalizers import normalized
from pingfield.settings import assumed
from pingfield.streams import stream
from pingfield.studies.page._stand_in import SST_PAGE, TWO_WAY_SPEED_M_S, Scene

CHUNK = 1


class Parameters(Scene):
    spike_snr_db: float = assumed(14.0, ge=-100, le=100)
    """SNR of each clutter spike."""

    @property
    def realizations(self) -> int:
        return 1


def simulate(parameters: Parameters, seed: int, indices: range) -> xr.Dataset:
    """The raw time series."""
    echoes = parameters.echoes(parameters.spike_snr_db)
    recordings = [parameters.simulator.record(stream(seed, "ping", i), echoes) for i in indices]
    return xr.Dataset(
        {"recording": (("realization", "sample"), recordings)}, {"realization": indices}
    )


def process(parameters: Parameters, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """The front end, the normalizer and the detectors."""
    detectors, (recording,) = parameters.detectors(), realizations.recording.values
    power, background = parameters.estimate(parameters.simulator.receive(recording))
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
    ).expand_dims(realization=realizations.realization)


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """The ping's results, with the truth and the thresholds."""
    simulator, detectors = parameters.simulator, parameters.detectors()
    sst, rate_hz = cast(SstPage, detectors[SST_PAGE]), simulator.front_end.cell_rate_hz
    cells = parameters.reflector.cells(rate_hz)
    return xr.Dataset(
        outcomes.squeeze("realization", drop=True).data_vars,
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
