"""Environments by name, from YAML, or from KRAKEN's `.env` files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from pingfield.errors import InputError
from pingfield.io.casts import Cast, log_notes
from pingfield.io.files import MAX_YAML_BYTES, read_yaml, write_text
from pingfield.io.formats.kraken import Case, read_kraken
from pingfield.io.formats.yaml import format_yaml
from pingfield.ocean.environment import Environment
from pingfield.runtime.resources import ROOT

SHIPPED = ROOT / "config" / "environments"
_YAML = (".yaml", ".yml", ".json")
_NOT_IN_A_CAST = ("density_g_cm3", "attenuation_db_per_wavelength", "attenuation_law")

EnvironmentSource = Environment | Mapping[str, Any] | str | Path


def read_environment(source: EnvironmentSource) -> Environment:
    """The environment in a YAML or `.env` file, in a mapping, or shipped under a name.

    In YAML or a mapping, `water` may be the path of a cast, relative to the YAML file, or the
    fields of a `Cast`. Notes on how a file was read are logged.
    """
    case = read_case(source)
    log_notes(case.notes)
    return case.environment


def read_case(source: EnvironmentSource) -> Case:
    """As `read_environment`, with its notes, and the run that a `.env` file lists."""
    if not isinstance(source, str | Path):
        return _parse(source, Path())
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
    path = shipped.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(
            f"{source}: no such file; the shipped environments are {', '.join(shipped)}"
        )
    if path.suffix.lower() == ".env":
        return read_kraken(path)
    if path.suffix.lower() not in _YAML:
        raise InputError(
            f"{path}: an environment's name must end in .yaml or .env (a cast goes inside a "
            f"YAML file, as 'water: {path.name}')"
        )
    return _parse(read_yaml(path), path.parent, str(path))


def write_environment(environment: Environment, path: str | Path) -> None:
    """Write a YAML file from which `read_environment` gives an equal environment."""
    text = format_yaml(environment.model_dump(mode="json", exclude_defaults=True))
    if len(text.encode()) > MAX_YAML_BYTES:
        raise InputError(f"{path}: the profiles have too many points for a YAML file")
    write_text(text, path)


def input_files(source: str | Path) -> list[Path]:
    """The file of an environment, and the cast that it names, if any: files not to overwrite."""
    path = Path(source)
    fields = read_yaml(path) if path.suffix.lower() in _YAML and path.is_file() else {}
    water = _with_cast(fields)
    return [path, path.parent / str(water["cast"])] if water else [path]


def _with_cast(fields: Any) -> Mapping[str, Any] | None:
    """The water's own fields, if they name a cast."""
    water = fields.get("water") if isinstance(fields, Mapping) else None
    if isinstance(water, str | Path):
        return {"cast": water}
    return water if isinstance(water, Mapping) and "cast" in water else None


def _parse(fields: Any, folder: Path, source: str = "") -> Case:
    if not (water := _with_cast(fields)):
        return Case(Environment.parse(fields, source))
    medium = {key: value for key, value in water.items() if key in _NOT_IN_A_CAST}
    options = {key: value for key, value in water.items() if key not in medium}
    cast = Cast.parse(options, f"{source}: water" if source else "water")
    # The seabed's depth must be known to be good before the cast is held against it.
    seabed_m = Environment.parse(
        {**fields, "water": {"sound_speed_m_s": 1500}}, source
    ).water_depth_m
    found, notes = cast.model_copy(update={"cast": folder / cast.cast}).read(seabed_m)
    environment = Environment.parse({**fields, "water": vars(found) | medium}, source)
    return Case(environment, notes=tuple(notes))


EnvironmentField = Annotated[Environment, BeforeValidator(read_environment)]
"""A parameter that takes whatever `read_environment` does, and keeps the values themselves."""
