"""`pingfield.check_method`: does a user's processor or detector keep the contract?"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from traceback import extract_tb
from typing import Any

from pingfield import studies
from pingfield.active.contract import check_detector
from pingfield.errors import InputError
from pingfield.io.files import read_yaml
from pingfield.mfp.contract import check_processor
from pingfield.pipeline.changes import apply_changes, flatten, portable
from pingfield.pipeline.config import preset_values
from pingfield.runtime import methods, own
from pingfield.runtime.reads import is_users

_EXPERIMENTS = {"detector": "page_comparison", "processor": "mfp_comparison"}
_SMALL: dict[str, dict[str, Any]] = {
    "detector": {"samples": 2000},
    "processor": {"ranges_m": [1000, 3000, 100], "depths_m": [6, 66, 6]},
}
_TRAINING_TRIALS = 200


def check_method(
    method: str | Callable[..., Any] | Mapping[str, Any],
    config: str | Path | None = None,
    **keys: Any,
) -> None:
    """Try a method on made-up inputs, and raise an `InputError` that names any broken rule.

    Args:
        method: A function or class, its name as "file.py:name" or "package.module:name", or either
            with options, as {"method": ..., "option": value}. One that needs a single argument is a
            detector, `f(x)`, and one that needs two is a processor, `f(data, replicas)`.
        config: A config or a sweep file, whose sizes it then uses in place of small ones.
        keys: Keys of `mfp_comparison` or `page_comparison` that set sizes, as `snapshots` does.
    """
    kind = methods.kind_of(method)
    experiment, content = studies.load(_EXPERIMENTS[kind]), read_yaml(config) if config else {}
    section = content.get(experiment.name, content.get("base")) or {}
    changes = portable(section, Path(config or "").parent) | portable(keys, Path())
    values = preset_values(experiment, "paper") | ({} if changes else _SMALL[kind])
    setup: Any = apply_changes(experiment, values, flatten(changes))
    name = own.label(methods.name_of(method))
    if kind == "detector":
        with _blamed(f"the detector {name} fails on pings of {setup.samples} samples"):
            detector = methods.build(method, {}, kind)
            if hasattr(detector, "fit"):
                few = setup.model_copy(update={"training_pings": _TRAINING_TRIALS})
                detector.fit(*few.examples(0, setup.k_shape[0]))
            check_detector(detector, setup.samples)
        return
    sizes = f"{len(setup.frequencies_hz)} tones, {len(setup.phones_m)} phones"
    with _blamed(f"the processor {name} fails on {sizes} and a grid of {setup.grid}"):
        processor = methods.build(method, {}, kind)
        if learns := hasattr(processor, "fit"):
            few = setup.training_setup().model_copy(update={"realizations": _TRAINING_TRIALS})
            processor.fit(*few.examples(0))
        snapshots = (setup.snapshots,) if changes or learns else (1, 30)
        tolerances_m = None if learns else (setup.range_tolerance_m, setup.depth_tolerance_m)
        check_processor(processor, setup.replicas(), snapshots, tolerances_m)


@contextmanager
def _blamed(failure: str) -> Iterator[None]:
    """Give an error in the user's code as one line, with the sizes that it was tried on."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = [each for each in extract_tb(error.__traceback__) if is_users(each.filename)]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
        raise InputError(
            f"{failure}: {place}{type(error).__name__}: {error}. If it needs other sizes, give "
            "check_method your study's keys or config"
        ) from error
