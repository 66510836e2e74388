from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

import pingfield
from pingfield.inference.model.joint import Fit, Joint, System
from pingfield.inference.model.windows import spans
from pingfield.inference.propagation.forward import ForwardModel, mismatch
from pingfield.inference.search.grids import Cells
from pingfield.inference.search.lattice import CELL_ERROR, Lattice
from pingfield.inference.tracking import doppler
from pingfield.inference.tracking.movement import snapshots_move, sound_moves
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.tracking.spectra import Sound
from pingfield.inference.unknowns import Phones
from pingfield.mfp.simulation import complex_normal
from pingfield.mfp.tow import Course


@pytest.fixture(scope="module")
def model(site):
    plan = TrackPlan(ranges_m=(800, 3000, 20), depths_m=(1, 72, 1), exact_environment=True)
    return ForwardModel(plan.unknowns(site.ocean, Phones.at(site.phones_m)), site.tones_hz)


def streamed(samples, window_s=10):
    starts_s = window_s * np.arange(len(samples) // (500 * window_s))
    return Sound(lambda first, last: samples[first:last].T, 500, 12, starts_s, window_s)


def path_of(course, time_s):
    range_m, depth_m = course.at(time_s)
    return np.c_[range_m, course.at(time_s + 0.5)[0] - course.at(time_s - 0.5)[0], depth_m]


def above_noise(model, samples, course):
    """The mean SNR of a snapshot along a course, as the tracker measures it."""
    windows = doppler.listen(streamed(samples), model.frequencies_hz, spans(model), 10).windows
    joint = Joint(model, windows, np.ones(len(windows)), 0, 10)
    matched = joint.matched(Fit(path_of(course, windows.time_s), model.centre))
    return (matched / windows.snapshots - (1 - windows.taken)).mean()


@given(st.integers(0, 2**32), st.integers(1, 4))
def test_the_smoother_of_doppler_shifts_sums_over_all_paths(seed, count):
    rng = np.random.default_rng(seed)
    fits, moves = rng.normal(0, 2, (count, 3)), rng.dirichlet(np.ones(3), 3)
    expected = np.zeros_like(fits)
    for path in map(np.array, product(range(3), repeat=count)):
        steps = np.arange(count), path
        expected[steps] += np.exp(fits[steps].sum()) * moves[path[:-1], path[1:]].prod()
    assert doppler.smoothed_states(fits, moves) == pytest.approx(expected / expected[0].sum())


def test_each_tone_is_followed_even_if_it_is_mistuned(site, model):
    sent_hz = np.array([94, 148.4, 201])
    sound = streamed(site.sound(tones_hz=sent_hz, snr_db=15, ship=site.ship))
    heard = doppler.listen(sound, model.frequencies_hz, spans(model), 10)
    true_hz = np.outer(1 - path_of(site.course, sound.time_s)[:, 1] / 1520, sent_hz)
    assert np.ptp(true_hz[:, 2]) > 0.35
    assert np.sqrt(((heard.frequency_hz - true_hz) ** 2).mean(0)).max() < 0.12


def test_a_loud_ship_does_not_pass_for_tones(site, model, monkeypatch):
    samples = site.sound(snr_db=0, silent_s=(0, 999), ship=site.ship, ship_db=25)
    assert abs(above_noise(model, samples, site.ship)) < 0.35
    monkeypatch.setattr(doppler, "HUMP", 1e-9)
    assert above_noise(model, samples, site.ship) > 0.7


def test_an_unnamed_line_beside_a_tone_does_not_whiten_it_away(site, model):
    alone = above_noise(model, site.sound(snr_db=20), site.course)
    crowded = site.sound(snr_db=20, tones_hz=[94, 97, 148, 151, 201, 204])
    assert above_noise(model, crowded, site.course) > 0.7 * alone


def test_moving_replicas_hold_each_modes_delay(site, model):
    course = Course(np.array([0, 20]), np.array([2800, 3000]), np.full(2, 30))
    samples = site.sound(course, snr_db=60)[4750:5250] * np.hanning(500)[:, None]
    heard = np.exp(-2j * np.pi * 201 * (1 - 10 / 1520) * np.arange(500) / 500) @ samples
    points = np.tile(np.r_[2900, 30, model.centre[2:]], (2, 1))
    fields = model.patterns(points, rates_m_s=np.array([10.0, 0]))[-1]
    moving, still = mismatch(fields.astype(complex), heard)
    assert moving < still / 4


def test_the_lattice_and_the_joint_fit_have_one_likelihood(site, model):
    windows = doppler.listen(
        streamed(site.sound()[:15_000]), model.frequencies_hz, spans(model), 10
    ).windows
    lattice = Lattice(model, Cells.of(model), (1, 1), 10, 10)
    path = np.tile([lattice.ranges_m[20], 0, lattice.depths_m[4]], (3, 1))
    matched = Joint(model, windows, np.ones(3), 0, 10).matched(Fit(path, model.centre))
    gains, tolls = windows.weights(CELL_ERROR)
    surfaces = lattice.surfaces(windows, model.centre)
    assert surfaces[:, 20, 4] == pytest.approx((gains * matched).sum(1) - tolls, abs=0.3)


def test_the_smoother_carries_a_fix_both_ways_but_no_faster_than_the_top_speed(model):
    lattice = Lattice(model, Cells.of(model), (2, 2), 10, 3)
    surfaces = np.zeros((11, *lattice.prior.shape), np.float32)
    surfaces[5, 60, 6] = 40
    smoothed = lattice.smooth(surfaces.copy())
    apart_m = abs(lattice.ranges_m - lattice.ranges_m[60])
    for window in 0, 10:
        assert smoothed.places[window, apart_m < 250].sum() > 0.95
        assert smoothed.places[window, apart_m < 20].sum() < 0.5
    assert smoothed.evidence == pytest.approx(lattice.evidence(surfaces))
    assert lattice.evidence(0 * surfaces) == pytest.approx(0, abs=0.02)


def test_smoothing_in_stretches_changes_nothing(model, monkeypatch):
    lattice = Lattice(model, Cells.of(model), (1, 1), 10, 10, (1000, 2000))
    surfaces = np.random.default_rng(0).normal(-1, 3, (11, *lattice.prior.shape)).astype("f")
    whole = lattice.smooth(surfaces.copy())
    monkeypatch.setattr("pingfield.inference.search.lattice.KEPT_VALUES", 1)
    for name, values in vars(lattice.smooth(surfaces.copy())).items():
        assert values == pytest.approx(getattr(whole, name))
    # The chance of sounding is the slope of the evidence, as one window's likelihood is raised.
    surfaces[4] += 0.01
    slope = (lattice.evidence(surfaces) - whole.evidence) / 0.01
    assert slope == pytest.approx(whole.present[4], abs=0.01)


def test_newtons_banded_equations_are_the_dense_ones(site, model):
    heard = doppler.listen(streamed(site.sound()[:20_000]), model.frequencies_hz, spans(model), 10)
    joint = Joint(model, heard.windows, np.ones(4), 0, 10)
    fit = Fit(path_of(site.course, heard.windows.time_s), model.centre, np.zeros(24), np.ones(24))
    system = System(joint, fit, found := joint.derivatives(fit), turns=0)
    links = np.transpose([joint.changes(x).ravel() for x in np.eye(12).reshape(12, 4, 3)])
    matrix = links.T @ links + block_diag(*found.own[..., :3])
    slope = found.slopes.sum(1)[:, :3].ravel() - links.T @ links @ fit.path.ravel()
    assert system.step.ravel() == pytest.approx(np.linalg.solve(matrix, slope), abs=0.01)
    scatter = system.scatter(20_000, np.random.default_rng(0)).reshape(-1, 12)
    assert scatter.var(0) == pytest.approx(np.linalg.inv(matrix).diagonal(), rel=0.05)
    # The slope of a phone's gain is that of the posterior itself.
    up, down = (joint.moved(fit, 0, x * np.eye(24)[5]) for x in (0.02, -0.02))
    slope = (joint.height(up) - joint.height(down)) / 0.04
    assert found.slopes.sum((0, 1))[3 + 5] == pytest.approx(slope, rel=0.05, abs=0.2)


def test_the_differences_have_converged_along_the_ridge_of_range_and_ocean(site):
    """A slow source, for which the ridge is the least curved."""
    plan = TrackPlan(ranges_m=(800, 3000, 20), depths_m=(1, 72, 1))
    model = ForwardModel(plan.unknowns(site.ocean, Phones.at(site.phones_m)), site.tones_hz)
    course = Course.passing(40, 0, 2500, 0, 30)
    sound = streamed(site.sound(course, snr_db=40))
    windows = doppler.listen(sound, model.frequencies_hz, spans(model), 10).windows
    joint, variances = Joint(model, windows, np.ones(4), 0, 10), []
    fit = Fit(path_of(course, windows.time_s), model.centre)
    for steps in model.steps, model.steps / 3:
        model.steps = steps
        system = System(joint, fit, joint.derivatives(fit))
        range_m = system.follows[:, 0].mean(0)
        variances += [range_m @ np.linalg.solve(system.curvature + joint.pull(fit)[1], range_m)]
    assert variances[0] == pytest.approx(variances[1], rel=0.1)


def test_without_tones_the_lines_are_listed_even_under_a_ship(site):
    lines = pingfield.track(site.sound(snr_db=18, ship=site.ship), sample_rate_hz=500)
    assert lines.frequency_hz.to_numpy() == pytest.approx(site.tones_hz, abs=0.4)
    assert "tones_hz" in lines.notes
    nothing = site.sound(snr_db=18, silent_s=(0, 999), ship=site.ship)
    assert pingfield.track(nothing, sample_rate_hz=500).sizes["line"] == 0


@pytest.mark.parametrize(
    ("speed_m_s", "silent_s", "moves"),
    [(5, (0, 0), True), (0, (0, 0), False), (0, (30, 80), False)],
)
def test_only_a_source_that_moves_is_said_to(site, speed_m_s, silent_s, moves):
    course = Course.passing(120, speed_m_s, 1200, -200, 30)
    samples = site.sound(course, snr_db=15, silent_s=silent_s, ship=site.ship)
    assert sound_moves(streamed(samples, 5), np.array(site.tones_hz)) == moves


def test_snapshots_show_movement_too(model):
    noise = complex_normal(np.random.default_rng(0), (3, 64, 12))
    for span_m, moves in (0, False), (800, True):
        fields = model.fields(np.c_[1500 + np.linspace(0, span_m, 64), np.full(64, 30)])
        assert snapshots_move(2 * fields / abs(fields).mean() + noise) == moves
