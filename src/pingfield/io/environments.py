"""Environments by name, from YAML, or from KRAKEN's `.env` files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from pingfield.errors import InputError
from pingfield.io.files import read_yaml
from pingfield.ocean.environment import Environment
from pingfield.resources import ROOT

SHIPPED = ROOT / "config" / "environments"

EnvironmentSource = Environment | Mapping[str, Any] | str | Path


def read_environment(source: EnvironmentSource) -> Environment:
    """The environment in a YAML or `.env` file, in a mapping, or shipped under a name."""
    if not isinstance(source, str | Path):
        return Environment.parse(source)
    path = SHIPPED / f"{source}.yaml" if (SHIPPED / f"{source}.yaml").is_file() else Path(source)
    if not path.is_file():
        raise InputError(f"{source}: no such file")
    return Environment.parse(read_yaml(path), str(path))


EnvironmentField = Annotated[Environment, BeforeValidator(read_environment)]
"""A parameter that takes whatever `read_environment` does, and keeps the values themselves."""
