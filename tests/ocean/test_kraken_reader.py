import random
import re

import numpy as np
import pytest

from pingfield.errors import InputError
from pingfield.io.formats.kraken import read_kraken
from pingfield.ocean import solve_modes

PLAIN = """\
'A bay'
100.0
2
'CVW'
0 0.0 50.0
0.0 1500.0 0.0 1.0 0.0 0.0
20.0 1490.0 0.0 1.0 0.0 0.0
50.0 1490.0 0.0 1.0 0.0 0.0
0 0.0 60.0
50.0 1600.0 0.0 1.5 0.2 0.0
60.0 1650.0 0.0 1.5 0.2 0.0
'A' 0.0
60.0 1800.0 0.0 2.0 0.2 0.0
1400.0 1800.0
10.0
1
25.0
3
10.0 20.0 30.0
"""

TERSE = """\
'A bay',\t! TITLE
1.0D2  FREQ (Hz)

2,
! The options follow.
"CVW   "
500, 0, 50
0 /
20, 1490/ ! it's colder here
50 /
0,,60
50 1.6e3 , , 1.5 .2
60 +1650. /
A /
60 1800 0 2 /
1400 1800 ! m/s
10
1
25 /
3
10 30 /
Notes may follow.
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "a.env").write_bytes(text.encode())
        return read_kraken(tmp_path / "a.env")

    return read


def test_a_plain_file(read):
    case = read(PLAIN)
    assert (case.frequencies_hz, case.receiver_depths_m) == ((100,), (10, 20, 30))
    np.testing.assert_allclose(case.environment.sound_speed_m_s([10, 55, 70]), [1495, 1625, 1800])
    np.testing.assert_allclose(case.environment.density_g_cm3([10, 55, 70]), [1, 1.5, 2])


@pytest.mark.parametrize(
    "text",
    [
        TERSE,
        "\ufeff" + TERSE.replace("\n", "\r\n") + "\x1a",
        PLAIN.replace("0.0 0.0\n", "2*0.0\n").replace("10.0 20.0 30.0", "10.0\n20.0\n30.0"),
        PLAIN.lower().replace("a bay", "A bay"),
        PLAIN.replace("2\n'CVW'\n0 0.0 50.0", "3\n'CVW'\n0 0 20").replace(
            "50.0 1490", "0 0 50\n20 /\n50.0 1490"
        ),
    ],
    ids=["terse", "windows", "repeats", "lower case", "water in two media"],
)
def test_other_spellings_give_the_same_case(read, text):
    assert read(text) == read(PLAIN)


def uniform(unit, value, law=""):
    return (
        f"''\n300\n1\n'CV{unit}  B'\n0 0 40 {law}\n0 1500 0 1 {value} /\n40 /\n'R' 0 {law}\n"
        "0 1e9\n0\n1\n5\n1\n5\n3\n150 600 /\n"
    )


@pytest.mark.parametrize(
    ("unit", "value", "law", "nepers_per_m"),
    [
        ("N", 1e-4, "", lambda f: 1e-4),
        ("M", 1e-3, "", lambda f: 1e-3 / 8.6858896),
        ("m", 1e-3, "2 400", lambda f: 1e-3 / 8.6858896 * f * min(f, 400) / 300**2),
        ("m", 1e-3, "2 200", lambda f: 1e-3 / 8.6858896 * f * min(f, 200) / 300**2),
        ("F", 0.01, "", lambda f: 0.01 * f / 8685.8896),
        ("W", 0.01, "", lambda f: 0.01 * f / 1500 / 8.6858896),
        ("Q", 2000, "", lambda f: np.pi * f / 1500 / 2000),
        ("Q", 0, "", lambda f: 0),
        ("L", 1e-4, "", lambda f: 1e-4 * 2 * np.pi * f / 1500),
    ],
)
def test_each_attenuation_unit_at_each_frequency(read, unit, value, law, nepers_per_m):
    case = read(uniform(unit, value, law))
    assert case.frequencies_hz == (150, 375, 600)
    for f in case.frequencies_hz:
        k = np.sqrt(solve_modes(case.environment, f).k_per_m[0] ** 2 + (np.pi / 80) ** 2)
        assert -k.imag == pytest.approx(nepers_per_m(f), rel=1e-6, abs=1e-13)


def test_a_density_gradient_is_ignored_as_in_kraken_and_noted(read):
    case = read(PLAIN.replace("1650.0 0.0 1.5", "1650.0 0.0 1.7"))
    assert case.environment == read(PLAIN).environment
    assert "density varies in the medium at line 9" in case.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("'A' 0.0", "'A~' 0.0", "bathymetry file is not used; the bottom is flat at 60 m"),
        ("'CVW'", "'CVW *'", "altimetry file is not used"),
        ("30.0\n", "30.0\n501\n0 10 /\n", "from line 20 on are not used"),
    ],
)
def test_what_kraken_ignores_is_noted(read, old, new, note):
    case = read(PLAIN.replace(old, new))
    assert case.environment == read(PLAIN).environment
    assert note in case.notes[0]


BELLHOP = """\
'Rays'
300
1
'CVW'
51 0.5 50
10 1500 /
50 /
'R' 0
1 ! NSD
25 /
3
20 40 /
101
0 5 /
'CG'
0
-20 20 /
0 55 5.1
"""


def test_a_bellhop_file_whose_surface_is_at_its_first_depth(read):
    case = read(BELLHOP)
    assert (case.source_depths_m, case.receiver_depths_m) == ((15,), (10, 20, 30))
    assert re.search("BELLHOP.*roughness.*surface is at the first depth, 10 m", str(case.notes))
    k = solve_modes(case.environment, 300).k_per_m[0]
    assert k == pytest.approx(np.sqrt((2 * np.pi / 5) ** 2 - (np.pi / 80) ** 2))
    with pytest.raises(
        InputError, match=r"line 9: expected the two phase.*line 15: expected the run"
    ):
        read(BELLHOP.replace("'CG'", "1"))


def test_a_bellhop3d_file_is_refused_by_name(read):
    sources = BELLHOP.replace("1 ! NSD", "2\n0 5 /\n1\n0.0 /\n1")
    with pytest.raises(InputError, match="line 21: this is a BELLHOP3D run"):
        read(sources.replace("'CG'", "37\n0 360 /\n'CG   3'"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1600.0 0.0", "1600.0 90", "line 10: an elastic layer"),
        ("0 0.0 60.0", "0 0.5 60.0", "line 9: interface roughness"),
        ("'A' 0.0", "'F' 0.0", "line 12: a table of reflection coefficients"),
        ("'CVW'", "'CAW'", "line 4: a half-space above the surface"),
        ("'CVW'", "'CVWB'", "line 4: biological attenuation"),
        ("'CVW'", "'HVW'", "line 4: BELLHOP3D"),
        ("'CVW'", "'CVWF'\n12 34 80 30", "line 5: ph"),
        ("'CVW'", "'CV'", "line 4: unknown attenuation unit"),
        ("30.0\n", "30.0\n" + PLAIN, "line 23: several profiles"),
        ("100.0", "100,5", "line 2: write the frequency with a decimal point"),
        ("50.0 1600.0", "51.0 1600.0", "line 10: this medium must start at 50 m"),
        ("1\n25.0", "1 25.0 /", "line 16: put the source depths on the line under"),
        ("20.0 1490.0", "55.0 1490.0", "line 7: depths must rise"),
        ("20.0 1490.0", "20.0 nan", "line 7: expected a row"),
        ("0.0 2.0 0.2", "0.0 2000 0.2", "line 13: density_g_cm3"),
        ("1400.0 1800.0", "1", "line 14: expected the two phase-speed limits"),
        ("3\n10.0", "999999999\n10.0", "line 18: the number of receiver depths must be"),
        ("10.0 20.0 30.0", "", "ends after line 18, before all 3 receiver depths"),
    ],
)
def test_refusals_name_the_cause_and_the_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(PLAIN.replace(old, new))


def test_fuzzed_files_give_a_clear_error_or_solve(read):
    rng, solved = random.Random(0), 0
    words = [
        "",
        "/",
        ",",
        "'",
        "!",
        "\n",
        "0",
        "-1",
        "3",
        "1e-9",
        "1e308",
        "1e999",
        "nan",
        "9999999*",
    ]
    words += ["2*7", "400", "1700", "'SRQT'", "'NVm'", "'PVL  B'", "'V'", "\x00", "٣", "1_0", "1e"]
    for _ in range(3000):
        parts = re.split(r"(\s+)", rng.choice([PLAIN, TERSE, uniform("m", 1e-3, "2 400")]))
        for _ in range(rng.randint(1, 3)):
            parts[rng.randrange(len(parts))] = rng.choice(rng.choice([words, parts]))
        try:
            case = read("".join(parts))
            k = solve_modes(case.environment, min(*case.frequencies_hz, 100)).k_per_m
        except InputError as error:
            problem = str(error)
            assert re.search(r"a\.env.* lines? \d|at \S+ Hz", problem)
        else:
            solved += 1
            assert np.all((k.real > 0) & (k.imag <= 0))
    assert solved > 100


def test_fuzzed_layout_changes_nothing(read):
    rng, expected = random.Random(1), read(PLAIN)
    title, rest = PLAIN.split("\n", 1)

    def respell(number):
        value = float(number[0])
        return rng.choice([f"{value:g}", f"{value:+.3f}", f"{value:.4E}".replace("E", "D")])

    for _ in range(200):
        text = re.sub(r"\d+\.\d+", respell, rest)
        text = re.sub(" ", lambda _: rng.choice([" ", "\t", ", ", " , "]), text)
        text = re.sub("\n", lambda _: rng.choice(["\n", " /\r\n", "\t! 1 2\n\n ", ",\n"]), text)
        assert read(f"{title}\n{text}") == expected
