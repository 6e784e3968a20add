"""The array forms that fitted steps export to, and that a model file holds.

A form is a frozen dataclass of arrays, plain values and other forms. It needs no scikit-learn.
Its `kind` and field names are the model file's format: once released, they may not change.
"""
