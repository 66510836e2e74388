"""Environments by name, from YAML, or from KRAKEN's `.env` files."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from pingfield.errors import InputError
from pingfield.io.bathymetry import read_bathymetry
from pingfield.io.casts import Cast, log_notes
from pingfield.io.files import MAX_YAML_BYTES, read_yaml, write_text
from pingfield.io.formats.kraken import Case, read_kraken
from pingfield.io.formats.yaml import format_yaml
from pingfield.ocean.environment import Environment
from pingfield.runtime.resources import ROOT

SHIPPED = ROOT / "config" / "environments"
_YAML = (".yaml", ".yml", ".json")
_NOT_IN_A_CAST = ("range_m", "density_g_cm3", "attenuation_db_per_wavelength", "attenuation_law")

EnvironmentSource = Environment | Mapping[str, Any] | str | Path


def read_environment(source: EnvironmentSource) -> Environment:
    """The environment in a YAML or `.env` file, in a mapping, or shipped under a name.

    In YAML or a mapping, `water` may be the path of a cast, relative to the YAML file, or the
    fields of a `Cast`, and `water_depth_m` may be the path of a bathymetry. Notes on how a file
    was read are logged.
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
    """The file of an environment, and the casts and bathymetry that it names: not to overwrite."""
    path = Path(source)
    fields = read_yaml(path) if path.suffix.lower() in _YAML and path.is_file() else {}
    names = [water["cast"] for water in map(_with_cast, _waters(fields)) if water]
    return [path, *(path.parent / str(name) for name in (*names, _bathymetry_file(fields)) if name)]


def _waters(fields: Mapping[str, Any]) -> list[Any]:
    water = fields.get("water")
    return list(water) if isinstance(water, list | tuple) else [water]


def _with_cast(water: Any) -> Mapping[str, Any] | None:
    """The water's own fields, if they name a cast."""
    if isinstance(water, str | Path):
        return {"cast": water}
    return water if isinstance(water, Mapping) and "cast" in water else None


def _bathymetry_file(fields: Mapping[str, Any]) -> Path | None:
    """A file's name ends in letters after a dot, which tells it from a mistyped number."""
    depth = fields.get("water_depth_m")
    named = isinstance(depth, str | Path) and Path(depth).suffix[1:].isalpha()
    return Path(str(depth)) if named else None


def _parse(fields: Any, folder: Path, source: str = "") -> Case:
    if not isinstance(fields, Mapping):
        return Case(Environment.parse(fields, source))
    if name := _bathymetry_file(fields):
        fields = {**fields, "water_depth_m": read_bathymetry(folder / name)}
    waters, notes = _waters(fields), []
    casts = {index: cast for index, cast in enumerate(map(_with_cast, waters)) if cast}
    if not casts:
        return Case(Environment.parse(fields, source))

    def parsed() -> Environment:
        water = waters if isinstance(fields["water"], list | tuple) else waters[0]
        return Environment.parse({**fields, "water": water}, source)

    # The seabed and the ranges must be known to be good before a cast is held against them.
    for index, water in casts.items():
        waters[index] = {key: water[key] for key in _NOT_IN_A_CAST if key in water}
        waters[index]["sound_speed_m_s"] = 1500
    ocean = parsed()
    ranges_m = [0, *ocean.waters, math.inf]
    for index, water in casts.items():
        options = {key: value for key, value in water.items() if key not in _NOT_IN_A_CAST}
        cast = Cast.parse(options, f"{source}: water" if source else "water")
        # A profile counts as far as its neighbours, so it must reach the deepest seabed there.
        seabed_m = ocean.bathymetry.between(ranges_m[index], ranges_m[index + 2])[1].max()
        found, more = cast.model_copy(update={"cast": folder / cast.cast}).read(seabed_m)
        waters[index] |= {"depth_m": found.depth_m, "sound_speed_m_s": found.sound_speed_m_s}
        notes += more
    return Case(parsed(), notes=tuple(notes))


EnvironmentField = Annotated[Environment, BeforeValidator(read_environment)]
"""A parameter that takes whatever `read_environment` does, and keeps the values themselves."""
