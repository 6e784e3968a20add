"""One taxon is one taxon, whatever its spelling."""
