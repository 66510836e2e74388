"""From a recording and the options of `pingfield.detect` to independent cells."""

from dataclasses import dataclass, replace
from math import fmod

import numpy as np
from scipy import fft

from pingfield.active.frontend import FrontEnd
from pingfield.active.pulses import MAX_REPLICA_SAMPLES, Pulse
from pingfield.active.recording.cells import Amplitudes, Cells
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.doppler import Bank, doppler_bank
from pingfield.active.recording.independence import decimated, whitened
from pingfield.active.recording.matching import carrier_remains, for_described, for_replica
from pingfield.errors import InputError, option
from pingfield.io.recordings import Pings, Recording, open_recording
from pingfield.options.detect import DetectOptions


def independent_cells(recording: Recording, given: DetectOptions) -> tuple[Cells, Bank | None]:
    """The recording, matched-filtered, decimated and whitened; and its Doppler bank, if any."""
    rate_hz = given.sample_rate_hz or recording.sample_rate_hz
    if rate_hz is None or not 0 < rate_hz < np.inf:
        raise InputError(
            f"{recording.name}: states no sample rate; give {option('sample_rate_hz')}"
        )
    samples: Recording | Pings = recording
    if given.ping_interval_s:
        samples = _pings(recording, given.ping_interval_s, rate_hz)
    cells = Cells(samples, (FrontEnd(np.ones(1), rate_hz, rate_hz),), given.blank_s, samples.beams)

    def checked(cells: Cells) -> Cells:
        _check_length(recording.name, cells, given)
        return cells

    if given.pulse or given.replica is not None:
        if recording.power:
            raise InputError(
                f"{recording.name}: holds power alone, which has no phase for a matched filter; "
                f"drop {option('replica', 'pulse')}"
            )
        front, removed_hz = _matched(recording, rate_hz, given)
        cells, bank = checked(replace(cells, bank=(front,))), None
        if given.max_speed_m_s:
            if front.centre_hz + removed_hz < front.bandwidth_hz / 4:
                raise InputError(
                    f"{option('max_speed_m_s')} needs the carrier: give "
                    f"{option('centre_frequency_hz')}"
                )
            bank = doppler_bank(front, removed_hz, given.max_speed_m_s, recording.sound_speed_m_s)
            cells = checked(replace(cells, bank=bank.fronts))
        return whitened(cells), bank
    if given.max_speed_m_s:
        raise InputError(
            f"{option('max_speed_m_s')} needs samples before the matched filter, and their pulse"
        )
    if recording.power:  # Without phase, it can be thinned but not filtered.
        every = fft.prev_fast_len(max(round(rate_hz / (given.bandwidth_hz or rate_hz)), 1))
        front = FrontEnd(np.ones(1), rate_hz, rate_hz / every)
        return checked(replace(cells, samples=Amplitudes(samples), bank=(front,))), None
    if recording.real:
        raise InputError(
            f"{recording.name}: the samples are real, so give {option('replica')}, or "
            f"{option('pulse')} with {option('duration_s', 'centre_frequency_hz')}; if two "
            f"channels are I and Q, give {option('iq')}; if they are power, give "
            f"{option('power', value='linear')} or {option('power', value='db')}"
        )
    return whitened(checked(decimated(checked(cells), given.bandwidth_hz))), None


@dataclass(frozen=True, eq=False)
class _Delayed(Recording):
    """A recording after `lead` missing samples, or less its first ones if that is negative."""

    lead: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        rows, samples = super().shape
        return rows, samples + self.lead

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        start, stop = (end - self.lead for end in key[1].indices(self.shape[1])[:2])
        block = super().__getitem__((key[0], slice(max(start, 0), max(stop, 0))))
        missing = np.full((len(block), stop - start - block.shape[1]), np.nan)
        return np.hstack([missing, block])


def _pings(recording: Recording, interval_s: float, rate_hz: float) -> Pings:
    """A continuous recording, cut at the transmissions. One was at its time 0."""
    interval = max(interval_s * rate_hz, 1)
    # Half a sample more, so that rounding cannot turn whole intervals into an empty first ping.
    half = np.copysign(0.5, recording.start_s)
    if lead := round(fmod(recording.start_s * rate_hz + half, interval) - half):
        if abs(lead) >= recording.shape[1]:
            raise InputError(
                f"{recording.name}: starts at {recording.start_s:g} s, and is shorter than its "
                f"distance from a transmission; drop {option('ping_interval_s')}"
            )
        recording = _Delayed(**vars(recording), lead=lead)
    return Pings(recording, min(interval, recording.shape[1]))


def _matched(recording: Recording, rate_hz: float, given: DetectOptions) -> tuple[FrontEnd, float]:
    """The matched filter, and how far below their true frequencies the samples lie."""
    if given.pulse and given.replica is not None:
        raise InputError(f"give {option('replica')} or {option('pulse')}, not both")
    carrier_hz = given.centre_frequency_hz or 0.0
    if not given.pulse:
        front = _for_replica_file(recording, rate_hz, given)
        return front, 0.0 if recording.real else carrier_hz
    if recording.real and not carrier_hz:
        raise InputError(f"{recording.name}: real samples need {option('centre_frequency_hz')}")
    described = given.model_dump(include={"duration_s", "bandwidth_hz", "taper", "descending"})
    pulse = Pulse.parse(described | {"kind": given.pulse, "centre_hz": carrier_hz})
    front = for_described(pulse, rate_hz, recording.real)
    if recording.real:
        return front, 0.0
    alias_hz = (carrier_hz + rate_hz / 2) % rate_hz - rate_hz / 2
    if given.carrier == "kept":
        kept = replace(front, replica=pulse.replica(rate_hz), centre_hz=alias_hz)
        return kept, carrier_hz - alias_hz
    if given.carrier is None and carrier_remains(recording, front, carrier_hz):
        raise InputError(
            f"{recording.name}: the band lies around {alias_hz:g} Hz, not 0, as if the carrier had "
            f"not been taken out of the samples; give {option('carrier', value='kept')}, or "
            f"{option('carrier', value='removed')}"
        )
    return front, carrier_hz


def _for_replica_file(recording: Recording, rate_hz: float, given: DetectOptions) -> FrontEnd:
    with open_recording(given.replica, given.replica_variable, role="replica") as pulse:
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


def _check_length(name: str, cells: Cells, given: DetectOptions) -> None:
    normalizer = given.part(Chain).windows
    pings, samples = cells.samples.shape
    if cells.full_count < normalizer.shortest_ping:
        hint = f", or {option('transpose')} if a column is a ping" if pings > samples else ""
        if cells.blank_s:
            hint += f", or a shorter {option('blank_s')}"
        if 2 * len(cells.front.replica) > samples > 1:
            hint += f". The pulse alone takes {len(cells.front.replica)} samples"
        if len(cells.front.replica) == 1 and cells.front.spacing > 1:
            hint += ". Cells come no faster than the background's own bandwidth"
        raise InputError(
            f"{name}: a ping is too short for the window: its {samples} samples give "
            f"{max(cells.full_count, 0)} whole cells at {cells.front.cell_rate_hz:.6g} Hz, and a "
            f"window of {normalizer.window} with a guard of {normalizer.guard} needs "
            f"{normalizer.shortest_ping}; give a smaller {option('window', 'guard')}{hint}"
        )
