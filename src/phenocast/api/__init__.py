"""The calls that users make. Each module imports only what it needs, so that `predict` starts quickly."""
