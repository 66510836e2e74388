import pytest

from pingfield.errors import InputError
from pingfield.io.files import read_yaml

BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[000, 010, 020, 075, 090, -010]", [0, 10, 20, 75, 90, -10]),
        ("8:12", "8:12"),
        ("[1e-4, 1E3, .5, 1.e2]", [1e-4, 1000, 0.5, 100]),
        ("[no, false, 1993-10-26]", ["no", False, "1993-10-26"]),
        ("[&x {b: 1, c: 1}, {<<: *x, c: 2}]", [{"b": 1, "c": 1}, {"b": 1, "c": 2}]),
    ],
)
def test_values_are_those_of_yaml_1_2(tmp_path, text, value):
    (tmp_path / "a.yaml").write_text(f"a: {text}\n")
    assert read_yaml(tmp_path / "a.yaml") == {"a": value}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &x {b: 1}\nc:\n  <<: *x\n  d: 1\n  d: 2\n", "line 5: 'd' is given twice"),
        ("a: 1\nb: &x [1, *x]\n", r"line 2: the alias \*x is used inside its own"),
        ("&x {<<: *x}", "its own definition"),
        (BOMB, "aliases expand to more than"),
        ("a: " + "[" * 600, "nested too deeply"),
        ("[a]: 1", "a key must be a name"),
        ("a: !!bool maybe", "not YAML"),
    ],
    ids=lambda text: text[:20],
)
def test_what_could_mislead_or_never_end_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "a.yaml")


def test_no_break_spaces_are_spaces(tmp_path):
    (tmp_path / "a.yaml").write_text("a:\n\xa0\xa0b:\xa01\n", "utf-8")
    assert read_yaml(tmp_path / "a.yaml") == {"a": {"b": 1}}
