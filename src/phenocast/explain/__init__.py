"""Attributions in terms of the user's own features."""
