"""What the report is made of: a section for each paper or study."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import xarray as xr

from pingfield.claims.verdicts import VERDICTS, Claim, tally
from pingfield.errors import InputError
from pingfield.figures.catalogue import Drawing, Table, datasets_of, sweep_drawing
from pingfield.figures.tables import Grid
from pingfield.runtime.resources import PAPERS
from pingfield.studies import Study

TITLES = {
    "page": "The Page test (Abraham & Willett 2002)",
    "mfp": "Bayesian matched field (Michalopoulou, Pole & Abdi 2019)",
    "measured": "Measured data",
    "validation": "Validation of the commands",
    "extras": "Beyond the papers",
}
CITATIONS = {
    "page": "D. A. Abraham and P. K. Willett, “Active sonar detection in shallow water using the "
    "Page test,” IEEE Journal of Oceanic Engineering 27(1), 35–46 (2002).",
    "mfp": "Z.-H. Michalopoulou, A. Pole and A. Abdi, “Bayesian coherent and incoherent "
    "matched-field localization and detection in the ocean,” The Journal of the Acoustical Society "
    "of America 146(6), 4812 (2019).",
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
    tables: Mapping[Table, Grid] = field(default_factory=dict)

    @property
    def citation(self) -> str:
        return CITATIONS.get(self.key, "")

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
    def notes(self) -> list[str]:
        """Each distinct explanation, those among the findings first."""
        texts = dict.fromkeys(claim.explanation for claim in self.claims if claim.explanation)
        return sorted(texts, key=lambda text: [*self.findings, text].index(text))


def sections(
    studies: Sequence[Study],
    datasets: Mapping[str, xr.Dataset],
    rows: Mapping[Table, Grid] = {},
    sweeps: Iterable[str] = (),
    project: bool = False,
) -> list[Section]:
    """A section for each target among the `studies`, as far as `datasets` cover it.

    It shows those of the tables in `rows` that have a caption, or are a user's. In a `project`, the
    user's studies come first, and each built-in one but the papers' has a section of its own.
    """
    groups: dict[str, list[Study]] = {} if project else {key: [] for key in TITLES}
    for study in sorted(studies, key=lambda study: project and study.built_in):
        apart = project and study.target not in PAPERS
        groups.setdefault(study.name if apart else study.target, []).append(study)
    found = []
    for key, members in groups.items():
        claims: list[Claim] = []
        findings: list[str] = []
        drawings: list[Drawing] = []
        tables: dict[Table, Grid] = {}
        for study in members:
            judged = [claim for each in judgements(study, datasets).values() for claim in each]
            claims += judged
            if judged and hasattr(study.module, "summarize_claims"):
                findings += study.module.summarize_claims(judged, datasets)
            if all(name in datasets for each in study.drawings for name in each.datasets):
                drawings += study.drawings
            shown = (t for t in study.tables if t in rows and (t.caption or not study.built_in))
            tables |= {table: rows[table] for table in shown}
        if key in TITLES:
            drawings.sort(key=lambda drawing: drawing.path)
        if claims or drawings or tables or not all(study.built_in for study in members):
            title = TITLES.get(key) or members[0].title.removesuffix(".")
            found.append(Section(key, title, findings, claims, drawings, tables))
    if drawn := [*map(sweep_drawing, sweeps)]:
        found.append(Section("the-sweeps", "Sweeps", drawings=drawn))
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
