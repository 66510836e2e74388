import json
import subprocess
import sys

import pytest

import pingfield
from pingfield.active.markov import chain
from pingfield.errors import InputError


def test_a_hopeless_accuracy_is_refused_before_the_finest_levels():
    asked = []
    with pytest.raises(InputError, match="accuracy"):
        chain.extrapolate(lambda levels: asked.append(levels) or 1 / levels**0.5 + 0.01, 1e-4)
    assert max(asked) < chain.LEVELS[-1]


def test_command_gives_the_reference_threshold(command):
    done = command("design", "--pfa", "1e-3", "--samples", "1e4", "--bias", "Dyson", "--json")
    [record] = json.loads(done.stdout)
    assert list(record) == ["bias", "threshold", "pfa", "mean_run_length"]
    assert record["bias"] == pytest.approx(12)
    assert record["threshold"] == pytest.approx(20.28095366, rel=1e-5)


def test_command_gives_the_pfa_of_a_threshold(command):
    done = command("design", "--threshold", 20, "--samples", 1000, "--bias", 3, "--json")
    [record] = json.loads(done.stdout)
    assert record["pfa"] == pytest.approx(0.235458530748, rel=1e-4)
    assert record["mean_run_length"] == pytest.approx(3707.15647734, rel=1e-4)


def test_command_refuses_in_one_line(command):
    done = command("design", "--pfa", 2, "--samples", 1000)
    assert done.returncode
    assert done.stderr.startswith("error: --pfa: must be from 1e-20 to 0.999 (got 2.0)")


def test_the_usual_case_imports_no_heavy_library():
    script = (
        "import sys, pingfield; pingfield.design(pfa=1e-3, samples=1000, as_dict=True);"
        "assert not {'scipy', 'numba', 'xarray'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_echo_adds_pd_and_the_end_threshold():
    result = pingfield.design(pfa=1e-3, samples=10_000, duration=5, snr_db=6, false_ending=0.01)
    assert float(result.pd) == pytest.approx(0.3386505228, rel=1e-4)
    assert result.end_threshold > 0
    assert result.mean_run_length.units == "samples"


def test_the_papers_threshold_gives_too_many_alarms_behind_a_normalizer():
    """Plain simulation of cell averaging over 50 cells gives about 0.1 where 0.01 is asked."""
    normalizer = {"kind": "cell_averaging", "window": 25}
    ideal = float(pingfield.design(pfa=0.01, samples=10_000).threshold)
    delivered = pingfield.design(threshold=ideal, samples=10_000, normalizer=normalizer).pfa
    assert float(delivered) == pytest.approx(0.1, rel=0.2)
    assert pingfield.design(pfa=0.01, samples=10_000, normalizer=normalizer).threshold > ideal + 4


def test_behind_a_wide_normalizer_the_simulated_echo_is_the_chains():
    echo = {"threshold": 25, "samples": 3000, "duration": 5, "snr_db": 6, "false_ending": 0.05}
    known = pingfield.design(**echo)
    simulated = pingfield.design(**echo, normalizer="cell_averaging", window=300)
    assert float(simulated.pd) == pytest.approx(float(known.pd), abs=0.02)
    assert float(simulated.end_threshold) == pytest.approx(float(known.end_threshold), rel=0.08)


def test_an_echo_that_fills_the_window_hides_itself():
    """Plain simulation finds 2% of these echoes. With the background known it would be 70%."""
    result = pingfield.design(pfa=1e-3, samples=10_000, window=50, duration=50, snr_db=3)
    assert float(result.pd) == pytest.approx(0.018, abs=0.008)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pfa": None}, "either pfa or threshold"),
        ({"threshold": 20}, "either pfa or threshold"),
        ({"pfa": None, "threshold": float("nan")}, "threshold: .* finite"),
        ({"bias": 4, "design_snr_db": 10}, "for bias, or design_snr_db"),
        ({"bias": 1.5}, "above 2"),
        ({"bias": "dyson", "design_snr_db": 20}, "bias alone"),
        ({"log_likelihood": True, "normalizer": {}}, "neither"),
        ({"normalizer": {"windw": 5}}, "did you mean 'window'"),
        ({"snr_db": 5}, "duration"),
        ({"bias": 4, "duration": 5}, "needs snr_db"),
        ({"duration": 0}, "duration: must be from 1"),
        ({"duration": 2.5}, "duration: .* integer"),
        ({"pfa": [0.1, 0.01]}, "pfa: .* valid number"),
        ({"design_snr_db": 99}, "design_snr_db: must"),
        ({"design_snr_db": -6, "window": 50}, "outlast the window"),
        ({"window": 50, "duration": 5, "false_ending": 1e-6}, "false_ending of 0.001"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        pingfield.design(**{"pfa": 1e-3, "samples": 1000} | options)
