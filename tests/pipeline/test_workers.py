"""The processes in which the workflow's jobs run."""

import subprocess
import sys

MANY_JOBS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pingfield.pipeline.workers import run_job

sys.setswitchinterval(1e-6)
with ThreadPoolExecutor(4) as pool:
    print(len(list(pool.map(lambda i: run_job(".", f"{i}.log", "", "__repr__"), range(100)))))
"""


def test_a_job_that_ends_while_another_starts_is_not_taken_for_failed(tmp_path):
    done = subprocess.run([sys.executable, "-c", MANY_JOBS], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"100"], done.stderr
