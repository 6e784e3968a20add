"""Benchmarks on public clinical tables."""
