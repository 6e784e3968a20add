"""What a check or the audit tells the user."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

_JUDGE_THE_SCORE = ("added-value", "batch-transfer", "time-transfer")


@dataclass(frozen=True)
class Finding:
    """One fact with its size and what to do about it. Never names a sample or a subject.

    A `leak` replaces the report's verdict, a `warning` qualifies it, and a `note` only informs.
    """

    code: str
    message: str
    severity: Literal["leak", "warning", "note"] = "warning"


def without_praise(findings: Iterable[Finding]) -> list[Finding]:
    """While a leak stands, no score is worth quoting and no gain worth reporting."""
    findings = list(findings)
    if not any(finding.severity == "leak" for finding in findings):
        return findings
    return [f for f in findings if f.severity != "note" or f.code not in _JUDGE_THE_SCORE]
