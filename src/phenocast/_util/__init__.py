"""Small shared tools that know nothing of cohorts or models."""
