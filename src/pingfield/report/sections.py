"""What the report is made of: a section for each paper or study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import xarray as xr

from pingfield.claims.catalogue import judge_paper
from pingfield.claims.findings import FINDINGS, of_any_study
from pingfield.claims.verdicts import VERDICTS, Claim
from pingfield.figures import catalogue
from pingfield.figures.catalogue import Drawing

TITLES = {
    "page": "The Page test (Abraham & Willett 2002)",
    "mfp": "Bayesian matched field (Michalopoulou, Pole & Abdi 2019)",
    "measured": "Measured data",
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
        return self.findings or of_any_study(self.claims)

    @property
    def notes(self) -> dict[str, int]:
        """Each distinct explanation, with the number by which its rows refer to it."""
        texts = dict.fromkeys(claim.explanation for claim in self.claims if claim.explanation)
        in_order = sorted(texts, key=lambda text: [*self.findings, text].index(text))
        return {text: number for number, text in enumerate(in_order, 1)}


def built_in_sections(datasets: Mapping[str, xr.Dataset]) -> list[Section]:
    """The two papers, the measured data and the extras, as far as `datasets` cover them."""
    drawn: list[Drawing] = []
    for drawings in map(catalogue.drawings, catalogue.module_names()):
        if all(name in datasets for drawing in drawings for name in drawing.datasets):
            drawn += drawings
    drawn.sort(key=lambda drawing: drawing.path)
    sections = []
    for key, title in TITLES.items():
        claims = judge_paper(key, datasets) if key in FINDINGS else []
        findings = FINDINGS[key](claims, datasets) if claims else []
        drawings = [each for each in drawn if each.path.startswith(f"{key}/")]
        if claims or drawings:
            sections.append(Section(key, title, findings, claims, drawings))
    return sections
