"""The priors of an inversion, from YAML or a mapping."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from pingfield.errors import InputError
from pingfield.inference.plan import MAX_UNCERTAIN, checked_unknowns, uniform_prior
from pingfield.inference.priors import SEABED, Belief, Increment, Prior, WaterShape
from pingfield.inference.unknowns import POSITION, Phones, Unknowns, named_values
from pingfield.io.files import read_yaml
from pingfield.ocean import Environment
from pingfield.options.limits import MAX_RANGE_M
from pingfield.options.spans import Limits
from pingfield.settings import Settings, Several, unknown

PriorsSource = str | Path | Mapping[str, Any]


class _Span(Settings):
    span: Limits


class _Tied(Settings):
    same_as: str


class _Increment(Settings):
    above: str
    by: Limits


class _Shape(Settings):
    times: Limits
    depth_m: Several[float]
    change_m_s: Several[float]

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if len(self.depth_m) != len(self.change_m_s):
            raise ValueError("change_m_s needs one value for each of depth_m")
        if self.depth_m[0] < 0 or any(upper >= lower for upper, lower in pairwise(self.depth_m)):
            raise ValueError("depth_m must increase, from 0 or more")
        return self


def read_priors(source: PriorsSource, environment: Environment, phones: Phones) -> Unknowns:
    """The unknowns that `source` names, in its order. All else is taken as exact.

    Each has `[low, high]`, one number, `{same_as: name}`, `{above: name, by: [low, high]}`,
    or, under a new name, `{times: [low, high], depth_m: [...], change_m_s: [...]}`.
    """
    where = "priors" if isinstance(source, Mapping) else str(source)
    given = source if isinstance(source, Mapping) else read_yaml(source)
    if len(given) > MAX_UNCERTAIN:
        raise InputError(f"{where}: more than the limit of {MAX_UNCERTAIN} priors")
    beliefs = {str(name): _belief(str(name), value, where) for name, value in given.items()}
    known = [*POSITION, *named_values(environment)]
    values = [name for name in known if name not in (*POSITION, *SEABED)]
    for name, belief in beliefs.items():
        if isinstance(belief, WaterShape):
            if name in (*known, "mismatch"):
                raise InputError(f"{where}: {name} is taken; give the shape a name of its own")
        elif name not in known:
            raise InputError(f"{where}: {unknown('value', name, known)}")
        chain = [name]
        while isinstance(belief, Increment):
            if belief.base not in values:
                raise InputError(f"{where}: {name}: {unknown('value', belief.base, values)}")
            if belief.base in chain:
                raise InputError(f"{where}: {name} depends on itself, through {belief.base}")
            chain.append(belief.base)
            belief = beliefs.get(belief.base, Prior.uniform(0, 0))
    for name in POSITION:
        if not isinstance(prior := beliefs.get(name), Prior):
            raise InputError(f"{where}: give the source's {name} as [low, high], or as one number")
        if prior.low < 0 or prior.high > MAX_RANGE_M:
            raise InputError(f"{where}: {name} must be from 0 to {MAX_RANGE_M:g} m")
    beliefs |= {
        name: prior for name, prior in phones.bearing_prior().items() if name not in beliefs
    }
    return checked_unknowns(environment, phones, beliefs, where)


def _belief(name: str, value: Any, where: str) -> Belief:
    where = f"{where}: {name}"
    if not isinstance(value, Mapping):
        span = (value, value) if isinstance(value, int | float) else value
        return uniform_prior(name, _Span.parse({"span": span}, where).span)
    if "same_as" in value:
        return Increment(_Tied.parse(value, where).same_as, Prior.uniform(0, 0))
    if "above" in value or "by" in value:
        increment = _Increment.parse(value, where)
        return Increment(increment.above, Prior.uniform(*increment.by))
    if not {"times", "depth_m", "change_m_s"} & set(value):
        raise InputError(f"{where}: expected [low, high], or the key same_as, above or times")
    shape = _Shape.parse(value, where)
    return WaterShape(
        Prior.uniform(*shape.times), *map(np.array, (shape.depth_m, shape.change_m_s))
    )
