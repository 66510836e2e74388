"""One reading of the Snakefile: its config, its plan, and what its rules need to know."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import chdir
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from pingfield.io.files import read_yaml
from pingfield.pipeline import layout
from pingfield.pipeline.changes import portable
from pingfield.pipeline.config import config_keys, load_config
from pingfield.pipeline.digests import package_files
from pingfield.pipeline.plan import Plan, Step
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.workers import run_job
from pingfield.runtime.resources import STATE


class Run:
    """`files` and then `settings` make up the config, whose unknown keys are left to other rules.

    `pingfield reproduce` adds the keys `targets` and `started_in`, which count only where this
    Snakefile runs `alone`. A process that runs one job, as on a cluster, is not `main`.
    """

    def __init__(
        self, files: Sequence[str | Path], settings: Mapping[str, Any], *, alone: bool, main: bool
    ) -> None:
        sources = [(read_yaml(file), Path(file).absolute().parent) for file in files]
        sources.append((dict(settings), Path.cwd()))
        command = {key: value for each, _ in sources for key, value in each.items() if alone}
        self.out = Path(str(_content(sources, {"out"}).get("out", "results")))
        self.folder = Path(command.get("started_in", ".")).absolute()
        self.receipts = Receipts(self.out.absolute())
        with chdir(self.folder):
            keys = config_keys(_content(sources, {"experiment"}))
            config = load_config(_content(sources, keys))
            self.plan = Plan(config, self.receipts, command.get("targets"))
            self.steps = {step.name: step for step in self.plan.steps}
            self.outdated = [s.name for s in self.plan.steps if main and self._is_outdated(s)]
        for key in {str(key) for each, _ in sources for key in each if main} - keys:
            for meant in get_close_matches(key, keys, n=1, cutoff=0.8):
                note = f"pingfield ignores the config's key {key!r}; did you mean {meant!r}?"
                print(f"note: {note}", file=sys.stderr)
        self._main, self._id = main, uuid4().hex[:8]

    def paths(self, files: Iterable[str]) -> list[Path]:
        return [self.out / file for file in files]

    def inputs(self, step: Step) -> list[Path]:
        """Its recipe, the files that it needs, and a check on any file that it might overwrite.

        That check is a job, so it runs only if the step does, and before Snakemake deletes outputs.
        """
        blocked = self._main and self.receipts.in_the_way(self._files(step))
        check = [f"{STATE}/cleared/{step.name}.{self._id}"] if blocked else []
        return self.paths([layout.recipe_file(step.name), *step.inputs, *check])

    def draft(self, name: str) -> Path:
        """A step's new recipe, outside the output folder, which a dry run must leave alone."""
        return Path(self._drafts.name, f"{name}.json")

    def clear(self, name: str, log: object) -> None:
        """Make way for a step's files, or fail."""
        run_job(self.folder, self.receipts.out, log, "make_way", self._files(self.steps[name]))

    def claim(self) -> None:
        """Lock the folder, and remove the figures that the config's studies no longer draw."""
        self._lock = layout.claim(self.out)
        earlier = {self._fingerprint(step) for step in self.plan.drawn} - {None}
        wanted = {file for step in self.plan.figures for file in step.outputs}
        for path in self.out.glob("figures/**/*.*"):
            if (file := path.relative_to(self.out).as_posix()) not in wanted:
                self.receipts.remove(file, earlier)

    def job(self, action: str, name: str, log: object, *arguments: str) -> None:
        """Run one of the actions of `jobs.Job` for a step."""
        recipe = name, self.steps[name].recipe.fingerprint, package_files()
        run_job(self.folder, self.receipts.out, log, "follow_recipe", *recipe, action, *arguments)

    @cached_property
    def _drafts(self) -> TemporaryDirectory[str]:
        """All are written at once, since Snakemake caches what a folder holds."""
        drafts = TemporaryDirectory()
        for name in self.outdated:
            path = Path(drafts.name, f"{name}.json")
            path.parent.mkdir(exist_ok=True)
            path.write_text(self.steps[name].recipe.to_json())
        return drafts

    def _files(self, step: Step) -> list[str]:
        """Its outputs and its logs."""
        logs = [f"logs/{step.name}.log", f"logs/{step.name}/collect.log"]
        chunks = (Path(file).stem for file in step.outputs if file.startswith("outcomes/"))
        logs += [f"logs/{step.name}/{a}_{n}.log" for n in chunks for a in ("simulate", "process")]
        return [*step.outputs, *logs]

    def _fingerprint(self, step: Step) -> str | None:
        """That of its recipe in the output folder."""
        try:
            return Recipe.read(self.receipts.out / layout.recipe_file(step.name)).fingerprint
        except (OSError, ValueError):
            return None

    def _is_outdated(self, step: Step) -> bool:
        """Whether its recipe must be written anew, which makes all its jobs run again."""
        out, fingerprint = self.receipts.out, step.recipe.fingerprint
        if self._fingerprint(step) != fingerprint:
            return True
        # Snakemake itself makes the outputs that are absent, or older than the recipe.
        written = (out / layout.recipe_file(step.name)).stat().st_mtime
        present = (file for file in step.outputs if (out / file).exists())
        newer = (file for file in present if (out / file).stat().st_mtime >= written)
        return not all(self.receipts.made(file, fingerprint) for file in newer)


def _content(sources: list[tuple[dict[str, Any], Path]], keys: set[str]) -> dict[str, Any]:
    """What the config holds under `keys`, with its files sought from each source's folder."""
    content: dict[str, Any] = {}
    for source, folder in sources:
        content = _merged(content, portable({k: source[k] for k in source if k in keys}, folder))
    return content


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new
