"""A recipe holds all that decides an experiment's numbers. A job needs nothing else."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import xarray as xr

from pingfield import studies
from pingfield.io.netcdf import write_netcdf
from pingfield.pipeline.digests import code_digest, digest, own_code_digest
from pingfield.runtime import own
from pingfield.settings import Settings
from pingfield.studies import Experiment


@dataclass(frozen=True)
class Recipe:
    """An experiment, its parameters as plain values, the seed, and a digest of its code."""

    name: str
    reference: str
    values: dict[str, Any]
    seed: int
    code: str

    @classmethod
    def of(cls, experiment: Experiment, parameters: Settings, seed: int) -> Self:
        values = parameters.model_dump(mode="json")
        ours, theirs = [studies.__name__, "pingfield.io.netcdf"], set(_own_modules(values))
        if experiment.study.built_in:
            ours.append(experiment.study.source)
        else:
            theirs.add(studies.source_of(experiment.reference))
        code = digest(
            [code_digest(*ours, without="pingfield.figures"), *map(own_code_digest, sorted(theirs))]
        )
        return cls(experiment.name, experiment.reference, values, seed, code)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls(**json.loads(Path(path).read_bytes()))

    @cached_property
    def experiment(self) -> Experiment:
        return studies.load(self.reference)

    @cached_property
    def parameters(self) -> Settings:
        return self.experiment.model.parse(self.values, self.name)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two recipes exactly when they give the same numbers."""
        return digest([self.name, self.values, self.seed, self.code])

    @property
    def chunks(self) -> list[range]:
        """The realizations of each job, if the experiment runs in stages."""
        return self.experiment.chunks(self.parameters) if self.experiment.staged else []

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def store(self, data: xr.Dataset, path: str | Path) -> None:
        """Write a result together with the recipe that made it."""
        stamped = data.assign_attrs(experiment=self.name, fingerprint=self.fingerprint)
        write_netcdf(stamped, path, parameters=self.values, seed=self.seed)


def _own_modules(values: Any) -> Iterator[str]:
    """The file or module of each user's method among the values."""
    if isinstance(values, dict | list):
        for value in values.values() if isinstance(values, dict) else values:
            if not isinstance(value, float | int):
                yield from _own_modules(value)
    elif own.is_own(values) and own.exists(module := values.rpartition(":")[0]):
        yield module
