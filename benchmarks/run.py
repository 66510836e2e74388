"""Print each speed target as a ratio measured in this run: `benchmarks/run.py [TOPIC]...`."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

found = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
topics = sys.argv[1:] or found
if len(topics) > 1:  # A process for each, so that none inherits another's memory or baselines.
    for topic in topics:
        subprocess.run([sys.executable, __file__, topic], check=True)
else:
    print(f"\n{topics[0]:68} {'baseline':>12} {'pingfield':>12} {'ratio':>9}", flush=True)
    for ratio in import_module(f"bench_{topics[0]}").measure():
        print(ratio, flush=True)
