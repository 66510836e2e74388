"""Importing this does, once, what every job would otherwise do first."""

import gc
from importlib import import_module

from pingfield.process import collect_garbage_rarely

collect_garbage_rarely()
for name in "netCDF4", "pingfield.pipeline.jobs", "pingfield.figures.style", "pingfield.ocean":
    import_module(name)
import_module("numba.core.registry").cpu_target.target_context.refresh()
gc.freeze()
