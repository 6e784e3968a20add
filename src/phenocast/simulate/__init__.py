"""Simulated data with a known signal."""
