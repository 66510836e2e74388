from pathlib import Path

import numpy as np
import pytest

from pingfield.errors import InputError
from pingfield.io.array_data import read_array_data
from pingfield.io.formats.saga import read_saga

FREQUENCIES, DEPTHS = [100.5, 250.0], [30.0, 20.5, 10.0]
VECTORS = np.array([[1 + 2j, -0.5j, 3], [2, 1 - 1j, 0.25j]])
MATRICES = VECTORS[:, :, None] * VECTORS[:, None].conj()


def text(title="Trial 7, run B"):
    lines = []
    for frequency, matrix in zip(FREQUENCIES, MATRICES, strict=True):
        lines += [title, f"  {frequency}  -28.7 dB", "  3", *(f"  {depth}" for depth in DEPTHS)]
        lines += [
            f" {row + 1} {column + 1} ({value.real:.7E},{value.imag:.7E})"
            for (row, column), value in np.ndenumerate(matrix)
        ]
    return "\n".join(lines) + "\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "cov.in"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        text(),
        text(""),
        text("1993 workshop"),
        text().replace("  3\n", "  3   2\n"),
        text("Two lines\nof title"),
        text().replace("\n", "\r\n") + "\x1a junk",
        text().replace("\n", "\n\n! a comment\n"),
        text().replace("E", "D").replace(" ", "\t"),
        text().replace("30.0\n  20.5\n", "30.0, 20.5"),
        "\ufeff" + text().lower().rstrip(),
    ],
)
def test_ways_of_writing_one_file(saved, content):
    found = read_saga(saved(content))
    assert found["frequency_hz"].tolist() == FREQUENCIES
    assert found["depth_m"].tolist() == DEPTHS
    np.testing.assert_array_equal(found["covariance"], MATRICES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file ends"),
        (text()[:-9], "line 30: expected 9 lines"),
        (text().replace("100.5", "100,5"), "line 2: expected a title and then a frequency"),
        (text().replace("20.5", "20,5"), "line 6: expected 9 lines"),
        (text().replace(" 1 2 (", " 1 1 ("), "line 8: row 1, column 1 is given twice"),
        (text().replace(" 1 2 (", " 0 2 ("), "line 8: expected a row and a column from 1 to 3"),
        (text().replace("20.5", "21.5", 1), "depths differ"),
        (text().replace("  3\n", "  999999\n"), "line 3: expected the number of phones"),
        (text().replace("E+00", "E+999"), "too large"),
        (text().encode("utf-16"), "not UTF-8"),
    ],
)
def test_errors_name_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_saga(saved(content))


def test_fuzzed_structure_is_refused_or_read_right(saved):
    """Dropping, repeating, swapping or cutting lines must never change a value silently."""
    rng, outcomes = np.random.default_rng(1), set()
    for _ in range(800):
        lines = text().splitlines()
        a, b = rng.integers(len(lines), size=2)
        match rng.integers(5):
            case 0:
                del lines[a]
            case 1:
                lines.insert(a, lines[b])
            case 2:
                lines[a], lines[b] = lines[b], lines[a]
            case 3:
                lines = lines[:a]
            case 4:
                lines.insert(a, rng.choice(["", "!", "words", "(", "nan", "1 1 (1,"]))
        try:
            found = read_array_data(saved("\n".join(lines)))
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert found.depth_m.tolist() == DEPTHS or found.observation.tones == 1
        for frequency, vectors in zip(found.frequency_hz, found.observation.vectors, strict=True):
            assert frequency in FREQUENCIES
            assert any(np.allclose(vectors.T @ vectors.conj(), matrix) for matrix in MATRICES)
    assert outcomes == {"read", "refused"}


def test_fuzzed_bytes_give_an_error_or_finite_data(saved):
    rng, read = np.random.default_rng(2), 0
    for _ in range(800):
        content = bytearray(text().encode())
        for place in rng.integers(len(content) - 4, size=rng.integers(1, 4)):
            byte = rng.choice([rng.integers(256), *b"0123456789.,-+E() \n!"])
            content[place : place + rng.integers(2)] = bytes([byte])
        try:
            found = read_array_data(saved(bytes(content)))
        except InputError as error:
            assert "cov.in" in str(error)  # noqa: PT017
        else:
            read += 1
            assert np.isfinite(found.observation.energy).all()
    assert read > 25


def test_elba_has_three_matrices_of_rank_one(shared):
    found = read_saga(shared / "measured/elbard.in")
    assert found["frequency_hz"].tolist() == [164.7949, 169.9219, 175.0488]
    np.testing.assert_allclose(found["depth_m"], 111.7 - 2 * np.arange(48))
    assert found["covariance"][0, 0, 1] == 1.7597134e-03 - 4.6379366e-05j
    values = np.linalg.eigvalsh(found["covariance"])
    assert (values[:, -2] < 1e-5 * values[:, -1]).all()


def vectors_text(line, between="Trial 7"):
    lines = ["! File format: Hydrophone vectors", "Trial 7"]
    for frequency, vector in zip(FREQUENCIES, VECTORS, strict=True):
        lines += [f"{frequency} 2 1", "3", *map(str, DEPTHS)]
        lines += [line.format(n, v.real, v.imag, abs(v)) for n, v in enumerate(vector, 1)]
        lines.append(between)
    return "\n".join(lines)


@pytest.mark.parametrize(
    "content",
    [
        vectors_text("   {}   ({:.8E},{:.8E})   {:.8f}", ""),
        vectors_text("{} ({:g}, {:g}), {:g}", "Next set of data"),
    ],
)
def test_pressure_vectors_as_fortran_and_matlab_write_them(saved, content):
    found = read_array_data(saved(content))
    assert found.frequency_hz.tolist() == FREQUENCIES
    np.testing.assert_array_equal(found.observation.vectors[:, 0], VECTORS)


def test_one_snapshot_of_one_tone():
    found = read_array_data(Path(__file__).parents[1] / "io/cases/saga_vectors.in")
    assert (found.frequency_hz.tolist(), found.depth_m.tolist()) == ([150], [10, 20, 30])
    assert found.observation.vectors.tolist() == [[[1, 0.5 + 0.5j, -1j]]]
