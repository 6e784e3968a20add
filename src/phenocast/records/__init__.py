"""Patient records to a visit table."""
