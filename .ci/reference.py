"""Compare a run of the paper preset with `reference.csv`, or refresh that file.

Usage: reference.py check|refresh RESULTS_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pingfield.io.files import write_text
from pingfield.io.netcdf import read_netcdf
from pingfield.report.parameters import reference_page

REFERENCE = Path(__file__).with_suffix(".csv")
PARAMETERS_PAGE = REFERENCE.parents[1] / "docs" / "parameters.md"

# Each variable that is compared, and the part of it.
KEPT = {
    "page_thresholds.page_threshold": {"pfa": [1e-8, 1e-4, 1e-1]},
    "page_thresholds.cell_averaging_threshold": {"pfa": 1e-4},
    "page_stopping.ping_pfa": {},
    "page_detection.pd": {"design_snr_db": 10, "duration": [1, 5, 20], "snr_db": [2, 6, 10]},
    "page_detection.simulated_pd": {"design_snr_db": 10, "duration": 5, "snr_db": [4, 6, 8]},
    "page_range.pd": {"snr_db": 9},
    "page_segmentation.start_error": {},
    "page_ping.loss_db": {"time_s": [2, 10, 25]},
    "mfp_localization.pcl": {},
    "mfp_localization.pd": {"statistic": "ratio", "pfa": 0.02, "snr_db": [10, 12]},
    "mfp_four_tones.pcl": {"snr_db": 9},
    "mfp_four_tones.pd": {"statistic": "ratio", "pfa": 0.02, "snr_db": 9},
}
# Rounding differs between processors and sends a chain another way. Four standard errors of a
# difference let a correct run pass all of some fifty comparisons more than 99 times in 100.
STANDARD_ERRORS = 4
THEORY_TOLERANCE = 2e-4


def numbers(results: Path) -> pd.DataFrame:
    """Each kept value and its standard error, which is zero for theory."""
    rows = {}
    for key, part in KEPT.items():
        experiment, name = key.split(".")
        data = read_netcdf(results / "data" / f"{experiment}.nc")
        for dim, labels in part.items():
            data = data.sel({dim: labels}, method=None if isinstance(labels, str) else "nearest")
        value = data[name]
        error = (data.get(f"{name}_high", value) - data.get(f"{name}_low", value)) / (2 * 1.96)
        for index in np.ndindex(value.shape):
            cell = value[index]
            place = " ".join(f"{dim}={_label(cell[dim].item())}" for dim in value.dims)
            rows[f"{key} {place}"] = float(cell), float(error[index])
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "error"]).rename_axis("name")


def _label(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def check(results: Path) -> None:
    then, now = pd.read_csv(REFERENCE, index_col="name"), numbers(results)
    both = then.join(now.add_suffix("_now"), how="outer")
    allowed = STANDARD_ERRORS * np.hypot(both.error, both.error_now)
    agrees = (both.value_now - both.value).abs() <= allowed + THEORY_TOLERANCE * both.value.abs()
    if not agrees.all():
        sys.exit(f"{both[~agrees].to_string()}\nIf this change is meant, run `make reference`.")
    print(f"All {len(both)} numbers agree with the reference.")


def refresh(results: Path) -> None:
    write_text(numbers(results).to_csv(float_format="%.6g", lineterminator="\n"), REFERENCE)
    write_text(reference_page(), PARAMETERS_PAGE)


if __name__ == "__main__":
    action, folder = sys.argv[1:]
    {"check": check, "refresh": refresh}[action](Path(folder))
