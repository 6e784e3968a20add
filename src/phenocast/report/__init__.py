"""Figures and HTML from a finished study."""
