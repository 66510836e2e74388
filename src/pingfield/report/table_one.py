"""Table I: the probability of correct localization against SNR, beside the published values."""

import numpy as np
import pandas as pd
import xarray as xr

from pingfield.io.csv import write_csv
from pingfield.io.files import write_text
from pingfield.runtime.units import with_interval
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._departures import changed_keys, notes

TABLE_ONE_FILES = ("tables/table1.csv", "tables/table1.tex")


def write_table_one(mfp_localization: xr.Dataset) -> pd.DataFrame:
    """Write the table as CSV and as LaTeX, and return it."""
    table, (csv_file, latex_file) = table_one(mfp_localization), TABLE_ONE_FILES
    write_csv(table, csv_file)
    write_text(table_one_latex(mfp_localization), latex_file)
    return table


def table_one_title(mfp_localization: xr.Dataset) -> str:
    if changed := sorted(changed_keys(mfp_localization)):
        return f"Localization with a changed {', '.join(changed)}"
    return "Table I of the matched-field paper"


def table_one(mfp_localization: xr.Dataset) -> pd.DataFrame:
    """A row for each SNR: `snr_db`; each processor's PCL with its 95% interval, as `bartlett`,
    `bartlett_low` and `bartlett_high`; and `published_<processor>`, NaN where the text has none.
    The column `note` says if the fitted value was used, or the set-up is not the paper's.
    """
    study = mfp_localization.sortby("snr_db")
    snr_db = study.snr_db.to_numpy()
    table = pd.DataFrame({"snr_db": snr_db})
    for processor in study.processor.to_numpy():
        for column, key in zip(with_interval(processor), with_interval("pcl"), strict=True):
            table[column] = study[key].sel(processor=processor).round(4)
    theirs = {each.snr_db: each.values for each in published.probabilities("pcl", study.tones)}
    for processor in published.OUR_PROCESSOR:
        values = [theirs.get(snr, {}).get(processor, np.nan) for snr in snr_db]
        table[f"published_{processor}"] = values
    return table.assign(note=". ".join(notes(study)))


def table_one_latex(mfp_localization: xr.Dataset) -> str:
    """The same as a LaTeX `tabular` for the booktabs package, with intervals as small limits."""
    table = table_one(mfp_localization)
    ours, theirs = list(mfp_localization.processor.to_numpy()), list(published.OUR_PROCESSOR)
    split, last = len(ours) + 1, len(ours) + len(theirs) + 1
    rows = [
        [
            f"{row['snr_db']:g}",
            *(f"${row[p]:.3f}_{{{row[p + '_low']:.3f}}}^{{{row[p + '_high']:.3f}}}$" for p in ours),
            *(f"{row['published_' + p]:.2f}".replace("nan", "--") for p in theirs),
        ]
        for _, row in table.iterrows()
    ]
    heading = ["SNR (dB)", *(name.replace("_", " ").capitalize() for name in [*ours, *theirs])]
    lines = [
        rf"\begin{{tabular}}{{r{'c' * (last - 1)}}}",
        r"\toprule",
        rf" & \multicolumn{{{len(ours)}}}{{c}}{{Ours, with 95\% limits}}"
        rf" & \multicolumn{{{len(theirs)}}}{{c}}{{Published}} \\",
        rf"\cmidrule(lr){{2-{split}}} \cmidrule(lr){{{split + 1}-{last}}}",
        " & ".join(heading) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\[2pt]" for row in rows),
        r"\bottomrule",
        *(
            rf"\multicolumn{{{last}}}{{l}}{{\footnotesize {note}.}} \\"
            for note in notes(mfp_localization)
        ),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
