"""What speaks against scoring new samples with a model."""

from dataclasses import dataclass, field

from phenocast._util.arrays import Array
from phenocast.data.findings import Finding

LEAST_FIT = 0.5  # a table whose median sample fits worse than this is refused
ENOUGH_SAMPLES = 10  # to tell an odd table from an odd sample
MOST = 0.9
TAIL = 0.01


@dataclass
class Doubts:
    """The flags of each sample, and one finding for each kind of flag."""

    flags: Array
    findings: list[Finding] = field(default_factory=list)

    def add(self, rows: Array, flag: str, code: str, explanation: str) -> None:
        if rows.any():
            self.flags[rows] += f"; {flag}"
            self.findings.append(Finding(code, f"{rows.sum():,} of {len(rows):,} samples {explanation}"))
