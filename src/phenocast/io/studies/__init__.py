"""Several studies, each read as it comes, as one set of samples."""
