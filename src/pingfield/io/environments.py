"""Environments by name, from YAML, or from KRAKEN's `.env` files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from pingfield.errors import InputError
from pingfield.io.casts import read_cast
from pingfield.io.files import MAX_YAML_BYTES, read_yaml, write_text
from pingfield.io.formats.kraken import Case, read_kraken
from pingfield.io.formats.yaml import format_yaml
from pingfield.ocean.environment import Environment
from pingfield.resources import ROOT

SHIPPED = ROOT / "config" / "environments"
_YAML = (".yaml", ".yml", ".json")

EnvironmentSource = Environment | Mapping[str, Any] | str | Path


def read_environment(source: EnvironmentSource) -> Environment:
    """The environment in a YAML or `.env` file, in a mapping, or shipped under a name.

    In YAML or a mapping, `water` may be the path of a CSV cast, relative to the YAML file.
    """
    return read_case(source).environment


def read_case(source: EnvironmentSource) -> Case:
    """As `read_environment`, with the frequencies and depths that a `.env` file lists."""
    if not isinstance(source, str | Path):
        return Case(Environment.parse(_with_cast(source, Path())))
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
            f"{path}: an environment's name must end in .yaml or .env (a CSV cast goes inside a "
            "YAML file, as 'water: cast.csv')"
        )
    return Case(Environment.parse(_with_cast(read_yaml(path), path.parent), str(path)))


def write_environment(environment: Environment, path: str | Path) -> None:
    """Write a YAML file from which `read_environment` gives an equal environment."""
    text = format_yaml(environment.model_dump(mode="json", exclude_defaults=True))
    if len(text.encode()) > MAX_YAML_BYTES:
        raise InputError(f"{path}: the profiles have too many points for a YAML file")
    write_text(text, path)


def input_files(source: str | Path) -> list[Path]:
    """The file of an environment, and the cast that it names, if any: files not to overwrite."""
    path = Path(source)
    water = (
        read_yaml(path).get("water") if path.suffix.lower() in _YAML and path.is_file() else None
    )
    return [path, path.parent / water] if isinstance(water, str) else [path]


def _with_cast(fields: Any, folder: Path) -> Any:
    if not (isinstance(fields, Mapping) and isinstance(fields.get("water"), str | Path)):
        return fields
    if not (cast := folder / fields["water"]).is_file():
        raise InputError(f"water: there is no cast file {cast}")
    return {**fields, "water": read_cast(cast)}


EnvironmentField = Annotated[Environment, BeforeValidator(read_environment)]
"""A parameter that takes whatever `read_environment` does, and keeps the values themselves."""
