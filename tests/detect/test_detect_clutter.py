"""The fitted background: false alarms, sensitivity, and targets that must not pass for clutter."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad
from scipy.special import digamma, zeta

import pingfield
from pingfield import studies
from pingfield.active.frontend import FrontEnd
from pingfield.active.recording.background import Background
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.families import FAMILIES
from pingfield.active.recording.level import fit_level
from pingfield.active.recording.sidelobes import Sidelobes
from pingfield.errors import InputError
from pingfield.studies.validation._scenes import Scene, phases

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CASES = Path(__file__).parent / "cases"


def draw(scene, pings, cells=2500, seed=0):
    return Scene.parse(scene).draw(np.random.default_rng(seed), (pings, cells))[0]


def detect(samples, **options):
    return pingfield.detect(samples, sample_rate_hz=1, **options)


def alarm_share(samples, **options):
    return len(np.unique(detect(samples, **options).ping)) / len(samples)


def level_of(power, window=100):
    return fit_level(power, np.zeros(power.shape, bool), window, np.zeros(len(power)), 12)


def run(**parameters):
    experiment = studies.load("page_detect")
    return experiment.run(experiment.model.parse({"crowd_pings": 0} | parameters), 3)


def loss_db(scene, **parameters):
    given = {"scene": "rayleigh", "pings": 1, "echo_scene": scene, "echo_pings": 200}
    return run(**given | parameters).loss_db.item()


@pytest.mark.parametrize(
    ("scene", "least", "most"),
    [
        ("rayleigh", 0.6, 1.4),
        ("k 0.5", 0.4, 2),
        ("k 10", 0.4, 2),
        ("weibull 1.5", 0.4, 2),
        ("lognormal 1", 0.4, 2),
        ("k 1 + texture 3", 0.1, 3),
        ("k 3 + texture 20", 0.1, 3),
        ("undulation 200 + step 10", 0.4, 3),
        ("undulation 450", 0.4, 3),
        ("step 6", 0.4, 3),
        ("step -20", 0.4, 3),
        ("k 2 + decay 2 + noise 0", 0.1, 3),
        ("k 3 + patch 0.2", 0.1, 2),
    ],
)
def test_files_of_many_pings_keep_the_requested_pfa(scene, least, most):
    result = run(scene=scene, pings_per_file=200, pings=800, cells=2000, pfa=0.05, echo_pings=0)
    assert least < result.delivered_pfa.item() / 0.05 < most
    if scene.startswith(("k", "w", "l")):
        assert result.cfar_pfa.item() > 3 * 0.05


@pytest.mark.parametrize("scene", ["k 3", "k 3 + patch 0.2", "spikes 0.02"])
def test_a_lone_ping_keeps_the_requested_pfa(scene):
    result = run(scene=scene, pings_per_file=1, pings=200, pfa=0.05, echo_pings=0)
    assert 0 < result.delivered_pfa.item() < 0.12
    assert result.cfar_pfa.item() > 0.25


def test_the_experiment_runs_the_chain_that_users_get():
    from pingfield.streams import stream

    samples = Scene.parse("k 2").draw(stream(3, "k 2 in 100"), (100, 2500))[0]
    result = run(scene="k 2", pings_per_file=100, pings=100, pfa=0.3, echo_pings=0)
    assert result.delivered_pfa.item() == alarm_share(samples, pfa=0.3) > 0


@pytest.mark.parametrize("scene", ["rayleigh", "pulse 20"])
def test_the_cfar_keeps_its_pfa_in_rayleigh_reverberation(scene):
    result = run(scene=scene, cells=400, pings=1000, pfa=0.2, echo_pings=0)
    assert result.cfar_pfa_low.item() < 0.2 < result.cfar_pfa_high.item()


def test_the_known_clutters_snr_is_that_of_theory():
    chain = {"detector": "matched_filter", "threshold": 48, "echo_cells": 1, "echo_pings": 200}
    result = run(scene="rayleigh", pings=1, echo_scene="rayleigh", **chain)
    assert result.known_snr_db.item() == pytest.approx(10 * np.log10(48 / 2 - 0.5), abs=0.3)


@pytest.mark.parametrize(("scene", "cells"), [("k 1", 2500), ("rayleigh", 300)])
def test_weak_long_echoes_in_every_ping_cost_little(scene, cells):
    assert -0.3 < loss_db(scene, cells=cells, echo_cells=20) < 1.5


def test_a_weak_long_echo_in_very_spiky_clutter_costs_little():
    assert loss_db("k 0.5", echo_cells=20, echo_pings=400) < 0.55


def test_long_echoes_that_fill_much_of_short_pings_are_no_clutter():
    pings = draw("rayleigh", 200, 300)
    pings[:, 150:170] += 2 * phases(np.random.default_rng(1), (200, 20))
    assert alarm_share(pings) > 0.95


@pytest.mark.parametrize("step_db", [10, 20])
@pytest.mark.parametrize("order", [np.s_[:], np.s_[::-1]])
def test_an_echo_two_bins_from_a_step_is_found(step_db, order):
    pings, places = draw("rayleigh", 64, 1000), 500 + np.arange(64)
    pings[np.arange(1000) > places[:, None] + 16] *= 10 ** (step_db / 20)
    pings[np.arange(64), places] += 10
    assert alarm_share(pings[:, order]) > 0.9


@pytest.mark.parametrize(
    ("scene", "family", "shape"),
    [("k 2", "K", 2), ("weibull 1.4", "Weibull", 1.4), ("lognormal 1.5", "lognormal", 1.5)],
)
def test_the_result_reports_the_clutter(scene, family, shape):
    result = detect(draw(scene, 50))
    assert (result.clutter, result.clutter_shape) == (family, pytest.approx(shape, rel=0.15))
    assert result.clutter_correlation_cells == 1
    assert "spiky" in result.notes


@pytest.mark.parametrize(
    ("family", "shape", "texture"),
    [
        ("K", 0.7, stats.gamma(0.7, scale=1 / 0.7)),
        ("lognormal texture", 0.8, stats.lognorm(0.8)),
        ("Pareto", 4.0, stats.invgamma(4, scale=4)),
    ],
)
def test_compound_tails_are_means_over_their_textures(family, shape, texture):
    power = np.array([0.3, 5, 60])
    exact = [quad(lambda t, p=p: texture.pdf(t) * np.exp(-p / t), 0, np.inf)[0] for p in power]
    hazard = FAMILIES[family].hazard(power, np.array([[shape]]))[0]
    np.testing.assert_allclose(hazard, -np.log(exact), rtol=1e-3)


def test_the_generalized_k_tail_holds_the_k_tail():
    power, shape = np.array([0.3, 5, 60]), np.array([[5.0]])
    deviation, scale = zeta(2, shape) ** 0.5, np.exp(digamma(shape)) / shape
    general = FAMILIES["generalized K"].hazard(power / scale, deviation, shape, 0)
    np.testing.assert_allclose(general, FAMILIES["K"].hazard(power, shape), rtol=1e-3)


@pytest.mark.parametrize("length", [1, 5, 20])
def test_ten_echoes_in_one_ping_are_all_found(length):
    starts = 150 + 230 * np.arange(10)
    for ping in draw("rayleigh", 10):
        ping[starts[:, None] + np.arange(length)] += 10 ** (18 / 20)
        np.testing.assert_allclose(detect(ping).start_s, starts, atol=4)


@pytest.mark.parametrize(("cells", "cells_per_ping"), [(2500, 0), (2500, 3), (300, 0)])
def test_a_target_in_every_ping_is_found_in_every_ping(cells, cells_per_ping):
    pings, places = draw("rayleigh", 200, cells), cells // 2 + cells_per_ping * np.arange(200)
    pings[np.arange(200), places] += 10 ** (15 / 20)
    found = detect(pings, pfa=0.01)
    assert np.sum(found.peak_s.values == places[found.ping]) >= 197  # Theory misses 0.2%.
    assert found.clutter_loss_db < 0.3


@given(st.integers(300, 2200), st.floats(6, 40), st.booleans())
def test_a_lasting_change_is_background_and_a_short_one_an_echo(place, change_db, up):
    seed = place % 20  # Among thousands of pings, one has a false alarm of its own.
    ping = draw("rayleigh", 1, seed=seed)[0]
    ping[np.s_[place:] if up else np.s_[:place]] *= 10 ** (change_db / 20)
    assert not detect(ping, pfa=1e-4).sizes["echo"]
    ping = draw("rayleigh", 1, seed=seed)[0]
    ping[place : place + 40] += 4 * 10 ** (change_db / 20)
    np.testing.assert_allclose(detect(ping, pfa=1e-4).start_s, [place], atol=4)


@pytest.mark.parametrize(("swell", "most_db"), [("200", 1), ("900", 1), ("200 + wander 0.2", 2.2)])
def test_a_swell_costs_little(swell, most_db):
    assert 0 < loss_db(f"undulation {swell}", echo_cells=20) < most_db


@pytest.mark.parametrize(
    "swell",
    [
        np.sin(np.arange(2500) / 32) * (np.arange(2500) < 1300),
        np.sign(np.sin(np.arange(2500) / 48)),
    ],
)
def test_a_swell_that_is_no_sinusoid_keeps_the_requested_pfa(swell):
    assert alarm_share(draw("rayleigh", 400) * 10 ** (0.15 * swell), pfa=0.05) < 3 * 0.05


@given(st.integers(71, 900), st.integers(8, 100), st.integers(0, 900))
def test_the_level_is_finite_for_any_length_window_and_gap(cells, window, gap):
    power = abs(draw("undulation 120", 3, cells)) ** 2
    power[0, gap : 2 * gap], power[1, 10 + gap :] = np.nan, np.nan
    chain, lobes = Chain(window=window), Sidelobes(FrontEnd(np.ones(1), 1, 1))
    fit = Background.fit(power, power > 0, chain, 12, lobes)
    level, guarded = fit.level[power > 0], fit.guarded[power > 0]
    assert np.all((level > 1e-4) & (level < 100) & (guarded >= level))


def test_a_short_shadow_does_not_pull_the_level_down():
    power = abs(draw("rayleigh", 20)) ** 2
    power[:, 1000:1050] *= 1e-3
    assert abs(np.log(level_of(power)[0][:, 950:1100]).mean()) < 0.05


def test_the_level_does_not_chase_the_texture():
    level = level_of(abs(draw("k 3 + texture 20", 50)) ** 2)[0]
    assert np.log(level).std() < 0.28


def test_fades_do_not_split_an_echo_in_correlated_clutter():
    pings = draw("k 1 + texture 20", 50)
    pings[:, 1000:1030] = 40 * (np.arange(30) % 10 < 7) + pings[:, 1000:1030]
    found = detect(pings)
    assert np.sum(abs(found.peak_s - 1015) < 20) == 50


def test_the_skirts_of_a_loud_echo_are_not_fitted():
    ping = draw("rayleigh", 1, 1000)[0]
    for place in 300, 700:
        ping *= np.sqrt(1 + 1e4 * np.exp(-abs(np.arange(1000) - place) / 8))
    assert detect(ping).clutter_loss_db < 1


def test_a_patch_of_clutter_is_no_target():
    assert len(np.unique(pingfield.detect(CASES / "clutter_patch.npz").ping)) <= 1


@pytest.mark.parametrize("spiky", [np.s_[:, 485:1015], np.s_[::5]])
def test_spiky_ranges_or_pings_have_a_clutter_of_their_own(spiky):
    pings, mild = draw("rayleigh", 400), np.ones((400, 2500), bool)
    pings[spiky], mild[spiky] = draw("k 0.5", 400, seed=1)[spiky], False
    assert alarm_share(pings, pfa=0.03) < 0.06
    pings[:, 2000] += 10 ** (14 / 20)
    found = detect(pings, pfa=0.03)
    assert np.sum(found.peak_s == 2000) > 0.95 * mild[:, 2000].sum()


def test_a_mixture_of_two_rayleigh_levels_is_clutter():
    strong = np.random.default_rng(1).random((400, 2500)) < 0.02
    assert alarm_share(draw("rayleigh", 400) * np.where(strong, 8**0.5, 1), pfa=0.03) < 0.06


def test_a_product_of_two_textures_is_followed_in_a_file_of_many_pings():
    assert alarm_share(draw("k 1", 600) * draw("rayleigh", 600, seed=1), pfa=0.02) < 0.04


def test_a_file_of_many_pings_in_k_clutter_and_noise_keeps_the_requested_pfa():
    assert alarm_share(draw("k 1", 600) + draw("rayleigh", 600, seed=1), pfa=0.02) < 0.04


def test_very_spiky_scatterers_behind_a_pulse_are_clutter():
    result = run(scene="k 0.2 + pulse 100", pings=200, pfa=0.03, echo_pings=0)
    assert result.delivered_pfa.item() < 0.06


@pytest.mark.parametrize("scene", ["lognormal 1.2 + pulse 60", "lognormal 2 + pulse 100"])
def test_lognormal_scatterers_in_noise_and_between_cells_are_clutter(scene):
    result = run(scene=scene, pings=1000, pfa=0.01, echo_pings=0)
    assert result.delivered_pfa.item() < 0.02


@pytest.mark.parametrize(("family", "shape"), [("K", 0.3), ("lognormal", 1.2), ("Pareto", 3)])
def test_scatterers_in_noise_have_the_tail_of_their_simulation(family, shape):
    scene, power = Scene.parse(f"{family} {shape}"), np.exp(np.arange(-72, 136) / 8)
    cells = (4 * scene._mean) ** 0.5 * draw(f"{family} {shape}", 200) + draw(
        "rayleigh", 200, seed=1
    )
    hazard = FAMILIES[f"{family} in noise"].hazard(power, np.array([[shape]]), np.array([[4]]))[0]
    seen = [np.mean(0.1 * abs(cells) ** 2 > limit) for limit in power[40:88:8]]
    np.testing.assert_allclose(seen, np.exp(-hazard[40:88:8]), rtol=0.1)


@pytest.mark.parametrize(
    ("scene", "length"),
    [("rayleigh", 70), ("rayleigh", 95), ("step -8", 70), ("undulation 600", 60)],
)
def test_a_weak_echo_of_up_to_a_window_is_not_the_level(scene, length):
    rng, span = np.random.default_rng(11), np.s_[:, 2150 : 2150 + length]
    pings, level = Scene.parse(scene).draw(rng, (60, 2500))
    pings[span] += 10 ** (4 / 20) * np.sqrt(level[span]) * phases(rng, (60, length))
    found = detect(pings)
    assert len(np.unique(found.ping[abs(found.peak_s - 2200) < 60])) > 0.7 * 60


def test_weak_point_echoes_in_every_ping_are_not_fitted():
    files = draw("rayleigh", 400).reshape(8, 50, -1)
    files[..., 1200] += 10 ** (12 / 20)
    assert np.mean([detect(pings).clutter_loss_db for pings in files]) < 0.15


def test_point_echoes_in_every_ping_of_spiky_clutter_cost_little():
    assert loss_db("k 1", echo_cells=1) < 1


def test_each_beam_has_its_own_clutter():
    beams = np.stack([draw("rayleigh", 100), draw("k 0.5", 100, seed=1)], axis=1)
    beams[:, 0, 1000] += 10 ** (14 / 20)
    found = detect({"x": beams, "bearing_deg": np.array([0.0, 90])}, pfa=0.01)
    assert np.sum(found.bearing_deg == 0) >= 92
    assert np.sum(found.bearing_deg == 90) <= 4


@pytest.mark.parametrize("clutter", ["fitted", "rayleigh"])
def test_the_papers_normalizer_keeps_the_requested_pfa(clutter):
    options = {"normalizer": "cell_averaging", "window": 25, "clutter": clutter}
    assert 0.04 < alarm_share(draw("rayleigh", 1000, 1000), pfa=0.1, **options) < 0.125


def test_a_threshold_given_outright_is_used():
    ping = draw("rayleigh", 1)[0]
    ping[1000] = 7
    assert detect(ping, clutter="rayleigh", threshold=80).peak_s.values.tolist() == [1000]
    assert not detect(ping, clutter="rayleigh", threshold=110).sizes["echo"]
    with pytest.raises(InputError, match="not both"):
        detect(ping, threshold=30, pfa=0.1)


def mean_of_eight(x):
    sums = np.cumsum(x, axis=-1)
    return np.pad(sums[:, 8:] - sums[:, :-8], ((0, 0), (4, 4))) / 8


@pytest.mark.parametrize("detector", ["matched_filter", mean_of_eight])
@pytest.mark.parametrize("scene", ["k 1", "k 2 + texture 10"])
def test_other_detectors_keep_the_requested_pfa(detector, scene):
    assert 0.02 < alarm_share(draw(scene, 400, 1000), pfa=0.1, detector=detector) < 0.2
