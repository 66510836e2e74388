"""The one budget of every search: restart while the fit is in doubt, until that stops paying."""

from collections.abc import Callable

MAX_RESTARTS = 9
# A fit that leaves more than noise is given up after this many restarts in a row that gain little.
PATIENCE = 4


def persist(
    restart: Callable[[], float], patience: Callable[[], int], least: int, best: float
) -> None:
    """`restart` at `least` this often, and until as many in a row as `patience` asks have failed to
    raise the `best` log posterior much. `restart` returns the log posterior that it reached."""
    failures = 0
    for count in range(MAX_RESTARTS):
        if count >= least and failures >= patience():
            return
        before, best = best, max(best, restart())
        failures = 0 if best - before > max(2, 0.03 * best) else failures + 1
