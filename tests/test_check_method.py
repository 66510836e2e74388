import pytest

import pingfield
from pingfield.errors import InputError
from pingfield.runtime.resources import ROOT


@pytest.mark.parametrize("name", ["m_of_n", "white_noise_constraint"])
def test_the_examples_keep_the_contract_in_under_60_lines(name):
    path = ROOT / "examples" / f"{name}.py"
    assert pingfield.check_method(f"{path}:{name}") is None
    assert len(path.read_text("utf-8").splitlines()) < 60


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda x, unused=1: x[0], "detector <lambda> must return an array in the shape"),
        (lambda data, replicas: 0.5, "processor <lambda>"),
        (lambda a, b, c: a, "needs 3 arguments"),
    ],
)
def test_a_broken_rule_is_named(method, message):
    with pytest.raises(InputError, match=message):
        pingfield.check_method(method)
