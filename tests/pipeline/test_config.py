import pytest

from pingfield import studies
from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.pipeline.changes import portable
from pingfield.pipeline.config import load_config


def test_the_paper_preset_has_the_papers_sizes():
    study = load_config({}).parameters["mfp_localization"]
    assert (study.realizations, study.iterations, study.burn_in) == (2000, 2000, 500)


def test_changes_apply_in_order_preset_paper_experiment():
    content = {"preset": "quick", "mfp": {"realizations": 7}, "mfp_gap": {"realizations": 9}}
    parameters = load_config(content).parameters
    assert parameters["mfp_localization"].realizations == 7
    assert parameters["mfp_localization"].iterations < 2000
    assert parameters["mfp_gap"].realizations == 9


def test_a_nested_change_keeps_its_siblings_and_spares_the_recording():
    before = load_config({}).parameters
    after = load_config(
        {"mfp": {"environment": {"sediments.0.thickness_m": 30}, "tone_spread_db": 0}}
    ).parameters
    expected = before["mfp_gap"].environment.with_values({"sediments.0.thickness_m": 30})
    assert after["mfp_gap"].environment == expected
    assert after["mfp_elba"] == before["mfp_elba"]


def test_an_environment_file_beside_the_config_replaces_the_default(tmp_path):
    (tmp_path / "site.yaml").write_text(
        "water_depth_m: 90\nwater: {sound_speed_m_s: 1500}\n"
        "bottom: {sound_speed_m_s: 1700, density_g_cm3: 1.8}\n"
    )
    content = portable({"mfp_comparison": {"environment": "site.yaml"}}, tmp_path)
    environment = load_config(content).parameters["mfp_comparison"].environment
    assert environment == read_environment(tmp_path / "site.yaml")
    assert not environment.sediments


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"sed": 3}, "unknown key 'sed'; did you mean 'seed'"),
        ({"preset": "huge"}, "preset: .*'paper' or 'quick'"),
        ({"seed": -1}, "seed: "),
        ({"mfp": 3}, "mfp: expected indented lines"),
        ({"mfp": {"source_range_km": 2}}, "'source_range_km'; did you mean 'source_range_m'"),
        ({"mfp_gap": {"source_range_m": "2 km"}}, "mfp_gap: source_range_m: .*'2 km'"),
        ({"mfp_gap": {"source_range_m": "nan"}}, "source_range_m: .*finite"),
        ({"mfp_gap": {"source_depth_m": 500}}, "source_depth_m .* below"),
        ({"mfp": {"environment.sediments.4.thickness_m": 1}}, "sediments.4.*not a position"),
        ({"page": {"pfa": 2}}, "pfa"),
    ],
)
def test_a_mistake_is_one_message_that_names_the_key(content, message):
    with pytest.raises(InputError, match=message):
        load_config(content)


@pytest.mark.parametrize("name", studies.names())
def test_an_experiment_survives_json(name):
    experiment = studies.load(name)
    parameters = experiment.model()
    assert experiment.model.model_validate_json(parameters.model_dump_json()) == parameters


def test_a_key_under_a_cast_changes_that_cast(tmp_path):
    (tmp_path / "cast.csv").write_text("depth_m,sound_speed_m_s\n0,1510\n73,1490\n")
    changes = {"environment.water.sound_speed_m_s": 1520, "environment.water": "cast.csv"}
    config = load_config(portable({"mfp_comparison": changes}, tmp_path))
    assert config.parameters["mfp_comparison"].environment.water.sound_speed_m_s == (1520, 1500)
