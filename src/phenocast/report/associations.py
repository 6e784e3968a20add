"""The report of `associate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from phenocast._util.wording import counted
from phenocast.data.exhibits import Exhibit
from phenocast.explain.associations import LEVEL, Question
from phenocast.explain.associations.question import DEPTH
from phenocast.report.layout import asset, laid_out, settings_of, template
from phenocast.stats.association.closure import FEWEST_REFERENCES
from phenocast.stats.association.levels import Levels

_HETEROGENEOUS = 0.5


@dataclass(frozen=True)
class AssociationReport:
    question: Question
    table: pd.DataFrame
    exhibits: list[Exhibit]
    notes: Sequence[str]
    config: Mapping[str, Any]

    @property
    def findings(self) -> pd.DataFrame:
        return self.table[self.table["q"] < LEVEL]

    @property
    def vanished(self) -> pd.DataFrame:
        return (
            self.table[self.table["vanishes_with"] != ""] if "vanishes_with" in self.table else self.table[:0]
        )

    @property
    def headline(self) -> str:
        cohort, (_, names, _) = self.question.cohort, self.question.sides
        found, tested = (
            len(rows[["block", "position"]].drop_duplicates()) for rows in (self.findings, self.table)
        )
        if cohort.classes:
            verb = "differs" if found < 2 else "differ"
            claim = f"{verb} between {f'{names[1]} and {names[0]}' if len(names) == 2 else 'the classes'}"
        else:
            time = "the time to " * (cohort.observed.spec.kind == "time")
            claim = f"{'is' if found < 2 else 'are'} associated with {time}{cohort.roles.target}"
        if not found:
            return f"No evidence that any of {counted(tested, 'feature')} {claim}."
        return f"{found:,} of {counted(tested, 'feature')} {claim}."

    @property
    def details(self) -> list[str]:
        question, findings = self.question, self.findings
        adjusted = f", adjusted for {_and(question.adjusters)}" if question.adjusters else ""
        details = [f"The false discovery rate is held at {LEVEL:.0%}{adjusted}."]
        if len(findings) and len(question.contrasts) == 1:
            higher = int((findings["effect"] > 0).sum())
            side = {"continuous": "at higher values", "time": "before sooner events"}.get(
                question.cohort.observed.spec.kind, f"in {question.sides[1][1]}"
            )
            details.append(f"Higher {side}: {higher:,}. Lower: {len(findings) - higher:,}.")
        elif not len(findings):
            details.append("That does not show that none does: the intervals give what remains possible.")
        if len(lost := self.vanished):
            causes = _and([f"{name} ({n:,})" for name, n in lost["vanishes_with"].value_counts().items()])
            verb = "vanishes" if len(lost) == 1 else "vanish"
            details.append(
                f"Of the unadjusted findings, {len(lost):,} {verb} under adjustment, mainly for {causes}."
            )
        if "i2" in findings and len(findings):
            uneven = int((findings["i2"] > _HETEROGENEOUS).sum())
            details.append(
                f"The {len(question.batches)} studies are pooled by random effects. Findings whose "
                "size differs "
                f"much between them (I² over {_HETEROGENEOUS:.0%}): {uneven:,}."
            )
        return details

    @property
    def methods(self) -> str:
        question, cohort = self.question, self.question.cohort
        repeats = len(set(cohort.subjects)) < len(cohort)
        model = "a linear model" + " with a random intercept for each subject" * repeats
        adjusted = f", adjusted for {_and(question.adjusters)}" if question.adjusters else ""
        sentences = [
            f"Features in over {100 * self.config['prevalence']:g}% of the samples were tested with "
            f"{model}{adjusted}."
        ]
        if question.as_maaslin2:
            sentences.append(
                "As in MaAsLin 2, the response was the log2 proportion, with zeros at half of the "
                "feature's least "
                "value. Compositionality was not corrected for."
            )
        else:
            sentences += self._standard_methods()
        sentences.append(
            f"Benjamini and Hochberg's procedure gave q-values over all {counted(len(self.table), 'test')}."
        )
        return " ".join([*sentences, f"The analysis used phenocast {self.config['versions']['phenocast']}."])

    def _standard_methods(self) -> list[str]:
        question, sentences = self.question, []
        if any(map(Levels.is_raw, question.blocks)):
            sentences.append(
                "Each feature was tested as its log2 level with absences at half of its least value, "
                "which gives "
                "the effect; as its log2 level where present; and as its presence. The three "
                "p-values were joined "
                "by the Cauchy combination."
            )
        if any(block.kind == "composition" for block in question.blocks):
            sentences.append(
                f"Where at least {FEWEST_REFERENCES} taxa were common, proportions were corrected for "
                "compositionality by removing the shift that most of them shared."
                + " Depth was not adjusted for where it hardly varied."
                * (DEPTH in question.adjusters)
            )
        if question.cohort.observed.spec.kind == "time":
            sentences.append(
                "The outcome entered the tests as the martingale residual of a Cox model of the covariates. "
                "Effects are cause-specific log hazard ratios per standard deviation, from Cox models."
            )
        sentences.append(
            "Each p-value is the larger of the model's and of one from the moments of permuting "
            "subjects or, where "
            "the outcome varied within subjects, from a cluster-robust variance."
        )
        if question.is_pooled:
            sentences.append(
                "Each study was analysed alone, and pooled by DerSimonian and Laird's random effects."
            )
        return sentences

    def write(self, folder: Path) -> None:
        cohort = self.question.cohort
        page = template("associations.html").render(
            report=self,
            cohort=cohort,
            n_subjects=len(set(cohort.subjects)),
            rows=laid_out({"results": self.exhibits}, folder)["results"],
            settings=list(settings_of(self.config)),
            style=asset("report.css"),
        )
        (folder / "report.html").write_text(page, encoding="utf-8", newline="\n")


def _and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
