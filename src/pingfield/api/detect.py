"""`pingfield.detect`: find the echoes in a recording, at a stated rate of false alarms."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from pingfield.active.recording.cells import Cells
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.contacts import contacts
from pingfield.active.recording.doppler import Bank
from pingfield.active.recording.matching import MISMATCH
from pingfield.active.recording.scan import Scan
from pingfield.active.recording.thresholds import PageTest
from pingfield.api._detect_cells import independent_cells
from pingfield.api._detect_result import ClutterSummary, Pictures, Stretches
from pingfield.errors import InputError, option
from pingfield.io.recordings import Recording, open_recording
from pingfield.options.detect import DetectOptions
from pingfield.options.function import takes
from pingfield.runtime import methods
from pingfield.runtime.progress import Progress
from pingfield.runtime.units import with_units

_FILE_OPTIONS = {"iq", "channel", "transpose", "power", "sample_rate_hz", "sound_speed_m_s"}


@takes(DetectOptions)
def detect(given: DetectOptions, progress: Progress) -> xr.Dataset:
    """Fit the background's level and tail, and find the echoes in it with the AH-Page test.

        echoes = pingfield.detect("ping.npy", replica="pulse.npy", sample_rate_hz=125e3)

    Returns:
        Along `echo`: `ping`, from 0; `start_s`, `stop_s` and `peak_s`; `range_m` of the start;
        `peak_snr_db`; and where they apply `bearing_deg`, `channel` and `closing_speed_m_s`.
        Along `stretch`, if any part of the background stands far over its sides: `stretch_ping`,
        `stretch_start_s`, `stretch_stop_s`, `stretch_level_db` and `stretch_excess_db`. A traced
        ping adds `level_db` and `background_db` along `time_s`, the tail and the pictures.
        The attributes hold the fitted clutter, the thresholds, the cell rate, and `notes`, a line
        for each thing to beware of.
    """
    chain, trace_ping = given.part(Chain), given.trace_ping
    filtered = given.replica is None and not given.pulse
    of_file = given.model_dump(include=_FILE_OPTIONS)
    with open_recording(given.recording, given.variable, filtered=filtered, **of_file) as samples:
        given = given.model_copy(update={"sound_speed_m_s": samples.sound_speed_m_s})
        cells, bank = independent_cells(samples, given)
        if trace_ping is not None and not 0 <= trace_ping < cells.pings:
            raise InputError(
                f"no ping {trace_ping}; they count from 0 to {cells.pings - 1}", field="trace_ping"
            )
        # A continuous recording is cut at its transmissions.
        start_s, tuning = 0.0 if given.ping_interval_s else samples.start_s, None
        if given.source_level_db is not None or given.environment is not None:
            from pingfield.api._detect_tuning import sonar_tuning

            tuning = sonar_tuning(cells, given, start_s)
        scan = Scan(cells, chain, tuning)
        kept: list[Stretches | Pictures] = [Stretches(cells, chain.window)]
        kept += [] if trace_ping is None else [Pictures(cells, trace_ping)]
        echoes, found = _run(scan, kept, progress, samples.name)

    result = _contact_list(echoes, cells, bank, samples, start_s)
    for each in kept:
        if more := each.dataset(start_s, samples.bearings_deg):
            result = result.merge(more, combine_attrs="no_conflicts")
    page = scan.test.page if isinstance(scan.test, PageTest) else None
    result = with_units(result).assign_attrs(
        found | ({"end_threshold": page.end_threshold} if page else {}),
        detector="SST-Page"
        if tuning
        else "AH-Page"
        if page
        else methods.labels([given.detector])[0],
        pings=cells.pings,
        beams=cells.beams,
        doppler_channels=len(cells.bank),
        cells=cells.count,
        cell_rate_hz=cells.front.cell_rate_hz,
        whitening_order=len(cells.front.whitener) - 1,
        sound_speed_m_s=samples.sound_speed_m_s,
        pfa=given.pfa if given.threshold is None else np.nan,
        threshold=scan.test.threshold,
    )
    return result.assign_attrs(notes="\n".join(_notes(samples, cells, given, result)))


def _run(
    scan: Scan, kept: list[Stretches | Pictures], progress: Callable[[float], None], name: str
) -> tuple[np.ndarray, dict[str, Any]]:
    """The echoes of all blocks, and attributes for their background."""
    cells, echoes, summary, tested, done = scan.cells, [], ClutterSummary(scan.test.alone), 0, 0
    blanked = 0.0
    for block in scan:
        echoes.append(block.echoes)
        blanked += block.blanked * block.power.size
        present = block.x > 0
        for zone in block.zones:
            if count := int(np.count_nonzero(present[zone.pings, zone.start : zone.stop])):
                summary.add(zone.clutter, count)
                tested += count
        for each in kept:
            each.add(block)
        done += block.power.size
        progress(done / (cells.rows * cells.count * len(cells.bank)))
    if not tested:
        raise InputError(f"{name}: holds only NaN, fill values or digital silence")
    found = {"tested_cells": tested // len(cells.bank), "blanked_share": blanked / done}
    return np.concatenate(echoes), found | summary.attrs()


def _contact_list(
    echoes: np.ndarray, cells: Cells, bank: Bank | None, recording: Recording, start_s: float
) -> xr.Dataset:
    found = contacts(echoes, recording.bearings_deg, bank.slip if bank else 0.0)
    rate_hz = cells.front.cell_rate_hz
    columns = {
        "ping": found["ping"],
        "start_s": start_s + found["start"] / rate_hz,
        "stop_s": start_s + (found["stop"] + 1) / rate_hz,
        "peak_s": start_s + found["peak_at"] / rate_hz,
        "peak_snr_db": 10 * np.log10(found["snr"]),
    }
    columns["range_m"] = columns["start_s"] * recording.sound_speed_m_s / 2
    if recording.bearings_deg is not None:
        columns["bearing_deg"] = recording.bearings_deg[found["beam"]]
    elif cells.beams > 1:
        columns["channel"] = found["beam"]
    if bank:
        columns["closing_speed_m_s"] = bank.speeds_m_s[found["channel"]]
    return xr.Dataset({name: ("echo", values) for name, values in columns.items()})


def _notes(
    recording: Recording, cells: Cells, given: DetectOptions, result: xr.Dataset
) -> list[str]:
    front, found, notes = cells.front, result.attrs, [*recording.notes]
    asked_hz = given.bandwidth_hz or front.sample_rate_hz
    measured = not recording.power and (given.bandwidth_hz or len(front.replica) == 1)
    if measured and asked_hz > MISMATCH * front.cell_rate_hz:
        notes.append(
            f"the background is oversampled at {asked_hz:g} Hz, so it was decimated to its own "
            f"bandwidth, {front.cell_rate_hz:.4g} Hz"
        )
    if (lost := 1 - found["tested_cells"] / (cells.rows * cells.full_count)) > 0.001:
        notes.append(
            f"{lost:.1%} of the cells were missing (NaN, dropouts, silence), and not tested"
        )
    if found["blanked_share"] > 2e-5:
        notes.append(
            f"{100 * found['blanked_share']:.2g}% of the samples were blanked, as impulses much "
            "shorter than the pulse"
        )
    if count := result.sizes.get("stretch"):
        top = result.isel(stretch=result.stretch_excess_db.values.argmax())
        notes.append(
            f"a stretch of ping {top.stretch_ping:d}, from {top.stretch_start_s:.6g} to "
            f"{top.stretch_stop_s:.6g} s, stands {top.stretch_excess_db:.0f} dB over its sides"
            + (f" (the highest of {count})" if count > 1 else "")
            + f"; it is too long for an echo, and counts as background unless {option('window')} "
            "is larger"
        )
    if cells.pings > 10 * cells.samples.shape[1]:
        notes.append(
            f"read as {cells.pings} pings; give {option('transpose')} if a column is a ping"
        )
    if found["clutter"] != "Rayleigh" and found["clutter_loss_db"] > 2:
        notes.append(
            "the clutter is spiky ({clutter}, shape {clutter_shape:.2g}): a point echo must be "
            "{clutter_loss_db:.1f} dB stronger than in Rayleigh reverberation, and the rarest "
            "spikes may pass for echoes".format(**found)
        )
    if given.max_speed_m_s and len(cells.bank) == 1:
        notes.append(
            f"this pulse cannot tell speeds up to {option('max_speed_m_s')} apart; one filter "
            "finds all"
        )
    return notes
