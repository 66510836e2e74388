"""The tables on the Page test."""

from itertools import product

import xarray as xr
from cells import Rows, decibels, numbers, table

from pingfield.figures.page._labels import DETECTORS, clutter_name, counted


@table("simulated_pfa")
def clutter(page_clutter: xr.Dataset) -> Rows:
    pfa = page_clutter.simulated_pfa.sel(background="estimated", k_shape=[100, 30, 10, 3])
    yield "Share of pings with a false alarm", *(f"Shape {k:g}" for k in pfa.k_shape.values)
    for row in pfa:
        yield DETECTORS[row.detector.item()], *numbers(row)


@table("reflector_alone", "reflector_reported")
def suppression(page_suppression: xr.Dataset) -> Rows:
    data = page_suppression.sel(clutter_snr_db=[10, 12, 14, 16])
    yield "Detector", "Reports", *(f"Spikes of {snr}" for snr in decibels(data.clutter_snr_db))
    reports = {"reflector_reported": "The target", "reflector_alone": "The target alone"}
    for name, detector in product(reports, ["ah_page", "sst_page"]):
        yield DETECTORS[detector], reports[name], *numbers(data[name].sel(detector=detector))


@table("threshold", "delivered_pfa", "pd")
def exact_sst(page_exact_sst: xr.Dataset) -> Rows:
    bound, exact = (page_exact_sst.sel(rule=rule) for rule in ("bound", "exact"))
    columns = {
        "Threshold: bound": (bound.threshold, 2),
        "Threshold: exact": (exact.threshold, 2),
        "Pfa: bound": (bound.delivered_pfa, 4),
        "Pd: bound": (bound.pd, 3),
        "Pd: exact": (exact.pd, 3),
    }
    yield "Floor starts at sample", *columns
    for sample in 500, 6000, 10_000:
        cells = (f"{c.sel(floor_sample=sample):.{decimals}f}" for c, decimals in columns.values())
        yield str(sample), *cells


@table("delivered_pfa")
def calibration(page_calibration: xr.Dataset, page_calibration_rare: xr.Dataset) -> Rows:
    windows = (f"M = {2 * window}" for window in page_calibration.window.values)
    yield "Pfa", "Design SNR", "Threshold", *windows, "Widest 95% interval"
    for data in page_calibration, page_calibration_rare:
        for snr_db, rule in product(data.design_snr_db.values, data.rule.values):
            row = data.sel(design_snr_db=snr_db, rule=rule) / data.requested_pfa
            ratio, decimals = row.delivered_pfa, 1 if rule == "paper" else 2
            ends = (numbers(end, decimals) for end in (ratio.min("kind"), ratio.max("kind")))
            ranges = map("–".join, zip(*ends, strict=True))
            widest = _widest(row, "delivered_pfa", decimals)
            yield f"{data.requested_pfa:g}", *decibels(snr_db), rule, *ranges, widest


@table("required_snr_db")
def clutter_comparison(page_clutter_comparison: xr.Dataset) -> Rows:
    data, names = page_clutter_comparison, page_clutter_comparison.detector.values
    yield "Background", "Echo", *(f"`{name}`" for name in names), "Widest 95% interval"
    for k_shape, duration in product(data.k_shape.values, data.duration.values):
        row = data.sel(k_shape=k_shape, duration=duration)
        cells = *numbers(row.required_snr_db, 1), _widest(row, "required_snr_db", 2)
        yield clutter_name(k_shape), counted(duration, "sample"), *cells


def _widest(data: xr.Dataset, name: str, decimals: int) -> str:
    return f"±{(data[f'{name}_high'] - data[f'{name}_low']).max() / 2:.{decimals}f}"
