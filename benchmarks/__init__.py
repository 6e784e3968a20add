"""Benchmarks and reference implementations. Run them as modules from the project root."""
