"""Accuracy on the 18 microbiome cohorts, by the evaluation loop itself."""
