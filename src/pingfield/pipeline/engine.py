"""Runs Snakemake for `reproduce` and `sweep`, in a process that does not outlive its caller."""

import atexit
import json
import logging
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pingfield.errors import InputError, PingfieldError
from pingfield.io.files import disk_is_full, write_text
from pingfield.pipeline import workers
from pingfield.pipeline.digests import digest
from pingfield.runtime import own
from pingfield.runtime.caches import share_cache_folder
from pingfield.runtime.process import (
    collect_garbage_rarely,
    end_children,
    end_with,
    exit_on_error,
)
from pingfield.runtime.progress import progress_bar
from pingfield.runtime.resources import ROOT, STATE

_JOB_OUTPUT_BYTES = 20 * 2**20  # About the most that removing a failed job's files can free.
# For each finished job, Snakemake's scheduler wakes once in every such timespan until the run ends.
# This is its default rate, over a minute and not a second, which took up to a tenth of the CPU.
_JOB_RATE = "--max-jobs-per-timespan", "6000/1m"
_RUNS_NOTHING = re.compile(
    r"--dry(-?run)?|-[Ffkp]*n[a-zA-Z\d]*|-[lSD]|--list(-[a-z-]+)?|--(detailed-)?summary"
    r"|--(dag|rulegraph|filegraph)(=.*)?"
)


def usable_cores(cores: int | None) -> int:
    """`cores`, or else as many as this process may use."""
    if cores is None:
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if cores < 1:
        raise InputError(f"cores: must be at least 1 (got {cores})")
    return cores


def run_snakemake(
    snakefile: str, out: Path, config: Mapping[str, Any], cores: int, arguments: Sequence[str]
) -> None:
    """Run a shipped workflow in `out`. `--profile NAME` in `arguments` may name a shipped one.

    Snakemake's log is shown to those who give it arguments, or if it alone can explain a failure.
    """
    started, config = time.time(), {**config, "started_in": str(Path.cwd())}
    with TemporaryDirectory() as scratch:
        state, workdir = out.resolve() / STATE, out
        if is_dry_run(arguments):
            state = Path(scratch)
            if not (out / ".snakemake").exists():  # Snakemake would make that folder.
                workdir, config = state, {**config, "out": str(out.resolve())}
        # Cluster jobs read this file again, so its content never changes.
        text = json.dumps(config)
        config_file = state / "configs" / f"{digest(text)}.json"
        if not config_file.exists():
            write_text(text, config_file)
        line: list[str | Path] = [
            *(sys.executable, "-P", "-m", __name__, str(os.getpid())),
            *("--snakefile", ROOT / snakefile, "--workflow-profile", ROOT / "profiles" / "default"),
            *("--directory", workdir, "--configfile", config_file, "--cores", str(cores)),
            *(() if arguments or "SNAKEMAKE_PROFILE" in os.environ else _JOB_RATE),
            *_completed(arguments),
        ]
        log: list[str] = []
        failed = disk_is_full(workdir) or (
            subprocess.run(line, env=_environ()).returncode if arguments else _quietly(line, log)
        )
        full = failed and disk_is_full(workdir, _JOB_OUTPUT_BYTES)
    if failed:
        cause = f"the disk that holds {out} is full" if full else _cause(out, started, log)
        sys.stderr.write("" if cause else "".join(log))
        raise PingfieldError(
            f"{cause or 'the workflow stopped; see above'}. "
            "Finished results are kept, and the same command resumes"
        )
    if is_dry_run(arguments):  # Snakemake leaves its list of the files that it saw.
        (out / ".snakemake/iocache/latest.pkl").unlink(missing_ok=True)


def is_dry_run(arguments: Sequence[str]) -> bool:
    """Whether Snakemake's arguments ask for one, or for a list or a graph in place of a run."""
    return any(_RUNS_NOTHING.fullmatch(word) for word in arguments)


def _quietly(line: list[str | Path], log: list[str]) -> int:
    """Run Snakemake with a progress bar in place of its `log`, and return its exit status."""
    with (
        progress_bar("Running") as progress,
        subprocess.Popen(line, env=_environ(), stderr=subprocess.PIPE, errors="replace") as process,
    ):
        try:
            for text in process.stderr or ():
                log.append(text)
                if steps := re.match(r"(\d+) of (\d+) steps", text):
                    progress(int(steps[1]) / int(steps[2]))
        except BaseException:  # As when a notebook interrupts this process alone.
            end_children(process.pid)
            process.kill()
            raise
    return process.returncode


def _cause(out: Path, since: float, log: list[str]) -> str:
    """What a job that failed in this run gave as the cause, or else the Snakefile."""
    fresh = (path for path in out.glob("logs/**/*.log") if path.stat().st_mtime >= since)
    for text in *(path.read_text(errors="replace") for path in fresh), "".join(log):
        if found := re.search(r"^error: (.*)", text, re.M):
            return found[1]
    return ""


def _environ() -> dict[str, str]:
    """Jobs must find modules wherever this process found them, though they start elsewhere."""
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    paths = [*map(os.path.abspath, given), *own.import_roots()]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}


def _completed(arguments: Sequence[str]) -> Iterator[str | Path]:
    """With the folder of a shipped profile, and a name that keeps Snakemake's report off ours."""
    shipped = {path.name: path for path in (ROOT / "workflow" / "profiles").iterdir()}
    padded = ["", *arguments, "-"]
    for before, word, after in zip(padded, padded[1:], padded[2:], strict=False):
        yield shipped.get(word, word) if before == "--profile" else word
        if word == "--report" and after.startswith("-"):
            yield "snakemake-report.html"


if __name__ == "__main__":
    collect_garbage_rarely()
    share_cache_folder()
    logging.raiseExceptions = False  # Or a full disk gives a traceback for each line of the log.
    end_with(int(sys.argv.pop(1)))
    atexit.register(end_children)
    with exit_on_error():
        if not is_dry_run(sys.argv):  # The jobs' imports then run beside the Snakefile's.
            with chdir(sys.argv[sys.argv.index("--directory") + 1]):
                workers.context()
        from snakemake.cli import main

        try:
            main()
        finally:  # The process would otherwise wait for the scheduler's timers.
            for thread in threading.enumerate():
                if isinstance(thread, threading.Timer):
                    thread.cancel()
