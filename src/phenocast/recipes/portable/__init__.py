"""Models that borrow from the atlas."""
