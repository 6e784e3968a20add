"""The prespecified regression of clinical papers."""
