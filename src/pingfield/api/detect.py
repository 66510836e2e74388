"""`pingfield.detect`: find the echoes in a recording, at a stated rate of false alarms."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from pingfield.active.bias import page_bias
from pingfield.active.detectors import AhPage, SstPage
from pingfield.active.frontend import FrontEnd
from pingfield.active.normalizers import Normalizer
from pingfield.active.pulses import MAX_REPLICA_SAMPLES, Pulse
from pingfield.active.recording.cells import Cells
from pingfield.active.recording.independence import MISMATCH, for_filtered, whitened
from pingfield.active.recording.matching import for_described, for_replica
from pingfield.active.recording.scan import Scan, scan_threshold
from pingfield.api._detect_options import Options
from pingfield.errors import InputError
from pingfield.io.recordings import Pings, Recording, open_recording
from pingfield.units import with_units

TRACE_POINTS = 4000


def detect(
    recording: Any,
    *,
    replica: Any = None,
    environment: Any = None,
    trace_ping: int | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
    **options: Any,
) -> xr.Dataset:
    """Find echoes with the AH-Page test behind a trimmed-mean normalizer, or with SST-Page.

        echoes = pingfield.detect("ping.npy", replica="pulse.npy", sample_rate_hz=125e3)

    Args:
        recording: A WAV, .npy, .npz, .mat, netCDF or CSV file, or an array; a row is a ping.
            Complex samples with neither a replica nor a pulse are matched-filter output.
        replica: The transmitted pulse, as such a file or array.
        environment: For SST, a waveguide whose normal modes give the transmission loss.
        trace_ping: Also return the level and background of this ping.
        progress: Called with the fraction done.
        **options: `sample_rate_hz`, `bandwidth_hz`, `centre_frequency_hz`; `pulse` ("lfm", "hfm"
            or "cw") and `duration_s`; `pfa` per ping (1e-3); `window`, the cells on each side
            (100); `sound_speed_m_s` (1500); and the others in docs/detect.md.

    Returns:
        Along `echo`: `ping`, from 0; `start_s`, `stop_s` and `peak_s`, counted from the ping's
        first sample; `range_m` of the start; and `peak_snr_db`. A traced ping adds `level_db` and
        `background_db` along `time_s`. The attributes hold the thresholds and the cell rate, and
        `notes`, a line for each thing to beware of.
    """
    given = Options.parse(options)
    normalizer = Normalizer(kind=given.normalizer, window=given.window, guard=given.guard)
    with open_recording(
        recording,
        given.variable,
        iq=given.iq,
        channel=given.channel,
        transpose=given.transpose,
        sample_rate_hz=given.sample_rate_hz,
        sound_speed_m_s=options.get("sound_speed_m_s") and given.sound_speed_m_s,
        filtered=replica is None and not given.pulse,
    ) as samples:
        given = given.model_copy(update={"sound_speed_m_s": samples.sound_speed_m_s})
        cells = _cells(samples, replica, given, normalizer)
        if trace_ping is not None and not 0 <= trace_ping < cells.pings:
            raise InputError(f"no ping {trace_ping}; they count from 0 to {cells.pings - 1}")
        tuning = None
        if given.source_level_db is not None or environment is not None:
            from pingfield.api._detect_tuning import sonar_tuning

            tuning = sonar_tuning(cells, environment, given)
        detector = _detector(cells, normalizer, given)
        result = _collect(Scan(cells, normalizer, detector, tuning), trace_ping, progress)
    if not result.attrs["tested_cells"]:
        raise InputError(f"{samples.name}: holds only NaN, fill values or digital silence")
    result["range_m"] = result.start_s * given.sound_speed_m_s / 2
    return with_units(result).assign_attrs(
        detector="SST-Page" if tuning else "AH-Page",
        pings=cells.pings,
        cells=cells.count,
        cell_rate_hz=cells.front.cell_rate_hz,
        whitening_order=len(cells.front.whitener) - 1,
        sound_speed_m_s=given.sound_speed_m_s,
        pfa=given.pfa,
        threshold=detector.threshold,
        end_threshold=detector.end_threshold,
        notes="\n".join(_notes(samples, cells, given, result.attrs["tested_cells"])),
    )


def _cells(recording: Recording, replica: Any, given: Options, normalizer: Normalizer) -> Cells:
    """The recording behind a front end that makes its background independent."""
    rate_hz = given.sample_rate_hz or recording.sample_rate_hz
    if rate_hz is None or not 0 < rate_hz < np.inf:
        raise InputError(f"{recording.name}: states no sample rate; give --sample-rate")
    samples: Recording | Pings = recording
    if given.ping_interval_s:
        if recording.shape[0] > 1:
            raise InputError(f"{recording.name}: --ping-interval needs one row; give --channel")
        samples = Pings(recording, min(max(given.ping_interval_s * rate_hz, 1), recording.shape[1]))
    front = _matched(recording, replica, rate_hz, given)
    cells = Cells(samples, front or FrontEnd(np.ones(1), rate_hz, rate_hz), given.blank_s)
    _check_length(recording.name, cells, normalizer)
    if front is None:
        cells = replace(cells, front=for_filtered(cells, given.bandwidth_hz))
        _check_length(recording.name, cells, normalizer)
    return replace(cells, front=whitened(cells))


def _matched(recording: Recording, replica: Any, rate_hz: float, given: Options) -> FrontEnd | None:
    """The matched filter, unless the samples have been through one."""
    if given.pulse and replica is not None:
        raise InputError("give --replica or --pulse, not both")
    if given.pulse:
        if recording.real and not given.centre_frequency_hz:
            raise InputError(f"{recording.name}: real samples need --centre-frequency")
        described = given.model_dump(include={"duration_s", "bandwidth_hz", "taper", "descending"})
        described |= {"kind": given.pulse, "centre_hz": given.centre_frequency_hz or 0}
        return for_described(Pulse.parse(described), rate_hz, recording.real)
    if replica is None:
        if recording.real:
            raise InputError(
                f"{recording.name}: the samples are real, so give --replica, or --pulse with "
                "--duration and --centre-frequency; if two channels are I and Q, give --iq"
            )
        return None
    with open_recording(replica, given.replica_variable, role="replica") as pulse:
        values = pulse[:, :] if np.prod(pulse.shape) <= 2 * MAX_REPLICA_SAMPLES else None
    if values is not None and given.iq and pulse.real and 2 in values.shape:
        values = ([1, 1j] @ (values if len(values) == 2 else values.T))[None]
    if values is None or len(values) > 1:
        raise InputError(
            f"{pulse.name}: a replica is one row of at most {MAX_REPLICA_SAMPLES} samples, but "
            f"the shape is {pulse.shape}"
        )
    same_rate = pulse.sample_rate_hz == recording.sample_rate_hz
    return for_replica(
        values[0].astype(float if pulse.real else complex),
        rate_hz,
        recording.real,
        centre_hz=given.centre_frequency_hz,
        bandwidth_hz=given.bandwidth_hz,
        replica_rate_hz=None if same_rate else pulse.sample_rate_hz,
    )


def _check_length(name: str, cells: Cells, normalizer: Normalizer) -> None:
    pings, samples = cells.samples.shape
    if cells.full_count < normalizer.shortest_ping:
        hint = ", or --transpose if a column is a ping" if pings > samples else ""
        if cells.blank_s:
            hint += ", or a shorter --blank"
        if 2 * len(cells.front.replica) > samples > 1:
            hint += f". The pulse alone takes {len(cells.front.replica)} samples"
        if len(cells.front.replica) == 1 and cells.front.spacing > 1:
            hint += ". Cells come no faster than the background's own bandwidth"
        raise InputError(
            f"{name}: a ping is too short for the window: its {samples} samples give "
            f"{max(cells.full_count, 0)} whole cells at {cells.front.cell_rate_hz:.6g} Hz, and a "
            f"window of {normalizer.window} with a guard of {normalizer.guard} needs "
            f"{normalizer.shortest_ping}; give a smaller --window and --guard{hint}"
        )


def _detector(cells: Cells, normalizer: Normalizer, given: Options) -> AhPage:
    bias = page_bias(given.design_snr_db, given.bias)
    threshold = scan_threshold(cells, normalizer, given.pfa, bias)
    return (AhPage if given.source_level_db is None else SstPage)(
        threshold=threshold,
        end_threshold=threshold if given.end_threshold is None else given.end_threshold,
        design_snr_db=given.design_snr_db,
        bias=given.bias,
    )


def _collect(scan: Scan, trace_ping: int | None, progress: Callable[[float], None]) -> xr.Dataset:
    """The echoes of all blocks, and the trace, thinned to the highest of each run of cells."""
    found, traces, tested = [], [], 0
    for block in scan:
        found.append(block.echoes)
        tested += int(np.count_nonzero(block.power / block.background > 0))
        row = -1 if trace_ping is None else trace_ping - block.first_ping
        if 0 <= row < len(block.power):
            runs = np.arange(0, len(block.times_s), -(-scan.cells.count // TRACE_POINTS))
            highest = np.fmax.reduceat([block.power[row], block.background[row]], runs, axis=1)
            traces.append(np.vstack([block.times_s[runs], 10 * np.log10(highest)]))
        progress(block.fraction_done)
    echoes, rate_hz = np.concatenate(found), scan.cells.front.cell_rate_hz
    echoes = echoes[np.argsort(echoes["ping"], kind="stable")]
    result = xr.Dataset(
        {
            "ping": ("echo", echoes["ping"]),
            "start_s": ("echo", echoes["start"] / rate_hz),
            "stop_s": ("echo", (echoes["stop"] + 1) / rate_hz),
            "peak_s": ("echo", echoes["peak_at"] / rate_hz),
            "peak_snr_db": ("echo", 10 * np.log10(echoes["peak"] / 2)),
        },
        attrs={"tested_cells": tested},
    )
    if traces:
        for name, values in zip(
            ("time_s", "level_db", "background_db"), np.hstack(traces), strict=True
        ):
            result[name] = "time_s", values
        result.attrs["trace_ping"] = trace_ping
    return result


def _notes(recording: Recording, cells: Cells, given: Options, tested: int) -> list[str]:
    front, notes = cells.front, []
    stated_hz, asked_hz = recording.sample_rate_hz, given.bandwidth_hz or front.sample_rate_hz
    if stated_hz and abs(stated_hz / front.sample_rate_hz - 1) > 1e-3:
        notes.append(f"the file states {stated_hz:g} Hz; --sample-rate was used instead")
    if asked_hz > MISMATCH * front.cell_rate_hz and (given.bandwidth_hz or len(front.replica) == 1):
        notes.append(
            f"the background is oversampled at {asked_hz:g} Hz, so it was decimated to its own "
            f"bandwidth, {front.cell_rate_hz:.4g} Hz"
        )
    if (lost := 1 - tested / (cells.pings * cells.full_count)) > 0.001:
        notes.append(
            f"{lost:.1%} of the cells were missing (NaN, dropouts, silence), and not tested"
        )
    if cells.pings > 10 * cells.samples.shape[1]:
        notes.append(f"read as {cells.pings} pings; give --transpose if a column is a ping")
    return notes
