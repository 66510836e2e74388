"""The solver and the `.env` reader together, against other programs' results."""

import numpy as np
import pandas as pd
import pytest

from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.io.formats.kraken import read_kraken
from pingfield.ocean import pressure, solve_modes

CASES = {
    "elastic": [650],
    "munk": [50],
    "pekeris": [50, 250],
    "shelf": [50, 175, 375, 600],
    "swellex": [49, 148, 388],
}


@pytest.mark.parametrize("name", [f"{site}_{f}Hz" for site in CASES for f in CASES[site]])
def test_count_wavenumbers_and_field(reference, name):
    folder = reference / "modes"
    case = read_kraken(folder / f"{name}.env")
    modes = solve_modes(case.environment, *case.frequencies_hz)
    expected = pd.read_csv(folder / f"{name}.modes.csv")
    assert len(modes) == len(expected)
    assert abs(modes.k_per_m - expected.k_real - 1j * expected.k_imag).max() < 1e-9

    table = pd.read_csv(folder / f"{name}.field.csv").sort_values(["range_m", "depth_m"])
    grid = table.depth_m.unique(), table.range_m.unique(), table.source_depth_m.unique()
    field = table.p_real + 1j * table.p_imag
    assert np.linalg.norm(pressure(modes, *grid).ravel() - field) < 1e-7 * np.linalg.norm(field)


@pytest.mark.parametrize(
    "name", ["MunkK", "MunkK1510", "aetK_TL", "atten", "calibK", "pekeris", "scholte"]
)
def test_leading_modes_of_users_files(shared, name):
    folder = shared / "reference/kraken-files"
    case = read_kraken(folder / f"{name}.env")
    expected = pd.read_csv(folder / "leading-modes.csv").query(f"file == '{name}.env'")
    k = solve_modes(case.environment, *case.frequencies_hz).k_per_m[: len(expected)]
    tolerance = 5e-5 if name == "aetK_TL" else 1e-5
    assert abs(k - expected.k_real - 1j * expected.k_imag).max() < tolerance


@pytest.mark.parametrize(
    ("name", "frequencies_hz"), [("Iso", (200, 400, 800)), ("MunkK_broadband", (50, 500))]
)
def test_broadband_files_solve(shared, name, frequencies_hz):
    case = read_kraken(shared / f"reference/kraken-files/{name}.env")
    assert case.frequencies_hz == frequencies_hz
    per_hz = [len(solve_modes(case.environment, f)) / f for f in frequencies_hz]
    assert per_hz == pytest.approx([per_hz[-1]] * len(per_hz), rel=0.03)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ice", "line 6: an elastic layer"),
        ("kuperb", "line 8: interface roughness"),
        ("neggradK_brc", "line 8: a table of reflection coefficients"),
    ],
)
def test_physics_that_is_lacking_is_refused(shared, name, message):
    with pytest.raises(InputError, match=message):
        read_kraken(shared / f"reference/kraken-files/{name}.env")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("hudson_canyon", "modes/shelf_375Hz.env"),
        ("page_site", "modes/elastic_650Hz.env"),
        ("pekeris", "modes/pekeris_250Hz.env"),
        ("elba", "measured/elba.env"),
    ],
)
def test_shipped_environments_match_their_files(request, name, file):
    folder = request.getfixturevalue("shared" if name == "elba" else "reference")
    shipped, read = (solve_modes(read_environment(x), 300) for x in (name, folder / file))
    np.testing.assert_allclose(shipped.k_per_m, read.k_per_m, rtol=0, atol=1e-10)
