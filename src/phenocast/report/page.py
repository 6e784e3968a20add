"""report.html and the figures/ folder."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from phenocast.data.exhibits import Exhibit
from phenocast.report.conclusion import verdict
from phenocast.report.content import ReportContent
from phenocast.report.layout import asset, laid_out, settings_of, template
from phenocast.report.methods import AUTHORS_ITEMS, methods_paragraph, tripod_items

# The assessment's exhibits by the start of their names; the rest go under Performance.
_SECTION_OF = {"operating": "threshold", "subgroup": "subgroups", "batches": "subgroups", "cohort": "cohort"}
_OF_OTHER_STUDIES = ("atlas_", "between_studies")


def write_report(content: ReportContent, folder: str | Path) -> None:
    """Write report.html, and under figures/ each exhibit's numbers as CSV and each figure as SVG."""
    exhibits: dict[str, list[Exhibit]] = {
        "performance": [],
        "threshold": [],
        "audit": list(content.audit_exhibits),
        "subgroups": [],
        "features": list(content.explanations),
        "atlas": [one for one in content.recipe_exhibits if one.name.startswith(_OF_OTHER_STUDIES)],
        "recipe": [one for one in content.recipe_exhibits if not one.name.startswith(_OF_OTHER_STUDIES)],
        "cohort": [],
    }
    for exhibit in content.assessment.exhibits:
        starts = (section for start, section in _SECTION_OF.items() if exhibit.name.startswith(start))
        exhibits[next(starts, "performance")].append(exhibit)
    script = asset("slider.js")
    page = template("report.html").render(
        **_overview(content),
        sections=laid_out(exhibits, folder),
        slider=_slider(content, exhibits["threshold"]),
        methods=methods_paragraph(content),
        tripod=tripod_items(content),
        authors_items=AUTHORS_ITEMS,
        settings=list(settings_of(content.config)),
        style=asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    Path(folder, "report.html").write_text(page, encoding="utf-8", newline="\n")


def notebook_summary(content: ReportContent) -> str:
    """The verdict, main metrics and findings as an HTML fragment with no script or style sheet."""
    return template("notebook.html").render(**_overview(content))


def _overview(content: ReportContent) -> dict[str, Any]:
    assessment = content.assessment
    scoring, metrics = assessment.winner.scoring, assessment.winner.metrics
    headline = {scoring.name: assessment.corrected}
    if (basis := assessment.headline.basis) != "pooled":
        batch = content.cohort.roles.batch or "batch"
        where = f"within each {batch}" if basis == "within" else f"in a new {batch}"
        headline = {
            f"{scoring.name} {where}": assessment.headline.score,
            f"Pooled {scoring.name}": assessment.corrected,
        }
    headline |= {scoring.metrics[name].title: metrics[name] for name in assessment.view.headline}
    return {  # leaks and a lack of signal are told by the verdict
        "content": content,
        "cohort": content.cohort,
        "summary": assessment.summary,
        "verdict": verdict(content),
        "headline": dict(list(headline.items())[:4]),  # as many as fit in a row
        "findings": [f for f in content.ranked_findings if f.severity != "leak" and f.code != "no-signal"],
    }


def _slider(content: ReportContent, operating_points: list[Exhibit]) -> dict[str, Any] | None:
    if not operating_points:
        return None
    points = operating_points[0].table
    return {
        "points": points.round(6).to_numpy().tolist(),
        "start": int((points["Threshold"] - content.assessment.threshold).abs().argmin()),
        "prevalence": content.assessment.view.called.prevalence,
    }
