"""A recipe holds all that is known, before a job runs, to decide its results."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

import xarray as xr

from pingfield import studies
from pingfield.errors import listed
from pingfield.io.netcdf import read_netcdf, write_netcdf
from pingfield.pipeline.digests import code_digest, digest, imported_files
from pingfield.pipeline.receipts import Receipts
from pingfield.runtime import own
from pingfield.runtime.reads import Reads, file_digest, note_read
from pingfield.settings import Settings
from pingfield.studies import Experiment

T = TypeVar("T")


@dataclass(frozen=True)
class Recipe:
    """An experiment, its parameters as plain values, the seed, and a digest of pingfield's code.

    `files` has the digest of each file that the user's code reads on import, or that a parameter
    names. `inputs` has the file and the fingerprint of each result that the experiment needs.
    A config's sweeps, a study's figures, and the report have recipes too.
    """

    name: str
    reference: str
    values: dict[str, Any]
    seed: int
    code: str
    files: dict[str, str]
    inputs: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, experiment: Experiment, parameters: Settings, seed: int) -> Self:
        values, study = parameters.model_dump(mode="json"), experiment.study
        texts = set(_texts(values))
        methods = {text.rpartition(":")[0] for text in texts if own.is_own(text)}
        theirs = {*filter(own.exists, methods), *([] if study.built_in else [study.source])}
        if not theirs:
            ours = study.source, studies.__name__, "pingfield.io.netcdf"
            code = code_digest(*ours, without="pingfield.figures")
            return cls(experiment.name, experiment.reference, values, seed, code, {})
        named = filter(os.path.isfile, map(os.path.abspath, map(os.path.expanduser, texts)))
        files = {path: file_digest(path) for path in sorted(named)} | users_files(theirs)
        return cls(experiment.name, experiment.reference, values, seed, code_digest(), files)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes())["recipe"])

    @cached_property
    def experiment(self) -> Experiment:
        return studies.load(self.reference)

    @cached_property
    def parameters(self) -> Settings:
        return self.experiment.model.parse(self.values, self.name)

    @cached_property
    def fingerprint(self) -> str:
        """Two recipes that share it give the same results, if they read the same files."""
        return digest([self.name, self.values, self.seed, self.code, self.files, self.inputs])

    @property
    def chunks(self) -> list[range]:
        """The realizations of each job, if the experiment runs in stages."""
        return self.experiment.chunks(self.parameters) if self.experiment.staged else []

    def experiment_in(self, out: Path) -> Experiment:
        """The experiment, with the results that it needs from the output folder."""
        results = {name: read_netcdf(out / file) for name, (file, _) in self.inputs.items()}
        return replace(self.experiment, results=results)

    def to_json(self) -> str:
        """With the time, since Snakemake ignores a new input that has the old one's checksum."""
        return json.dumps({"recipe": asdict(self), "written": str(datetime.now(UTC))}, indent=1)

    def follow(
        self,
        compute: Callable[[], T],
        package: Mapping[str, str],
        out: Path,
        inputs: Iterable[str] = (),
    ) -> tuple[T, dict[str, str]]:
        """In a job's process, the result of `compute`, and the further files that it has read.

        Those include what went into its inputs in `out`: the recipe's, and further `inputs`. It
        stops if a file is not as in this recipe or in `package`, or changes meanwhile.
        """
        inputs_read = map(Receipts(out).reads, [*inputs, *(f for f, _ in self.inputs.values())])
        with _reads_under(tuple(self.files.items())) as reads:
            for path, seen in (item for each in inputs_read for item in each.items()):
                reads.add(os.path.abspath(path), seen)  # noqa: PTH100
            try:
                result = compute()
            finally:  # A changed file is also the likelier cause of an error.
                further = reads.beyond({**package, **self.files})
        return result, further

    def note_if_empty(self, data: xr.Dataset) -> None:
        """Tell the user of a result that is only NaN. A job's stderr would go to its log."""
        if all(variable.isnull().all() for variable in data.values()):
            print(f"note: {self.name} returned only NaN, in {listed(map(str, data))}", flush=True)

    def store(self, data: xr.Dataset, path: str | Path) -> None:
        """Write a result together with the recipe that made it."""
        stamped = data.assign_attrs(experiment=self.name, fingerprint=self.fingerprint)
        write_netcdf(stamped, path, parameters=self.values, seed=self.seed)


def users_files(modules: Iterable[str]) -> dict[str, str]:
    """The digest of each file that these modules of the user's read on import."""
    return {path: seen for name in sorted(modules) for path, seen in own.files_of(name).items()}


@lru_cache(maxsize=1)
def _reads_under(files: tuple[tuple[str, str], ...]) -> Reads:
    """One record for as long as the user's modules live, since they may keep what they read."""
    own.start_afresh()
    with Reads() as reads:
        reads.files |= imported_files()
        for path, _ in files:
            note_read(path)
    return reads


def _texts(values: Any) -> Iterator[str]:
    if isinstance(values, str):
        yield values
    elif isinstance(values, dict | list):
        for value in values.values() if isinstance(values, dict) else values:
            if not isinstance(value, float | int):
                yield from _texts(value)
