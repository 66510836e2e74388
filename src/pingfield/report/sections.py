"""What the report is made of: a section for each paper or study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import xarray as xr

from pingfield.claims.verdicts import VERDICTS, Claim, tally
from pingfield.errors import InputError
from pingfield.figures.catalogue import Drawing, datasets_of
from pingfield.studies import Study

TITLES = {
    "page": "The Page test (Abraham & Willett 2002)",
    "mfp": "Bayesian matched field (Michalopoulou, Pole & Abdi 2019)",
    "measured": "Measured data",
    "validation": "Validation of the commands",
    "extras": "Beyond the papers",
}


@dataclass(frozen=True)
class Section:
    """A paper or a study. `key` names it in `claims.csv` and in the page's links.

    `findings` are a few sentences that sum up the verdicts; without them the report counts the
    verdicts and names the claims that differ. A finding that is also the `explanation` of some
    claims is not repeated under their rows. The `drawings` must have been drawn.
    """

    key: str
    title: str
    findings: Sequence[str] = ()
    claims: Sequence[Claim] = ()
    drawings: Sequence[Drawing] = ()

    @property
    def counts(self) -> dict[str, int]:
        """The number of claims with each verdict that occurs."""
        found = Counter(claim.verdict for claim in self.claims)
        return {verdict: found[verdict] for verdict in VERDICTS if found[verdict]}

    @property
    def summary(self) -> Sequence[str]:
        """The findings, or else those that any study's verdicts give."""
        return self.findings or tally(self.claims)

    @property
    def notes(self) -> dict[str, int]:
        """Each distinct explanation, with the number by which its rows refer to it."""
        texts = dict.fromkeys(claim.explanation for claim in self.claims if claim.explanation)
        in_order = sorted(texts, key=lambda text: [*self.findings, text].index(text))
        return {text: number for number, text in enumerate(in_order, 1)}


def sections(studies: Sequence[Study], datasets: Mapping[str, xr.Dataset]) -> list[Section]:
    """A section for each target among the `studies`, as far as `datasets` cover it."""
    found = []
    for key in dict.fromkeys([*TITLES, *(study.target for study in studies)]):
        members = [study for study in studies if study.target == key]
        claims: list[Claim] = []
        findings: list[str] = []
        drawings: list[Drawing] = []
        for study in members:
            judged = [claim for each in judgements(study, datasets).values() for claim in each]
            claims += judged
            if judged and hasattr(study.module, "summarize_claims"):
                findings += study.module.summarize_claims(judged, datasets)
            if all(name in datasets for each in study.drawings for name in each.datasets):
                drawings += study.drawings
        if key not in TITLES:
            found.append(
                Section(key, members[0].title.removesuffix("."), findings, claims, drawings)
            )
        elif claims or drawings:
            drawings.sort(key=lambda drawing: drawing.path)
            found.append(Section(key, TITLES[key], findings, claims, drawings))
    return found


def judgements(study: Study, datasets: Mapping[str, xr.Dataset]) -> dict[str, list[Claim]]:
    """The claims of each of the study's judges whose experiments have been run."""
    found = {}
    for name, judge in study.judges_of(datasets).items():
        judged = judge(*(datasets[needed] for needed in datasets_of(judge)))
        found[name] = list(judged) if hasattr(judged, "__iter__") else [judged]
        if not all(isinstance(claim, Claim) for claim in found[name]):
            raise InputError(
                f"{study.source}: judge must return claims, such as judge_number gives"
            )
    return found
