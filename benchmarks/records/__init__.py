"""Benchmarks of visit tables and the flare recipes."""
