"""Boosted trees tuned by Bayesian optimisation."""
