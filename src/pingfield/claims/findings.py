"""A few sentences that sum up a paper's verdicts. They follow the verdicts of the run at hand."""

from collections.abc import Mapping, Sequence

import xarray as xr

from pingfield.claims import mfp_causes as causes
from pingfield.claims.verdicts import Claim


def of_any_study(claims: Sequence[Claim]) -> list[str]:
    """How many claims are reproduced, and which are not."""
    checked = [claim for claim in claims if claim.verdict != "unverifiable"]
    if not checked:
        return ["None of its claims can be checked."] if claims else []
    agreed = sum(claim.verdict == "reproduced" for claim in claims)
    return [
        f"Of the claims that can be checked, we reproduce {agreed} of {len(checked)}.",
        *(f"Not reproduced: {c.claim} ({c.id})." for c in claims if c.verdict == "differs"),
    ]


def of_page(claims: Sequence[Claim], datasets: Mapping[str, xr.Dataset]) -> list[str]:
    """The count, the paper's two main results if they hold, and what cannot be checked."""
    main = [c for c in claims if c.id in ("P6", "P8") and c.verdict == "reproduced"]
    recorded = "Its result on a recorded ping cannot be checked without that recording."
    return [
        *of_any_study(claims),
        *(f"{claim.claim}: {claim.ours}." for claim in main),
        *(recorded for claim in claims if claim.id == "P10"),
    ]


def of_mfp(claims: Sequence[Claim], datasets: Mapping[str, xr.Dataset]) -> list[str]:
    """Why the published gap cannot be the text's, what gives one like it, and what does not fit."""
    study, found = datasets["mfp_localization"], [causes.ONE_POSTERIOR]
    if any(claim.verdict == "explained" for claim in claims):
        found.append(causes.ADDED_OR_MULTIPLIED)
    checked = [claim for claim in claims if claim.verdict != "unverifiable"]

    def share(row: str) -> str:
        rows = [claim for claim in checked if claim.id.endswith(f"-{row}")]
        return f"{sum(claim.verdict != 'differs' for claim in rows)} of {len(rows)}"

    if any(claim.id.endswith("-gap") for claim in claims):
        found.append(
            f"With tones of {'unequal' if study.tone_spread_db else 'equal'} level, adding beats "
            f"multiplying in {share('gap')} published comparisons. Adding matches "
            f"{share('coherent')} coherent values, and multiplying {share('incoherent')} "
            "incoherent ones."
        )
    if causes.has_fitted_levels(study):
        found.append(causes.FITTED)
    differing = [c for c in claims if c.verdict == "differs" and c.explanation not in found]
    in_brief = (causes.IN_BRIEF.get(c.explanation, causes.CHANGED_IN_BRIEF) for c in differing)
    if misfits := dict.fromkeys(in_brief):
        found.append(f"What does not fit: {'; '.join(misfits)}.")
    return found


FINDINGS = {"page": of_page, "mfp": of_mfp}
