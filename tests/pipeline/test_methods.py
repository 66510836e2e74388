"""Methods with options, methods that learn, and what a sweep computes again."""

from collections import Counter

import numpy as np
import pytest
import xarray as xr

import pingfield
from pingfield import studies
from pingfield.errors import InputError
from pingfield.figures import style

METHODS = """
import numpy as np
from pingfield.mfp.processors import bartlett

def note(word):
    with open(__file__ + ".log", "a") as log:
        print(word, file=log)

def first(data, replicas, sign=1):
    note("first")
    return sign * bartlett(data, replicas)

def second(data, replicas):
    note("second")
    return bartlett(data, replicas) * float(open(__file__ + ".txt").read())

class Learner:
    def __init__(self, scale=1):
        self.scale = scale

    def fit(self, data, replicas, positions_m):
        note("fit")
        np.savez(__file__ + ".npz", vectors=data.vectors, positions_m=positions_m)
        self.tones_hz = replicas.frequencies_hz

    def __call__(self, data, replicas):
        assert [each.frequency_hz for each in replicas.modes] == list(self.tones_hz)
        assert replicas.environment.water_depth_m == 73
        assert (len(replicas.ranges_m), len(replicas.depths_m)) == replicas.grid
        assert len(replicas.phone_depths_m) == data.phones
        return self.scale * bartlett(data, replicas)

class Unfit(Learner):
    def fit(self, data): ...

class Mute:
    pass

def mean(x, cells):
    note("mean")
    return np.apply_along_axis(np.convolve, 1, x, np.ones(cells), "same")

class Window:
    def fit(self, x, is_echo):
        note("fit")
        assert x[is_echo].mean() > 3 * x[~is_echo].mean()
        self.cells = is_echo.sum(1).max()

    def __call__(self, x):
        return np.apply_along_axis(np.convolve, 1, x, np.ones(self.cells), "same")
"""
SMALL = {"ranges_m": [1000, 3000, 100], "depths_m": [4, 68, 8], "realizations": 5, "snr_db": 25}
SMALL |= {"detection": False, "source_range_m": 2000, "source_depth_m": 36}
PINGS = {"pings": 30, "samples": 60, "false_alarms": 10, "pfa": 0.1, "snr_db": 8, "duration": 4}


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Counts the calls of the methods since it was last asked."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(style, "save", lambda _, *paths: [path.touch() for path in paths])
    (tmp_path / "mine.py").write_text(METHODS)
    (tmp_path / "mine.py.txt").write_text("1")

    def count():
        (log := tmp_path / "mine.py.log").touch()
        words = Counter(log.read_text().split())
        log.unlink()
        return dict(words)

    return count


def sweep(processors, axes, cores=1, **base):
    base = SMALL | base | {"processors": processors}
    return pingfield.sweep(
        {"experiment": "mfp_comparison", "base": base, "axes": axes}, cores=cores
    )


def test_adding_a_method_computes_that_method_alone(calls, tmp_path):
    axes, both = {"snapshots": [1, 2]}, ["exact", "mine.py:second", "mine.py:first"]
    sweep(["mine.py:first", "exact"], axes)
    assert calls() == {"first": 10}
    (tmp_path / "other.py").write_text(METHODS.replace("first", "third"))
    added = sweep([*both, "other.py:third"], axes)
    assert calls() == {"second": 10}
    content = {"experiment": "mfp_comparison", "base": SMALL | {"processors": both}, "axes": axes}
    afresh = pingfield.sweep(content, out="afresh", cores=1)
    xr.testing.assert_equal(added.sel(processor=afresh.processor), afresh)

    calls()
    (tmp_path / "other.py").write_text(METHODS.replace("first", "third").replace("=1", "=-1"))
    assert sweep([*both, "other.py:third"], axes).pcl.sel(processor="third").max() == 0
    assert calls() == {}
    (tmp_path / "mine.py.txt").write_text("-1")  # A file that the method opens as it runs.
    assert sweep(both, axes).pcl.sel(processor="second").max() == 0


def test_an_option_is_swept_under_its_methods_name(calls):
    found = sweep(
        ["mvdr", "mine.py:first"], {"processors.first.sign": {"from": -1, "to": 1, "step": 2}}
    )
    assert found.pcl.sel(processor="first").squeeze().to_numpy().tolist() == [0, 1]
    twice = [{"method": "mvdr", "loading": 1}, "mvdr", {"method": "mine.py:first", "sign": 2}]
    labels = sweep(twice, {"snapshots": [1]}).processor.to_numpy().tolist()
    assert labels == ["mvdr(loading=1)", "mvdr", "first"]


def test_a_processor_is_trained_once_and_never_sees_the_truth(calls):
    axes, training = {"true_environment.water_depth_m": [73, 74, 75, 76]}, {"realizations": 40}
    found = sweep(["bartlett", "mine.py:Learner"], axes, cores=2, training=training)
    assert calls() == {"fit": 1}
    assert (found.range_rmse_difference_m == 0).all()
    sweep("mine.py:Learner", {"source_range_m": [1500], "snr_db": [3, 9]}, training=training)
    assert calls() == {}
    sweep({"method": "mine.py:Learner", "scale": 2}, {"snapshots": [1]}, training=training)
    assert calls() == {"fit": 1}

    seen, study = np.load("mine.py.npz"), studies.load("mfp_comparison")
    assert (np.ptp(seen["positions_m"], axis=0) > [1500, 45]).all()
    anywhere = study.model.parse(SMALL | {"source_range_m": None, "source_depth_m": None})
    tested = study.call("simulate", anywhere, 1, range(40))
    assert not np.isin(seen["positions_m"], tested.source_m).any()
    assert seen["vectors"].shape == (40, 2, 1, 24)


def test_a_detector_takes_options_learns_and_is_computed_alone(calls):
    def compare(*detectors):
        base = PINGS | {"detectors": detectors, "training_pings": 20}
        content = {"experiment": "page_comparison", "base": base, "axes": {"pfa": [0.1, 0.2]}}
        return pingfield.sweep(content, cores=1)

    mean = {"method": "mine.py:mean", "cells": 4}
    compare(mean)
    assert calls().keys() == {"mean"}
    found = compare(mean, "mine.py:Window", {"method": "page", "design_snr_db": 3}, "page")
    assert calls() == {"fit": 1}
    thresholds = found.threshold.isel(pfa=0).to_numpy()
    assert thresholds[0] == thresholds[1]
    assert thresholds[2] != thresholds[3]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"method": "mine.py:first", "sing": 1}, "unknown option 'sing'; did you mean 'sign'"),
        ({"method": "mine.py:Learner", "size": 1}, "unknown option 'size'"),
        ({"method": "exact", "loading": 1}, "exact takes no options"),
        ({"method": "mvdr", "loading": "much"}, "mvdr: loading: .*valid number"),
        ({"method": "sbl", "sources": 0}, "sbl: sources: .*greater than or equal to 1"),
        ("mine.py:Unfit", r"needs the form fit\(self, data, replicas, positions_m\)"),
        ("mine.py:Mute", r"needs the form __call__\(self, data, replicas\)"),
        ("mine.py:note", r"needs the form f\(data, replicas\)"),
        ({"loading": 1}, "expected a name"),
        ("mine.py:first", "two processors are called 'first'"),
    ],
)
def test_a_wrong_option_is_named_before_anything_runs(calls, method, message):
    with pytest.raises(InputError, match=message):
        sweep(["mine.py:first", method], {"snapshots": [1]})
    assert calls() == {}


def test_detect_takes_a_detector_with_options(calls):
    rng = np.random.default_rng(0)
    ping = rng.normal(size=(2000, 2)) @ [1, 1j] + 9 * (abs(np.arange(2000) - 800) < 3)
    keys = {"sample_rate_hz": 1000, "pfa": 0.1}
    found = pingfield.detect(ping, detector="{method: mine.py:mean, cells: 5}", **keys)
    assert found.detector == "mean"
    assert abs(found.start_s - 0.8).min() < 0.01
    with pytest.raises(InputError, match="trained first"):
        pingfield.detect(ping, detector="mine.py:Window", **keys)
    with pytest.raises(InputError, match="page is set by options"):
        pingfield.detect(ping, detector={"method": "page", "design_snr_db": 3}, **keys)
