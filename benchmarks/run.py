"""Print each speed target as a ratio measured in this run: `benchmarks/run.py [TOPIC]...`."""

import os
import sys
from importlib import import_module
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

found = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
print(f"{'':68} {'baseline':>12} {'pingfield':>12} {'ratio':>9}")
for topic in sys.argv[1:] or found:
    for ratio in import_module(f"bench_{topic}").measure():
        print(ratio, flush=True)
