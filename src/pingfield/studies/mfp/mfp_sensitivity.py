"""The paper's two sets of trials again, with one assumption changed at a time."""

import re
from textwrap import fill
from typing import Annotated, Any, Literal, Self, get_args

import xarray as xr
from pydantic import Field, model_validator

from pingfield.claims.verdicts import Claim
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers
from pingfield.settings import Several
from pingfield.studies.mfp._cases import FOUR_TONES, TWO_TONES
from pingfield.studies.mfp._departures import fitted
from pingfield.studies.mfp._figures import label, state_setting
from pingfield.studies.mfp._monte_carlo import MonteCarlo, probabilities
from pingfield.studies.mfp._scenario import COARSE_GRID, SHORT_CHAINS, Placement
from pingfield.studies.mfp._search import Distinct, Realizations
from pingfield.studies.mfp.mfp_claims import judge_studies

TARGET = "extras"

Variant = Literal[
    "as_assumed",
    "other_snr_definition",
    "slower_seabed",
    "faster_seabed",
    "coarser_grid",
    "finer_grid",
    "narrower_search",
]
QUICK_PRESET = {
    "mfp_sensitivity": {
        "realizations": 50,
        **SHORT_CHAINS,
        **COARSE_GRID,
        "variants": ["as_assumed", "other_snr_definition"],
    }
}
SHADES = {"reproduced": "#9ecae9", "fitted": "#ecc9dc", "explained": "#a8dfcc", "differs": "white"}


class Parameters(Placement):
    """Each variant keeps the spread of the tones' levels; `mfp_tone_levels` fits it again."""

    variants: Annotated[Several[Variant], Distinct] = get_args(Variant)
    """The assumptions to change."""
    seabed_change_m_s: float = Field(50, gt=0, le=500)
    """How much slower or faster every layer of the other seabeds is."""
    realizations: Realizations = 2000
    """Trials at each point, and as many without the source."""
    posterior: Literal["exact", "gibbs"] = "exact"
    """What adds the tones: the exact posterior, or the paper's sampler, which is slower."""

    @model_validator(mode="after")
    def _check_setups(self) -> Self:
        for variant in self.variants:
            self.setups(variant)
        return self

    def setups(self, variant: Variant) -> list[MonteCarlo]:
        """The paper's trials with two tones, and with four."""
        keys = {"processors": ("bartlett", self.posterior), "pfa": (TWO_TONES.pfa, FOUR_TONES.pfa)}
        two = MonteCarlo.of(self, tone_spread_db=self.spread_db, **keys, **self._changes(variant))
        return [two, MonteCarlo.of(two, **FOUR_TONES.model_dump(exclude={"pfa"}))]

    def _changes(self, variant: Variant) -> dict[str, Any]:
        match variant:
            case "other_snr_definition":
                return {"snr_definition": "per_part" if self.snr_definition == "usual" else "usual"}
            case "slower_seabed":
                return {"environment": self.with_seabed(-self.seabed_change_m_s)}
            case "faster_seabed":
                return {"environment": self.with_seabed(self.seabed_change_m_s)}
            case "coarser_grid":
                return self._grid(2 * self.range_step_m, 2 * self.depth_step_m, self.range_from_m)
            case "finer_grid":
                return self._grid(self.range_step_m / 2, self.depth_step_m, self.range_from_m)
            case "narrower_search":
                grid = self._grid(self.range_step_m, self.depth_step_m, self.source_range_m / 2)
                return grid | {"range_to_m": 1.5 * self.source_range_m}
        return {}

    def _grid(self, range_step_m: float, depth_step_m: float, nearest_m: float) -> dict[str, Any]:
        """A grid that keeps a node on the source."""
        first_depth_m = self.depth_from_m + (self.source_depth_m - self.depth_from_m) % depth_step_m
        return {
            "range_from_m": nearest_m + (self.source_range_m - nearest_m) % range_step_m,
            "range_step_m": range_step_m,
            "depth_from_m": first_depth_m,
            "depth_step_m": depth_step_m,
        }


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """`pcl` and `pd` over (variants, tones, ...), NaN at the SNRs that a set of tones lacks."""
    results = [
        [probabilities(each, seed).expand_dims(variants=[v]) for each in parameters.setups(v)]
        for v in parameters.variants
    ]
    joined = xr.combine_nested(results, ["variants", "tones"], join="outer")
    stated = "realizations", "chain_start", "snr_definition", "posterior"
    return parameters.with_spread(joined).assign_attrs(
        {key: getattr(parameters, key) for key in stated}
    )


@figure("extras/mfp_sensitivity")
def sensitivity(mfp_sensitivity: xr.Dataset) -> style.Figure:
    """Our value and the verdict for each claim, with one assumption changed at a time and nothing
    fitted again. The rows of M2 give the posterior's lead over Bartlett, or the least PCL. At a
    small Pfa the threshold rests on a few noise trials, so a Pd can be far from the published one
    and still agree with it.
    """
    from matplotlib.patches import Patch, Rectangle

    variants = list(mfp_sensitivity.variants.to_numpy())
    rows: dict[str, dict[str, Claim]] = {}
    for variant in variants:
        for claim in _judge_variant(mfp_sensitivity, variant):
            rows.setdefault(claim.id, {})[variant] = claim
    fig, axes = style.panels(wide=True, height_in=1.0 + 0.19 * len(rows))
    for y, row in enumerate(rows.values()):
        theirs = next(iter(row.values())).published
        axes.text(-1, y, _short(theirs), ha="center", va="center", fontsize=6.5)
        for variant, claim in row.items():
            x, shade = variants.index(variant), SHADES[claim.verdict]
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=shade, ec="0.75", lw=0.4))
            axes.text(x, y, _short(claim.ours), ha="center", va="center", fontsize=6.5)
    headings = [name.replace("_", " ").capitalize().replace("snr", "SNR") for name in variants]
    axes.set_xticks(range(-1, len(variants)), [fill(h, 10) for h in ["Published", *headings]])
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlim=(-1.5, len(variants) - 0.5), ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    key = [Patch(fc=shade, ec="0.5", label=verdict) for verdict, shade in SHADES.items()]
    title = f"{label(mfp_sensitivity.posterior)}, {mfp_sensitivity.realizations} realizations"
    fig.legend(handles=key, loc="outside lower center", ncols=4, title=title)
    state_setting(fig, mfp_sensitivity)
    return fig


@table("sensitivity", reads=["pcl", "pd"])
def agreement(mfp_sensitivity: xr.Dataset) -> Rows:
    at_10_db = "PCL at 10 dB, multiplied", "PCL at 10 dB, added"
    counts = "Of the 13 values, agree", "Of the 6 gaps, appear"
    yield fitted("Assumption"), *at_10_db, "Gap in PCL at 14 dB", *counts
    for variant, name in {
        "as_assumed": "As assumed",
        "other_snr_definition": "SNR as ‖μG‖²/σ²",
        "slower_seabed": "Seabed 50 m/s slower",
        "faster_seabed": "Seabed 50 m/s faster",
        "coarser_grid": "Grid of 40 m × 4 m",
        "finer_grid": "Grid of 10 m × 2 m",
        "narrower_search": "Search from 1 to 3 km only",
    }.items():
        claims = {claim.id: claim for claim in _judge_variant(mfp_sensitivity, variant)}
        held = [claim for claim in claims.values() if claim.verdict != "differs"]
        yield (
            name,
            *numbers([claims[key].ours for key in ("M1-bartlett", "M1-coherent", "M8-gap")]),
            str(sum(claim.interval is not None for claim in held)),
            str(sum(claim.id.endswith("-gap") for claim in held)),
        )


def _judge_variant(mfp_sensitivity: xr.Dataset, variant: str) -> list[Claim]:
    """The same claims with one assumption changed. The exact posterior may stand for the chain."""
    chosen = mfp_sensitivity.sel(variants=variant).assign_attrs(detection_statistic="ratio")
    chosen = chosen.assign_coords(processor=["bartlett", "gibbs"])
    return judge_studies(*(chosen.sel(tones=n, drop=True).assign_attrs(tones=n) for n in (2, 4)))


def _short(value: float | str) -> str:
    """A claim's value with two decimals, and without the words that its row makes needless."""
    text = re.sub(r"^Pd |^a small |^the posterior leads by | or more$", "", str(value))
    return re.sub(r"\d\.\d+", lambda number: f"{float(number[0]):.2f}", text)
