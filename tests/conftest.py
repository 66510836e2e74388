import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# As in workflow jobs. Threads change how matrix products round.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

if os.environ.get("PINGFIELD_DATA"):  # Tests and commands run in other folders.
    os.environ["PINGFIELD_DATA"] = str(Path(os.environ["PINGFIELD_DATA"]).resolve())

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of values that were computed independently."""
    return Path(__file__).with_name("reference")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's files."""
    if not os.environ.get("PINGFIELD_DATA"):
        pytest.skip("set PINGFIELD_DATA to the folder that holds reference/ and measured/")
    return Path(os.environ["PINGFIELD_DATA"])


@pytest.fixture(scope="session")
def command():
    """Run `pingfield` as a user would, and check that it never shows a traceback."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "pingfield", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr + done.stdout, done.stderr
        done.stderr = re.sub("note: compiling .*\n", "", done.stderr)  # Only with a cold cache.
        return done

    return run
