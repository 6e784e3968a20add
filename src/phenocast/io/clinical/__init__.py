"""A sheet's cells as people type them, turned into numbers, dates and categories."""
