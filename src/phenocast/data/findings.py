"""What a check or the audit tells the user."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One fact with its size and what to do about it. Never names a sample or a subject.

    A `leak` replaces the report's verdict, a `warning` qualifies it, and a `note` only informs.
    """

    code: str
    message: str
    severity: Literal["leak", "warning", "note"] = "warning"
