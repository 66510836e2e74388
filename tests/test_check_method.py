import numpy as np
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


def sixteen_phones(data, replicas, power=1):
    weighted = data.vectors * np.ones(16)
    return replicas.on_grid(replicas.power(weighted).sum(-2) ** power)


def test_a_processor_is_checked_at_its_studys_sizes(tmp_path):
    with pytest.raises(InputError, match=r"24 phones.*test_check_method.py, line \d+: ValueError"):
        pingfield.check_method(sixteen_phones)
    pingfield.check_method(sixteen_phones, phone_depths_m=np.linspace(5, 70, 16))
    (tmp_path / "study.yaml").write_text("mfp_comparison:\n  phone_depths_m: 10:70:4\n")
    pingfield.check_method(sixteen_phones, tmp_path / "study.yaml")
    with pytest.raises(InputError, match="loud source"):
        pingfield.check_method({"method": sixteen_phones, "power": -1}, tmp_path / "study.yaml")


class Scaled:
    def fit(self, x, is_echo):
        self.scale = x[is_echo].mean() - x[~is_echo].mean()

    def __call__(self, x):
        return self.scale * x


class Signed:
    def __init__(self, sign):
        self.sign = sign

    def fit(self, data, replicas, positions_m):
        self.scale = self.sign * len(positions_m)

    def __call__(self, data, replicas):
        return self.scale * replicas.on_grid(replicas.power(data.vectors).sum(-2))


def test_a_method_that_learns_is_trained_first():
    pingfield.check_method(Scaled)
    pingfield.check_method({"method": Signed, "sign": 1})
    with pytest.raises(InputError, match="loud source"):
        pingfield.check_method({"method": Signed, "sign": -1})
    with pytest.raises(InputError, match="needs a value for sign"):
        pingfield.check_method(Signed)
