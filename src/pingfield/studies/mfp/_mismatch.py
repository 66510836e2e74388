"""Errors in the ocean and the array, drawn anew for each realization under `locate`'s names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from pingfield.errors import InputError
from pingfield.inference.priors import SLOPE, Prior, WaterShape, default_priors
from pingfield.inference.unknowns import Phones, Unknowns
from pingfield.ocean import Environment
from pingfield.options.spans import Limits
from pingfield.settings import Settings, unknown
from pingfield.streams import stream

ARRAY = ("array_offset_m", "array_tilt_m", "array_bow_m")


class Normal(Settings):
    """A Gaussian error about the stated value."""

    sd: float = Field(ge=0)
    """Its standard deviation."""


class _Uniform(Settings):
    span: Limits


def _by_name(given: Any) -> Any:
    """A name, or a list of names, takes the default priors. Nested keys are dotted names."""
    if given is None or isinstance(given, str | list | tuple):
        given = dict.fromkeys(
            [given] if isinstance(given, str) else map(str, given or ()), "default"
        )
    return dict(_dotted(given)) if isinstance(given, Mapping) else given


def _dotted(given: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in given.items():
        if isinstance(value, Mapping) and "sd" in value:
            yield f"{prefix}{key}", Normal.parse(value, f"{prefix}{key}")
        elif isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            yield f"{prefix}{key}", _Uniform.parse({"span": value}, f"{prefix}{key}").span
        elif isinstance(value, int | float | Normal) or value == "default":
            yield f"{prefix}{key}", value
        else:
            forms = "a number, [low, high], {sd: number} or default"
            raise ValueError(f"{prefix}{key}: expected {forms} (got {value!r:.60})")


Law = float | Limits | Normal | Literal["default"]
Laws = Annotated[dict[str, Law], BeforeValidator(_by_name)]


@dataclass(frozen=True)
class Mismatch:
    """The `laws` of the errors in an `environment` and in the phones at `phones_m`.

    The name "all" stands for every value to which `locate` gives a default prior, but for the
    slope, which is slow to simulate.
    """

    environment: Environment
    phones_m: np.ndarray
    laws: Mapping[str, Law]

    def check(self) -> None:
        """Refuse an unknown name, and a law whose ends give no ocean."""
        known = dict.fromkeys([*ARRAY, *self._defaults, *self._stated])
        for name, law in self._laws.items():
            if name not in known:
                raise InputError(f"mismatch: {unknown('value', name, known)}")
            if law == "default" and name not in self._defaults:
                raise InputError(
                    f"mismatch: {name} has no default prior; give a number, a span or an sd"
                )
            for end in np.ravel(law) if isinstance(law, float | tuple) else ():
                if name == "water_depth_m" and end < self._stated[name] / 2:
                    raise InputError(f"mismatch: {name} is the depth itself, not a change of it")
                self.apply({name: end})

    def draw(self, seed: int, index: int) -> dict[str, float]:
        """The values of one realization. Each has its own stream, so no law changes another."""
        values = {}
        for name, law in self._laws.items():
            rng = stream(seed, f"mfp mismatch {name}", index)
            if isinstance(law, Normal):
                values[name] = rng.normal(self._centre(name), law.sd)
            elif law == "default":
                default = self._defaults[name]
                prior = default if isinstance(default, Prior) else default.prior
                values[name] = float(prior.quantile(rng.random(())))
            else:
                values[name] = rng.uniform(*law) if isinstance(law, tuple) else law
        return values

    def apply(self, values: Mapping[str, float]) -> tuple[Environment, np.ndarray, np.ndarray]:
        """The ocean, how much further each phone is from the source, and each phone's depth."""
        try:
            unknowns = self._unknowns(values)
            further_m, phones_m = unknowns.places_m(unknowns.bounds[:1])
            ocean = unknowns.transect_at(unknowns.bounds[0])
        except InputError as error:
            raise InputError(f"mismatch: {error}") from None
        return ocean, further_m[0], phones_m[0]

    def _unknowns(self, values: Mapping[str, float]) -> Unknowns:
        """Priors with equal ends fix each value."""
        beliefs: dict[str, Any] = dict.fromkeys(["range_m", "depth_m"], Prior.uniform(1, 1e6))
        for name, value in values.items():
            fixed, default = Prior.uniform(value, value), self._defaults.get(name)
            beliefs[name] = (
                replace(default, prior=fixed) if isinstance(default, WaterShape) else fixed
            )
        return Unknowns(self.environment, Phones.at(self.phones_m), beliefs)

    def _centre(self, name: str) -> float:
        default = self._defaults.get(name)
        return self._stated.get(name, sum(default.core) / 2 if isinstance(default, Prior) else 0)

    @cached_property
    def _laws(self) -> dict[str, Law]:
        laws = dict(self.laws)
        if laws.pop("all", None) not in (None, "default"):
            raise InputError("mismatch: all takes no value but default")
        usual: dict[str, Law] = {name: "default" for name in self._defaults if name != SLOPE}
        return usual | laws if "all" in self.laws else laws

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return default_priors(self.environment, np.ptp(self.phones_m), 0)

    @cached_property
    def _stated(self) -> dict[str, float]:
        return self.environment.at(0).named_values()
