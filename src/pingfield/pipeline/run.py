"""One reading of the Snakefile: its config, its plan, and its hold on the output folder."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pingfield.io.files import write_text
from pingfield.pipeline import layout
from pingfield.pipeline.changes import portable
from pingfield.pipeline.config import load_config, read_config
from pingfield.pipeline.plan import Plan
from pingfield.pipeline.receipts import Receipts, records_name


class Run:
    """`files` and `settings` make up the config. A cluster job, which is not `main`, only reads."""

    def __init__(
        self, files: Sequence[str | Path], settings: Mapping[str, Any], *, main: bool, dry: bool
    ) -> None:
        content: dict[str, Any] = {}
        for changes in *map(read_config, files), portable(settings, Path()):
            content = _merged(content, changes)
        self.out = Path(str(content.pop("out", "results")))
        targets = content.pop("targets", None)
        self.receipts, self._main, self._dry = Receipts(self.out), main, dry
        config = load_config(content)
        self.plan = Plan(config, self.receipts, targets)
        if main and not dry:
            self._lock = layout.claim(self.out)
            self.receipts.adopt_first_release()

    def unless_recorded(self, files: Iterable[str], fingerprint: str) -> list[Path]:
        """No input, where Snakemake's records can tell whether these files are up to date.

        Where they cannot, an input that is newer than the files, so that they are made again.
        """
        misled = self._main and any(self.receipts.misleading(file, fingerprint) for file in files)
        return [self._started] if misled else []

    def start(self, outputs: Iterable[str], logs: Iterable[str]) -> None:
        """Get ready for the jobs that will write these files."""
        outputs, logs = ([os.path.relpath(f, self.out) for f in each] for each in (outputs, logs))
        self.receipts.check_free([*outputs, *logs])
        self.receipts.reserve(logs)
        self.plan.write_recipes()
        records_name(create=True)

    @cached_property
    def _started(self) -> Path:
        self._scratch = TemporaryDirectory()
        path = Path(self._scratch.name if self._dry else self.out / layout.STATE, "started")
        write_text("", path)
        return path


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new
