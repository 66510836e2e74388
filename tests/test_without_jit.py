"""With NUMBA_DISABLE_JIT=1, as under a debugger, the kernels run as Python and agree."""

import json
import os

import numpy as np
import pandas as pd
import pytest

import pingfield

ENVIRON = os.environ | {"NUMBA_DISABLE_JIT": "1"}


def test_the_mode_solver(command, reference):
    done = command("modes", reference / "modes/pekeris_50Hz.env", "--json", env=ENVIRON)
    assert (done.returncode, done.stderr) == (0, "")
    found = pd.DataFrame(json.loads(done.stdout))
    expected = pd.read_csv(reference / "modes/pekeris_50Hz.modes.csv")
    np.testing.assert_allclose(
        found[["k_real", "k_imag"]], expected[["k_real", "k_imag"]], rtol=0, atol=1e-9
    )


def test_the_page_test_whose_state_is_in_records(command, tmp_path):
    samples = np.random.default_rng(0).normal(size=(1500, 2)) @ [1, 1j]
    samples[700:703] += 12
    np.savez(path := tmp_path / "ping.npz", x=samples, fs=500)
    done = command("detect", path, "--json", env=ENVIRON)
    (echo,) = json.loads(done.stdout)
    assert echo["start_s"] == pytest.approx(1.4)
    assert echo["peak_snr_db"] == pytest.approx(pingfield.detect(path).peak_snr_db.item())
