"""The in-memory types: cohorts, schemas, findings and exhibits. Nothing here reads a file."""
