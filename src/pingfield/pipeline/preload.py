"""Importing this does, once, what every job would otherwise do first."""

import gc
from importlib import import_module

from pingfield.pipeline.digests import imported_files
from pingfield.runtime.process import collect_garbage_rarely
from pingfield.studies import built_in

_MODULES = (
    "netCDF4",
    "fontTools.subset",
    "pint",  # xarray imports it, to see whether an array is one of its kind.
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "matplotlib.figure",
    "scipy.ndimage",
    "pingfield.pipeline.jobs",
    "pingfield.report.document",
)

collect_garbage_rarely()
for name in *_MODULES, *(study.source for study in built_in()):  # The report needs them all.
    import_module(name)
import_module("numba.core.registry").cpu_target.target_context.refresh()
imported_files()
gc.freeze()
