"""Times pingfield's commands as a user would run them."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import cpu_seconds


def in_empty_folder(*arguments: str, content: dict | None = None) -> tuple[float, float]:
    """The CPU and wall seconds of a command, with `content` as its config or sweep file."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "run.yaml")
        file.write_text(json.dumps(content or {}))
        given = [file] if arguments[0] == "sweep" else ["--config", file]
        line = ["-m", "pingfield", *arguments, *given, "--out", folder]
        start = time.perf_counter()
        return cpu_seconds(lambda: python(*line), 1, warm=False), time.perf_counter() - start


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
