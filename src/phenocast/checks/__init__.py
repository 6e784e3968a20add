"""Findings that need no fitting."""

from phenocast.checks.duplicates import merge_duplicates

__all__ = ["merge_duplicates"]
