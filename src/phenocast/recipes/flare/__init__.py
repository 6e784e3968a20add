"""The IBD flare study's three models."""
