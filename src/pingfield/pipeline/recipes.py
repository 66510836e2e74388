"""A recipe holds all that decides an experiment's numbers. A job needs nothing else."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import xarray as xr

from pingfield import experiments
from pingfield.experiments import Experiment
from pingfield.io.netcdf import write_netcdf
from pingfield.pipeline.digests import code_digest, digest
from pingfield.settings import Settings


@dataclass(frozen=True)
class Recipe:
    """An experiment's name, its parameters as plain values, the seed, and a digest of its code."""

    name: str
    values: dict[str, Any]
    seed: int
    code: str

    @classmethod
    def of(cls, experiment: Experiment, parameters: Settings, seed: int) -> Self:
        code = code_digest(experiment.module.__name__, experiments.__name__, "pingfield.io.netcdf")
        return cls(experiment.name, parameters.model_dump(mode="json"), seed, code)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls(**json.loads(Path(path).read_bytes()))

    @cached_property
    def experiment(self) -> Experiment:
        return experiments.load(self.name)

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

    def made(self, path: Path) -> bool:
        """Whether the file at `path` is this recipe's result."""
        if not path.exists():
            return False
        with xr.open_dataset(path, engine="netcdf4", decode_cf=False) as data:
            return data.attrs.get("fingerprint") == self.fingerprint
