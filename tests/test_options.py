"""Each option is declared once, and each interface shows it and names it in its own terms."""

import ast
import inspect
import pickle
import pydoc
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from IPython.core.completer import IPCompleter, provisionalcompleter

import pingfield
from pingfield.cli import COMMANDS
from pingfield.cli.flags import flags
from pingfield.errors import InputError

PACKAGE = Path(pingfield.__file__).parent
PINGS = np.random.default_rng(0).normal(size=(3, 1000, 2)) @ [1, 1j]
_OUTPUT = " output figure json"
_DATA = " environment tones phone-depths skip-phones phone-axis conjugate start stop seed" + _OUTPUT
_SEARCH = " ranges depths uncertain exact-environment"
RELEASED_FLAGS = {
    "reproduce": "preset config out cores",
    "sweep": "out cores batches",
    "design": "samples pfa threshold bias design-snr log-likelihood accuracy normalizer window "
    "guard duration snr false-ending json",
    "modes": "frequency source-depth receiver-depth max-range" + _OUTPUT,
    "detect": "sample-rate variable channel iq transpose power sound-speed ping-interval blank "
    "replica replica-variable pulse duration taper descending centre-frequency carrier bandwidth "
    "max-speed clutter window guard normalizer pfa threshold detector design-snr bias "
    "end-threshold source-level target-strength calibration water-depth environment source-depth "
    "receiver-depth figure-ping" + _OUTPUT,
    "locate": "snapshots snapshot-length" + _SEARCH + _DATA,
    "invert": "snapshots snapshot-length priors fitted" + _DATA,
    "track": "max-speed window sample-rate" + _SEARCH + _DATA,
}


def models(name):
    return getattr(import_module(f"pingfield.cli.{name}"), name).models


def sources():
    for path in PACKAGE.rglob("*.py"):
        yield path.relative_to(PACKAGE), ast.parse(path.read_text("utf-8"))


def option_calls(tree):
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if getattr(call.func, "id", "") == "option"]


def test_the_command_prints_its_version(command):
    done = command("--version")
    assert (done.returncode, done.stdout) == (0, f"pingfield {pingfield.__version__}\n")


@pytest.mark.parametrize("name", ["", *RELEASED_FLAGS])
def test_help_lists_the_released_flags_and_imports_no_science(name):
    line = [sys.executable, "-X", "importtime", "-m", "pingfield", *name.split(), "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "numba", "xarray", "pandas", "snakemake"}
    assert name or "pydantic" not in imported
    assert set(RELEASED_FLAGS.get(name, "").split()) <= set(re.findall(r"--([\w-]+)", done.stdout))


def test_only_the_shell_knows_the_flags():
    ours = {flag for name in COMMANDS for flag in flags(*models(name)).values()}
    found = [
        (path, node.value)
        for path, tree in sources()
        for node in ast.walk(tree)
        if path.parts[0] != "cli" and isinstance(getattr(node, "value", None), str)
        if ours & set(re.findall(r"--[a-z-]+", node.value))
        if not (path.parts[0] == "pipeline" and node.value in ours)  # It is Snakemake's own.
        if not (path.parts[0] == "studies" and "`--" in node.value)  # It labels a manual's table.
    ]
    assert not found


def test_messages_name_real_options_when_they_are_made():
    fields = {field for name in COMMANDS for model in models(name) for field in model.model_fields}
    named = set()
    for path, tree in sources():
        calls = option_calls(tree)
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        assert set(calls) == {call for each in functions for call in option_calls(each)}, path
        named |= {a.value for call in calls for a in call.args if isinstance(a, ast.Constant)}
    assert "sample_rate_hz" in named
    assert named <= fields


def test_each_interface_names_an_option_in_its_own_terms_and_leaves_users_text(tmp_path, command):
    file = tmp_path / "{pfa} --sample-rate sample_rate_hz {0}.npy"
    np.save(file, PINGS)
    with pytest.raises(InputError) as error:
        pingfield.detect(file)
    assert str(error.value) == f"{file}: states no sample rate; give sample_rate_hz"
    expected = f"error: {file}: states no sample rate; give --sample-rate\n"
    assert command("detect", file).stderr == expected


def test_a_note_names_an_option_in_each_interfaces_terms(tmp_path, command):
    np.savez(file := tmp_path / "pings.npz", y=PINGS, fs=500)
    assert "; sample_rate_hz was used" in pingfield.detect(file, sample_rate_hz=100).notes
    assert "; --sample-rate was used" in command("detect", file, "--sample-rate", 100).stderr


def test_a_refused_value_carries_its_field(command):
    with pytest.raises(InputError, match=r"^window: must be from 8 to 10000 \(got 3\)") as error:
        pingfield.detect(PINGS, window=3)
    assert pickle.loads(pickle.dumps(error.value)).field == "window"
    done = command("detect", "ping.npy", "--window", 3)
    assert (done.returncode, done.stderr) == (1, f"error: --{error.value}\n")


def test_a_key_in_a_file_is_not_taken_for_the_flag_of_that_name(tmp_path, command):
    (tmp_path / "a.yaml").write_text("preset: fast\n")
    done = command("reproduce", "--config", "a.yaml", cwd=tmp_path)
    assert "preset" in done.stderr
    assert "--preset" not in done.stderr


def test_the_signature_and_help_show_every_keyword():
    signature = inspect.signature(pingfield.locate)
    assert list(signature.bind(1, 2, 3, 4).arguments) == [
        *("data", "environment", "ranges_m", "depths_m")
    ]
    assert inspect.signature(pingfield.detect).parameters["pfa"].default == 1e-3
    text = pydoc.plain(pydoc.render_doc(pingfield.detect))
    assert "guard (from 0 to 10000): Cells beside an echo" in text
    assert text.index("Args:") < text.index("Returns:")


@pytest.mark.filterwarnings("ignore")
def test_a_notebook_completes_the_keywords():
    completer, typed = IPCompleter(namespace={"pingfield": pingfield}), "pingfield.detect(x, band"
    with provisionalcompleter():
        assert "bandwidth_hz=" in [each.text for each in completer.completions(typed, len(typed))]


def test_calls_bind_as_in_python():
    with pytest.raises(TypeError, match="multiple values"):
        pingfield.modes("pekeris", 50, frequency_hz=60)
    with pytest.raises(TypeError, match="too many"):
        pingfield.detect(PINGS, 100)
    with pytest.raises(InputError, match="did you mean 'frequency_hz'"):
        pingfield.modes("pekeris", frequency=None)
    frequencies = xr.DataArray([60, 50])
    found = pingfield.modes("pekeris", frequencies, field=None, progress=None)
    assert found.frequency_hz.values.tolist() == [50, 60]
    assert "pressure" not in found


def test_a_default_that_is_typed_counts_as_given(command):
    done = command("detect", "ping.npy", "--pfa", 0.001, "--threshold", 20)
    assert done.stderr == "error: give --pfa or --threshold, not both\n"
