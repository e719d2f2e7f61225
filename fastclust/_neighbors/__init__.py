"""Which rows are near which."""
