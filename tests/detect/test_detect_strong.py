"""Strong signals are never lost: crowds, loud echoes, long stretches, and blanked impulses."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import fftconvolve

import pingfield
from pingfield.active.pulses import Pulse
from pingfield.active.recording import clutter, impulses, scan
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.impulses import Blanker
from pingfield.studies.validation._detect_trials import crowd_found, false_alarms
from pingfield.studies.validation._scenes import Scene, phases
from pingfield.studies.validation._sonar import CELL_RATE_HZ, Sonar

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CASES = Path(__file__).parent / "cases"


def background(text, pings, cells=2500, seed=0):
    return Scene.parse(text).draw(np.random.default_rng(seed), (pings, cells))[0]


def detect(text, cells, echoes=None, **options):
    sonar = Sonar(Scene.parse(text).parts)
    samples = sonar.record(np.random.default_rng(1), cells, echoes)
    return pingfield.detect(samples, **sonar.options | options)


def holding(found, cell):
    """The pings with an echo at this cell."""
    first, last = found.start_s * CELL_RATE_HZ, found.stop_s * CELL_RATE_HZ
    return set(found.ping.values[(first < cell + 1.5) & (last > cell - 0.5)])


def test_eighty_echoes_in_one_ping_are_all_found():
    found = pingfield.detect(CASES / "eighty.flac", replica=CASES / "pulse.wav")
    assert found.sizes["echo"] == 80
    assert 1 < found.peak_s.min() < found.peak_s.max() < 7.2


def test_the_loudest_of_a_crowd_are_found():
    found = pingfield.detect(CASES / "crowd.npz")
    np.testing.assert_allclose(found.peak_s[found.peak_snr_db > 25], [0.672, 0.822, 0.938])


def test_a_wall_is_found_in_every_short_ping():
    found = pingfield.detect(CASES / "wall.npz")
    assert set(found.ping.values[abs(found.peak_s - 0.085) < 0.003]) == set(range(50))


def test_a_lone_loud_echo_is_found_at_its_level():
    replica = CASES / "loud_pulse.npy"
    found = pingfield.detect(CASES / "loud.npy", replica=replica, sample_rate_hz=10_000)
    assert found.peak_s.item() == pytest.approx(0.5, abs=1e-3)
    assert found.peak_snr_db.item() == pytest.approx(80, abs=2)
    assert not found.notes


def test_snaps_and_another_sonar_are_no_echoes():
    found = pingfield.detect(CASES / "snaps.flac", replica=CASES / "pulse.wav")
    np.testing.assert_allclose(found.peak_s, [2.468, 2.403, 3.020], atol=0.002)
    assert f"{100 * found.blanked_share:.2g}% of the samples were blanked" in found.notes


@pytest.mark.parametrize("snr_db", [20, 40, 100])
@pytest.mark.parametrize("size", [(1, 2500), (40, 200)])
@pytest.mark.parametrize(
    ("text", "least"), [("rayleigh", 0.98), ("k 3", 0.98), ("pulse 100", 0.97), ("pulse 20", 0.9)]
)
def test_a_crowd_in_a_twentieth_of_the_cells_is_found(text, least, size, snr_db):
    """A short pulse's sidelobes are so high that a dense crowd hides some of its own."""
    rng = np.random.default_rng(2)
    ours, cfar = crowd_found(Chain(), Scene.parse(text), size, 0.05, snr_db, rng)
    assert ours >= max(least, cfar)


def test_a_crowd_in_a_lone_short_ping_of_spiky_clutter_is_found():
    rng, scene = np.random.default_rng(2), Scene.parse("k 3")
    shares = [crowd_found(Chain(), scene, (1, 200), 0.05, 20, rng)[0] for _ in range(60)]
    assert np.mean(shares) > 0.94


@pytest.mark.parametrize("seed", range(4))
def test_a_crowd_of_all_strengths_is_found_and_not_whitened(seed):
    rng, cells = np.random.default_rng(seed), background("rayleigh", 1, seed=seed)
    places = rng.choice(np.arange(10, 2500), 125, replace=False)
    cells[0, places] += 10 ** rng.uniform(1, 5, 125) * phases(rng, (1, 125))[0]
    found = detect("rayleigh", cells)
    assert found.whitening_order == 0
    assert sum(bool(holding(found, place)) for place in places) >= 123


def test_a_target_among_fixed_rocks_is_found():
    rng, cells = np.random.default_rng(3), background("rayleigh", 20)
    rocks = rng.choice(np.r_[20:1200, 1300:2500], 60, replace=False)
    cells[:, rocks] += 10 ** (rng.uniform(15, 35, 60) / 20) * phases(rng, (20, 60))
    cells[:, 1250] += 10
    assert len(holding(detect("rayleigh", cells), 1250)) == 20


@settings(max_examples=25)
@given(
    st.sampled_from(["rayleigh", "k 3", "k 1 + texture 10", "pulse 20", "k 3 + pulse 200"]),
    st.integers(200, 1500),
    st.floats(0.05, 0.99),
    st.sampled_from([1, 5, 30]),
    st.integers(0, 1000),
)
def test_making_an_echo_louder_never_loses_it(text, count, place, length, seed):
    cells, first = background(text, 1, count, seed), int(12 + place * (count - 12 - length))
    echo = np.zeros(cells.shape, complex)
    echo[:, first : first + length] = phases(np.random.default_rng(seed), (1, length))
    found = []
    for snr_db in 14, 20, 30, 45, 70, 100:
        result = detect(text, cells, 10 ** (snr_db / 20) * echo)
        found.append(any(holding(result, cell) for cell in range(first, first + length, 4)))
    assert found == sorted(found)
    assert found[-1]


@pytest.mark.parametrize("text", ["pulse 100 + sonar 15", "pulse 20 + sonar 20"])
def test_interference_gives_few_false_alarms(text, monkeypatch):
    def ratio():
        rng = np.random.default_rng(4)
        return false_alarms(Chain(pfa=0.03), Scene.parse(text), (200, 1200), rng)[0] / 6

    assert ratio() <= 2.5
    monkeypatch.setattr(Blanker, "applies", False)
    assert ratio() > 3


def test_weak_bursts_beside_a_short_pulse_are_sought_again(monkeypatch):
    def alarms():
        scene, rng = Scene.parse("pulse 20 + sonar 10"), np.random.default_rng(4)
        return false_alarms(Chain(pfa=0.01), scene, (400, 2500), rng)[0]

    found = alarms()
    monkeypatch.setattr(impulses, "_MOST_CHANCE", impulses._BAND_CHANCE)
    assert 2 * found < alarms()


@pytest.mark.parametrize(
    ("text", "pings"), [("pulse 20 + sonar 10", 1), ("pulse 10 + sonar 10", 100)]
)
def test_bursts_in_a_lone_ping_or_beside_a_very_short_pulse_are_blanked(text, pings):
    rng, case = np.random.default_rng(8), (Chain(pfa=0.01), Scene.parse(text), (pings, 2500))
    assert sum(false_alarms(*case, rng)[0] for _ in range(400 // pings)) < 20


@pytest.mark.parametrize(
    "text",
    ["pulse 100 + gain 30", "pulse 200 + gain -20", "pulse 20 + gain -12", "pulse 20 + shrimp 20"],
)
def test_gain_steps_and_many_snaps_give_few_false_alarms(text):
    rng = np.random.default_rng(4)
    assert false_alarms(Chain(pfa=0.03), Scene.parse(text), (200, 1200), rng)[0] <= 15


def test_an_echo_among_snaps_is_found(monkeypatch):
    cells, echoes = background("rayleigh", 40, 600), np.zeros((40, 600), complex)
    echoes[:, 300] = 10 ** (17 / 20)
    assert len(holding(detect("pulse 100 + shrimp 20", cells, echoes), 300)) >= 38
    monkeypatch.setattr(Blanker, "applies", False)
    assert len(holding(detect("pulse 100 + shrimp 20", cells, echoes), 300)) < 20


@pytest.mark.parametrize("product", [1, 4, 8, 20, 500])
@pytest.mark.parametrize("snr_db", [30, 100])
def test_a_loud_echo_is_not_blanked(product, snr_db):
    echoes = np.zeros((10, 1000), complex)
    echoes[:, 500] = 10 ** (snr_db / 20)
    found = detect(f"pulse {product}", background("rayleigh", 10, 1000), echoes)
    assert len(holding(found, 500)) == 10
    assert "blanked" not in found.notes


def test_the_beats_of_loud_extended_echoes_are_not_blanked(monkeypatch):
    replica = Pulse(duration_s=0.4, bandwidth_hz=500, taper=0.15).replica(2000)
    scatterers = np.zeros((20, 1000, 4), complex)
    scatterers[:, np.arange(1000) % 150 // 10 == 8, 0] = 1e5
    scatterers[..., 0] *= phases(np.random.default_rng(5), (20, 1000))
    samples = fftconvolve(scatterers.reshape(20, -1), replica[None])
    samples += background("rayleigh", *samples.shape)

    def count():
        found = pingfield.detect(samples, replica=replica, sample_rate_hz=2000)
        return sum(len(holding(found, cell)) for cell in range(85, 1000, 150))

    assert count() == 140
    monkeypatch.setattr(impulses, "_CHANGE", -np.inf)
    assert count() < 138


def test_a_loud_echo_of_three_paths_gets_no_note_on_blanking():
    echoes = np.zeros((30, 800), complex)
    echoes[:, 300:303] = 1e3 * phases(np.random.default_rng(7), (30, 3))
    assert "blanked" not in detect("pulse 100", background("rayleigh", 30, 800), echoes).notes


def test_a_dense_crowds_snr_does_not_depend_on_the_samples_scale():
    rng, sonar = np.random.default_rng(0), Sonar({"pulse": 20})
    echoes = 100 * phases(rng, (20, 200)) * (rng.random((20, 200)) < 0.05)
    samples = sonar.record(rng, background("rayleigh", 20, 200), echoes)
    plain, large = (pingfield.detect(scale * samples, **sonar.options) for scale in (1, 1e9))
    assert large.peak_snr_db.max() == pytest.approx(plain.peak_snr_db.max(), abs=1)


def test_echoes_are_not_taken_for_correlated_clutter(monkeypatch):
    def share():
        rng, scene = np.random.default_rng(2), Scene.parse("pulse 20")
        return np.mean([crowd_found(Chain(), scene, (1, 200), 0.05, 20, rng)[0] for _ in range(80)])

    ours = share()
    monkeypatch.setattr(clutter, "_ECHO", np.inf)
    assert ours > share()


def test_a_loud_echo_in_a_short_ping_is_not_whitened():
    echoes = np.zeros((1, 250), complex)
    echoes[0, 100] = 1e5
    found = detect("pulse 200", background("rayleigh", 1, 250), echoes)
    assert found.whitening_order == 0
    assert found.peak_s.item() * CELL_RATE_HZ == pytest.approx(100, abs=1)


@pytest.mark.parametrize("snr_db", [30, 100])
def test_a_crowd_in_matched_filter_output_does_not_narrow_the_band(snr_db):
    rng, sonar = np.random.default_rng(6), Sonar({"pulse": 100})
    echoes = phases(rng, (4, 2500)) * (rng.random((4, 2500)) < 0.04) * 10 ** (snr_db / 20)
    output = sonar.matched(sonar.record(rng, background("rayleigh", 4), echoes))
    found = pingfield.detect(output, sample_rate_hz=CELL_RATE_HZ)
    assert found.cell_rate_hz == CELL_RATE_HZ
    held = [ping in holding(found, cell) for ping, cell in np.argwhere(echoes)]
    assert np.mean(held) > 0.95


def test_reverberation_that_ends_just_before_the_ping_costs_no_echoes():
    found = []
    for cells in background("rayleigh", 20, 300)[:, None]:
        echoes = np.zeros(cells.shape, complex)
        cells[:, 260:], echoes[:, 30:250:30] = 0, 10
        result = detect("pulse 50", 10 * cells, 10 * echoes)
        found += [bool(holding(result, cell)) for cell in range(30, 250, 30)]
    assert np.mean(found) > 0.95


@pytest.mark.parametrize("excess_db", [11, 40])
@pytest.mark.parametrize("length", [130, 1000])
def test_a_long_stretch_is_background_and_is_reported(length, excess_db):
    cells = background("rayleigh", 5)
    cells[3, 800 : 800 + length] *= 10 ** (excess_db / 20)
    found = detect("rayleigh", cells)
    assert not found.sizes["echo"]
    assert found.stretch_ping.item() == 3
    ends = CELL_RATE_HZ * np.array([found.stretch_start_s.item(), found.stretch_stop_s.item()])
    np.testing.assert_allclose(ends, [800, 800 + length], atol=17)
    assert found.stretch_level_db.item() == pytest.approx(excess_db, abs=1.5)
    assert found.stretch_excess_db.item() == pytest.approx(excess_db, abs=1.5)
    assert f"stands {found.stretch_excess_db.item():.0f} dB over its sides" in found.notes


@pytest.mark.parametrize("text", ["step 20", "step -20", "decay 3", "undulation 200", "k 1"])
def test_a_step_a_decay_or_a_swell_is_no_stretch(text):
    assert "stretch" not in detect(text, background(text, 20)).dims


def test_a_rise_at_the_end_of_a_ping_is_an_echo_or_a_stretch():
    cells = background("rayleigh", 20, 1000)
    cells[:, -50:] *= 10
    found = detect("rayleigh", cells)
    assert {*found.ping.values, *found.get("stretch_ping", found.ping).values} == set(range(20))


def test_a_stretch_across_the_parts_of_a_long_ping_is_one(monkeypatch):
    monkeypatch.setattr(scan, "BLOCK_CELLS", 1)
    cells = background("rayleigh", 1, 60_000)
    cells[:, 10_000:40_000] *= 10
    found = detect("rayleigh", cells)
    ends = found.stretch_start_s.item(), found.stretch_stop_s.item()
    np.testing.assert_allclose(ends, [20, 80], atol=0.04)


@pytest.mark.parametrize("trace_ping", [None, 1])
def test_the_figure_shows_a_stretch(trace_ping):
    cells = background("rayleigh", 6).reshape(2, 3, -1)
    cells[1, 2, 800:1100] *= 10
    cells[1, 2, 2000] = 10
    beams = {"x": cells, "bearing_deg": np.array([350.0, 0, 10])}
    found = pingfield.detect(beams, sample_rate_hz=CELL_RATE_HZ, trace_ping=trace_ping)
    assert found.stretch_bearing_deg.item() == 10
    axes = pingfield.plot(found).axes[0]
    (drawn,) = (each for each in axes.collections if each.get_label() == "Stretch")
    scale = 750 if trace_ping is None else 1
    np.testing.assert_allclose(drawn.get_segments()[0][:, 0] / scale, [1.6, 2.2], atol=0.04)
