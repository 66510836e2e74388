"""The options of `modes`."""

from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from pingfield.errors import option
from pingfield.options.base import PYTHON_ONLY, Options, Shell
from pingfield.settings import Several

Depths = Several[NonNegativeFloat] | None


class FieldOptions(Options):
    panel = "Field in a figure or .nc file"

    field: Annotated[bool, PYTHON_ONLY] = False
    """Add the shapes, the pressure and the loss. Any of the next four does so too."""
    depths_m: Annotated[Depths, PYTHON_ONLY] = None
    """The depths of the shapes and the receivers; by default the file's, or 200 in the water."""
    source_depths_m: Annotated[Depths, Shell(name="source-depth", type=float)] = None
    """By default the file's, or half the water depth."""
    ranges_m: Annotated[Several[PositiveFloat] | None, PYTHON_ONLY] = None
    """By default 500, evenly spaced."""
    max_range_m: float | None = Field(None, gt=0)
    """Where the 500 ranges end; by default at 100 water depths, or past a slope, or at a shore."""

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.ranges_m and self.max_range_m:
            raise ValueError(f"give {option('ranges_m')} or {option('max_range_m')}, not both")
        return self


class ModesOptions(FieldOptions):
    positional = ("environment", "frequency_hz")

    environment: Annotated[Any, Shell("ENV", kind="argument")]
    """A YAML or KRAKEN .env file, or a shipped name.

    It may also be a mapping or an `Environment`.
    """
    frequency_hz: Annotated[Several[PositiveFloat] | None, Shell(type=list[float])] = None
    """One frequency or several; by default those in the .env file."""
