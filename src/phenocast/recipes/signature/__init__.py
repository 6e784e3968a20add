"""A formula short enough to work out by hand."""
