"""The tables on the Page test."""

from itertools import product

import xarray as xr
from cells import Rows, decibels, numbers, table

from pingfield.figures.page._labels import DETECTORS, counted


@table("reflector_alone")
def suppression(page_suppression: xr.Dataset) -> Rows:
    shares = page_suppression.reflector_alone.sel(clutter_snr_db=[10, 12, 14, 16])
    yield "SNR of the spikes", *decibels(shares.clutter_snr_db)
    for detector in "ah_page", "sst_page":
        yield DETECTORS[detector], *numbers(shares.sel(detector=detector))


@table("threshold", "delivered_pfa", "pd")
def exact_sst(page_exact_sst: xr.Dataset) -> Rows:
    bound, exact = (page_exact_sst.sel(rule=rule) for rule in ("bound", "exact"))
    yield (
        "Floor starts at sample",
        f"Pfa with the bound (h = {bound.threshold[0]:.2f})",
        "Exact threshold",
        f"Pd of {bound.duration} samples at {bound.snr_db:g} dB ({bound.pd[0]:.3f} with the bound)",
    )
    for sample in 500, 6000, 10_000:
        columns = (bound.delivered_pfa, 4), (exact.threshold, 2), (exact.pd, 3)
        yield (
            str(sample),
            *(f"{c.sel(floor_sample=sample):.{decimals}f}" for c, decimals in columns),
        )


@table("delivered_pfa")
def calibration(page_calibration: xr.Dataset, page_calibration_rare: xr.Dataset) -> Rows:
    yield (
        "Pfa",
        "Design SNR",
        "Threshold",
        *(f"M = {2 * w}" for w in page_calibration.window.values),
    )
    for data in page_calibration, page_calibration_rare:
        for snr_db, rule in product(data.design_snr_db.values, data.rule.values):
            ratio = data.delivered_pfa.sel(design_snr_db=snr_db, rule=rule) / data.requested_pfa
            decimals = 1 if rule == "paper" else 2
            ends = (numbers(end, decimals) for end in (ratio.min("kind"), ratio.max("kind")))
            ranges = map("–".join, zip(*ends, strict=True))
            yield f"{data.requested_pfa:g}", *decibels(snr_db), rule, *ranges


@table("required_snr_db")
def clutter_comparison(page_clutter_comparison: xr.Dataset) -> Rows:
    required = page_clutter_comparison.required_snr_db.transpose("k_shape", "duration", ...)
    required = required.sel(detector=["matched_filter", "page", "mapped_page"])
    lengths = (counted(duration, "sample") for duration in required.duration.values)
    yield "Matched filter, Page, mapped Page", *lengths
    for row in required:
        clutter = f"K, shape {row.k_shape:g}" if row.k_shape < float("inf") else "Rayleigh"
        yield clutter, *(", ".join(numbers(cell, 1)) for cell in row)
