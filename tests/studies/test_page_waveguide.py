import numpy as np
import pytest
from scipy.signal import correlate
from scipy.stats import ncx2

import pingfield
from pingfield import studies
from pingfield.errors import InputError
from pingfield.io.netcdf import write_netcdf
from pingfield.studies.page import page_gain, page_waveguide
from pingfield.studies.page._waveguide import Channel, Geometry

WATER = {"sound_speed_m_s": 1500, "density_g_cm3": 1}
SAND = {"sound_speed_m_s": 1700, "density_g_cm3": 2, "attenuation_db_per_wavelength": 0.5}
SITE = {"water_depth_m": 100, "water": WATER, "bottom": SAND}
SMALL = {
    "environment": SITE,
    "pulse": {"duration_s": 1, "bandwidth_hz": 100, "centre_hz": 300},
    "range_m": [8000, 2000, 16_000],
    "pings": 300,
    "false_alarms": 50,
    "pfa": 0.05,
}
LEARNER = """
import numpy as np
from scipy.ndimage import uniform_filter1d

class Mean:
    def fit(self, x, is_echo):
        assert x[is_echo].mean() > 1.2 * x[~is_echo].mean()
        self.cells = int(np.median(is_echo[1::2].sum(1)))

    def __call__(self, x):
        return uniform_filter1d(x, self.cells, mode="constant")
"""


def run(name="page_waveguide", **changes):
    experiment = studies.load(name)
    return experiment.run(experiment.model.parse(SMALL | changes), 0)


def test_the_echo_spreads_as_the_modes_group_delays_do():
    measures, _ = Channel(Geometry(environment=SITE, range_m=(2000, 8000, 20_000))).echoes()
    # These came from an incoherent sum over pairs of trapped modes at 1 kHz.
    np.testing.assert_allclose(measures.echo_spread_s, [0.063, 0.167, 0.214], rtol=0.12)


def test_an_echo_in_one_mode_has_the_level_and_the_pd_of_the_sonar_equation():
    """A tone of 1 s hardly spreads, and has one cell a second."""
    tone = {"kind": "cw", "duration_s": 1, "centre_hz": 20, "bandwidth_hz": None}
    levels = {"source_level_db": 200, "target_strength_db": 0, "lambert_db": -200}
    data = run(pulse=tone, range_m=2000, samples=50, noise_level_db=74, pings=2000, **levels)
    legs = pingfield.modes(SITE, 20, source_depths_m=40, depths_m=[30, 50], ranges_m=2000)
    expected_db = 200 - legs.coherent_loss_db.sum().item()
    assert data.echo_peak_db.item() == pytest.approx(expected_db, abs=0.3)
    assert data.output_noise_level_db == pytest.approx(74)
    # Its triangle falls on two cells, at any offset.
    sizes = np.linspace(0, 1, 101) * 10 ** ((expected_db - 74) / 20)
    missed = ncx2.cdf(-2 * np.log(1 - 0.95 ** (1 / 50)), 2, 2 * sizes**2 + 1e-9)
    found = data.sel(detector="matched_filter").squeeze()
    assert 0.1 < found.pd_low < 1 - np.mean(missed * missed[::-1]) < found.pd_high < 0.95


def test_source_level_helps_until_reverberation_limits_and_the_range_is_where_pd_halves():
    quiet, middle, loud, louder = (run(source_level_db=db) for db in (170, 200, 230, 250))
    assert quiet.pd.sel(range_m=16_000).max() < 0.15 < 0.8 < loud.pd.sel(range_m=16_000).min()
    np.testing.assert_allclose(louder.pd, loud.pd, atol=0.02)
    found = middle.sel(detector="page").sortby("range_m")
    assert found.detection_range_m_low < found.detection_range_m < found.detection_range_m_high
    assert np.interp(found.detection_range_m, found.range_m, found.pd) == pytest.approx(0.5)
    assert len(page_waveguide.levels_and_pd.draw(middle).axes) == 3


def test_every_detector_keeps_the_pfa_in_each_mixture_of_k_clutter_and_noise():
    detectors = ["matched_filter", "page", "mapped_page"]
    sizes = {"pings": 2000, "false_alarms": 200, "samples": 200}
    data = run(k_shape=0.5, target_strength_db=-100, detectors=detectors, **sizes)
    np.testing.assert_allclose(data.pd, 0.05, atol=0.02)


def test_k_clutter_costs_detections_and_a_long_target_spreads_its_echo():
    plain, spiky = (run(target_strength_db=15, k_shape=shape) for shape in (None, 0.5))
    assert (spiky.pd_high < plain.pd_low).sel(range_m=2000).all()
    long = run(target_strength_db=15, target_length_m=300)
    np.testing.assert_allclose(long.echo_spread_s**2 - plain.echo_spread_s**2, 0.4**2 / 12)
    assert (long.pd < plain.pd).sel(range_m=2000, detector="matched_filter")


def test_a_users_detector_learns_from_the_waveguides_echoes(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(LEARNER)
    monkeypatch.chdir(tmp_path)
    detectors = ["matched_filter", "mine.py:Mean"]
    data = run(detectors=detectors, range_m=8000, training_pings=40, target_strength_db=20)
    assert data.pd_difference_low.sel(detector="Mean") > 0


def test_the_recording_has_the_stated_levels_and_detect_finds_its_targets(tmp_path):
    data = run(record=True, source_level_db=220, target_strength_db=35)
    replica = data.replica.values
    filtered = correlate(data.recording.values, replica[None])[:, len(replica) - 1 :]
    power = abs(filtered / np.vdot(replica, replica)) ** 2
    for ping, at in enumerate(data.sel(range_m=each) for each in data.range_m):
        around = abs(data.time_s.values - at.echo_delay_s.item()) < 0.7
        assert 10 * np.log10(power[ping, around].max()) == pytest.approx(at.echo_peak_db, abs=1.5)
        mean = 10 ** (at.reverberation_level_db / 10) + 10 ** (at.output_noise_level_db / 10)
        assert np.delete(power, ping, 0)[:, around].mean() == pytest.approx(mean, rel=0.25)
    write_netcdf(data, path := tmp_path / "pings.nc", parameters={})
    echoes = pingfield.detect(path, variable="recording", replica=path)
    first_m = echoes.range_m.groupby(echoes.ping).min()
    np.testing.assert_allclose(first_m, SMALL["range_m"], atol=40)


def test_the_page_test_gains_more_the_more_cells_the_ocean_fills():
    data = run("page_gain", bandwidth_hz=[5, 100], range_m=8000).squeeze()
    narrow, wide = (data.isel(detector=2, bandwidth_hz=n) for n in (0, 1))
    assert narrow.gain_db_high < wide.gain_db_low > 2
    assert len(page_gain.gain.draw(data.expand_dims("range_m")).axes) == 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"environment": "asa_wedge"}, "changes with range"),
        ({"target_depth_m": 101}, "target_depth_m lies below the seabed"),
        ({"pulse": {"duration_s": 1, "bandwidth_hz": 500, "centre_hz": 50_000}}, "limit is 22500"),
        ({"range_m": [150, 1000]}, "at least 200"),
        ({"pfa": 1e-8}, "too many to simulate"),
    ],
)
def test_what_cannot_be_simulated_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        run(**changes)


def test_the_sidelobes_before_a_near_echo_do_not_widen_it():
    """A wavenumber integral of this case gives an rms spread of 62.4 ms."""
    site = SITE | {"bottom": SAND | {"density_g_cm3": 1.8}}
    pulse = {"duration_s": 0.5, "bandwidth_hz": 100, "centre_hz": 300}
    geometry = Geometry.parse({"environment": site, "pulse": pulse, "range_m": [1000, 2000]})
    assert Channel(geometry).echoes()[0].echo_spread_s[1] == pytest.approx(0.0624, rel=0.05)
